package cortex

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"sakur4/fabric"
)

// An entry is a file's row in the catalog, which is sorted by path.
type entry struct {
	path           string
	id             fileID
	stamp          uint64 // of its size and times, or 0 if they cannot be trusted
	content        uint64 // the fingerprint of its text
	problem        string // why nothing was read from it
	symbols, edges int
	uses           string // the files that its edges lead to, and how many lead to each
}

// A view is one version of a graph. It reads each page once, and is safe for concurrent use. A page that cannot
// be read is empty, and fails the whole view at its end.
type view struct {
	head
	headPage []byte
	pages    *fabric.CodePages // nil while a new graph is built
	failure  atomic.Pointer[error]

	catalog func() []entry
	places  func() []int // in the catalog, by id
	files   cache[fileID, *file]
	shared  cache[key, []ref]
	buckets [buckets]atomic.Pointer[[]posting]

	root     *os.Root // of a query; nil if the folder is gone
	outdated bool     // the query met a changed file, or missed what may be in one
}

func (g *Graph) view(ctx context.Context, fn func(*view) error) error {
	return g.store.ReadCode(ctx, g.project, func(pages *fabric.CodePages) (err error) {
		v := &view{pages: pages}
		if v.headPage, err = pages.Page(fabric.CodeHead); err != nil {
			return err
		}
		if v.head, err = readHead(v.headPage); err != nil {
			return err
		}
		v.catalog = sync.OnceValue(func() (catalog []entry) {
			decode(v.page(catalogPage), catalogLayout(&catalog))
			return catalog
		})
		v.places = sync.OnceValue(func() []int {
			places := make([]int, v.LastID+1)
			for i, e := range v.catalog() {
				places[e.id] = i
			}
			return places
		})
		if err = fn(v); v.failure.Load() != nil {
			return *v.failure.Load()
		}
		return err
	})
}

func (v *view) page(number int64) string {
	if v.pages == nil {
		return ""
	}
	page, err := v.pages.Page(number)
	if err != nil {
		v.failure.Store(&err)
	}
	return frozen(page)
}

// frozen returns bytes that nothing will change again as a string, without a copy.
func frozen(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (v *view) file(id fileID) *file {
	return v.files.get(id, func() *file { return readFile(id, v.page(id.outlinePage())) })
}

// A cache is a map for several goroutines. Its keys are spread evenly, so they also choose the lock.
type cache[K ~uint32 | ~uint64, V any] [64]struct {
	sync.Mutex
	values map[K]V
}

// get returns the value under k, which it makes if there is none.
func (c *cache[K, V]) get(k K, make func() V) V {
	shard := &c[k%K(len(c))]
	shard.Lock()
	defer shard.Unlock()
	value, known := shard.values[k]
	if !known {
		if value = make(); shard.values == nil {
			shard.values = map[K]V{}
		}
		shard.values[k] = value
	}
	return value
}

// filesWith returns the files that are posted under a key, by path.
func (v *view) filesWith(k key) []*file {
	var files []*file
	for _, p := range v.postings(k) {
		files = append(files, v.file(p.file()))
	}
	slices.SortFunc(files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	return files
}

// entriesWith is filesWith for a key that may have too many files to read.
func (v *view) entriesWith(k key) []*entry {
	var entries []*entry
	for _, p := range v.postings(k) {
		entries = append(entries, v.entry(p.file()))
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.path, b.path) })
	return entries
}

func (v *view) entry(id fileID) *entry {
	if len(v.catalog()) == 0 {
		return &entry{id: id} // it could not be read
	}
	return &v.catalog()[v.places()[id]]
}

// text returns a file's text, if it is still what was indexed.
func (v *view) text(f *file) (text string, fresh bool) {
	if v.root != nil {
		text, problem := readText(v.root, f.path)
		if problem == "" && f.Fingerprint(f.path, text) == f.content {
			return text, true
		}
	}
	v.outdated = true
	return "", false
}

// fresh reports whether a file is still what was indexed. It reads the file only if its times have changed.
func (v *view) fresh(f *file) bool {
	if v.root != nil {
		if info, err := v.root.Lstat(f.path); err == nil && stamp(info) != 0 && stamp(info) == v.entry(f.id).stamp {
			return true
		}
	}
	_, fresh := v.text(f)
	return fresh
}
