package cortex

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"sakur4/cortex/syntax"
	"sakur4/fabric"
)

// Options configures [Graph.Index].
type Options struct {
	Full     bool                  // read every file, and keep nothing of the old index
	Progress func(done, total int) // in files to read; calls do not overlap
}

// Report says what an index run did. Every scanned file is parsed, unchanged, skipped or unsupported.
type Report struct {
	Root        string         `json:"root"`
	Scanned     int            `json:"scanned"`
	Parsed      int            `json:"parsed"`
	Unchanged   int            `json:"unchanged"`
	Removed     int            `json:"removed"`
	Unsupported int            `json:"unsupported"`
	Skipped     []Skipped      `json:"skipped"`
	Bytes       int            `json:"bytes_parsed"`
	Relinked    int            `json:"relinked"` // unchanged files whose edges were resolved again
	Symbols     int            `json:"symbols"`
	Edges       int            `json:"edges"`
	Languages   map[string]int `json:"languages"`
	ElapsedMS   int64          `json:"elapsed_ms"`
}

// Skipped is a file or folder that could not be indexed.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Index brings the graph up to date with a folder. It changes all of the index or none, and holds the store's
// write lock only to save it.
func (g *Graph) Index(ctx context.Context, folder string, o Options) (Report, error) {
	start := time.Now()
	folder, err := filepath.Abs(folder)
	if err != nil {
		return Report{}, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return Report{}, fmt.Errorf("index %s: %s", folder, cause(err))
	}
	defer root.Close()
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return Report{}, err
	}
	for {
		var x *indexer
		err := g.view(ctx, func(v *view) error {
			v.root = root
			x = &indexer{view: v, Options: o, report: Report{Root: folder, Languages: map[string]int{}}}
			return x.run(ctx)
		})
		if err == nil && len(x.change.Pages) > 0 {
			err = g.store.WriteCode(ctx, g.project, x.change)
		}
		if errors.Is(err, fabric.ErrCodeMoved) {
			continue // someone else finished an index, which is most of the work
		} else if err != nil {
			return Report{}, fmt.Errorf("index %s: %w", folder, err)
		}
		x.report.ElapsedMS = time.Since(start).Milliseconds()
		return x.report, nil
	}
}

// An indexer turns its view into the next version of the graph, and collects the pages that differ.
type indexer struct {
	*view
	Options
	entries []entry

	mu        sync.Mutex // guards what follows
	report    Report
	change    fabric.CodeChange
	reposting *reposting
	changed   []key                // whose meaning changed
	sites     map[fileID]string    // of the files that were read again
	terms     cache[uint64, []key] // a name's keys, since stemming is slow and names repeat
}

func (x *indexer) run(ctx context.Context) error {
	x.change = fabric.CodeChange{Head: x.headPage, Pages: map[int64][]byte{}}
	if x.Full || x.Format != format() || x.Root != x.report.Root {
		x.change.Reset, x.pages, x.head = true, nil, head{Root: x.report.Root, Format: format()}
	}
	found, err := walk(ctx, x.root)
	if err != nil {
		return err
	}
	x.entries, x.Entries = found.files, found.entries
	x.report.Scanned, x.report.Unsupported, x.report.Skipped = len(found.files)+found.unsupported, found.unsupported, found.unreadable
	x.reposting, x.sites = new(reposting), map[fileID]string{}

	if err := x.readFiles(ctx, x.compare()); err != nil {
		return err
	}
	if err := x.repost(ctx); err != nil {
		return err
	}
	if err := x.linkFiles(ctx); err != nil {
		return err
	}
	if err := x.repost(ctx); err != nil {
		return err
	}
	return x.finish()
}

// compare drops the files that are gone, and returns those that may have changed.
func (x *indexer) compare() (suspects []*entry) {
	old := x.catalog()
	for i := range x.entries {
		e := &x.entries[i]
		for ; len(old) > 0 && old[0].path < e.path; old = old[1:] {
			x.remove(old[0].id)
		}
		now := e.stamp
		if len(old) > 0 && old[0].path == e.path {
			*e, old = old[0], old[1:]
			if now != 0 && now == e.stamp {
				continue
			}
		} else {
			x.LastID++
			e.id, e.problem = x.LastID, "new"
		}
		e.stamp, suspects = now, append(suspects, e)
	}
	for _, e := range old {
		x.remove(e.id)
	}
	return suspects
}

func (x *indexer) remove(id fileID) {
	x.report.Removed++
	x.replace(id, nil, "")
}

func (x *indexer) readFiles(ctx context.Context, suspects []*entry) error {
	done := 0
	return inParallel(ctx, len(suspects), func(i int) {
		if x.readFile(suspects[i]); x.Progress != nil {
			x.mu.Lock()
			defer x.mu.Unlock()
			done++
			x.Progress(done, len(suspects))
		}
	})
}

func (x *indexer) readFile(e *entry) {
	text, problem := readText(x.root, e.path)
	language := syntax.For(e.path)
	f := file{path: e.path, content: language.Fingerprint(e.path, text)}
	if f.content == e.content && problem == e.problem {
		return
	}
	var read syntax.File
	if problem == "" {
		var err error
		if read, err = language.Read(e.path, text); err != nil {
			problem = err.Error()
		}
	}
	f.Outline, e.content, e.problem, e.symbols = read.Outline, f.content, problem, 0
	for i := range f.Defs {
		if f.Defs[i].Kind.IsSymbol() {
			e.symbols++
		}
	}
	// The pages are copies, so the text is not kept.
	x.replace(e.id, encode(f.layout), frozen(encode(sitesLayout(&read.Sites))))
	if problem == "" {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.report.Parsed, x.report.Bytes = x.report.Parsed+1, x.report.Bytes+len(text)
	}
}

// replace gives a file a new outline, or removes it if there is none.
func (x *indexer) replace(id fileID, outline []byte, sites string) {
	before := readFile(id, x.page(id.outlinePage()))
	now := x.files.get(id, func() *file { return readFile(id, frozen(outline)) }) // nothing has asked for the old one
	offered, offers := before.offers(x.termKeys), now.offers(x.termKeys)
	var changed []key
	if !x.change.Reset {
		changed = changedKeys(before, now)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reposting.move(id, offered, offers)
	x.change.Pages[id.outlinePage()], x.sites[id], x.changed = outline, sites, append(x.changed, changed...)
}

func (x *indexer) termKeys(name string) []key {
	return x.terms.get(xxh3.HashString(name), func() (keys []key) {
		for _, term := range fabric.Terms(name) {
			keys = append(keys, termKey(term))
		}
		return keys
	})
}

// linkFiles resolves the files that were read, and those that had looked up something that changed.
func (x *indexer) linkFiles(ctx context.Context) error {
	var ids []fileID
	for id := range x.sites {
		ids = append(ids, id)
	}
	for _, k := range sortedSet(x.changed) {
		for _, p := range x.postings(k.readers()) {
			ids = append(ids, p.file())
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	x.report.Relinked = len(ids) - len(x.sites)
	return inParallel(ctx, len(ids), func(i int) {
		var before links
		id := ids[i]
		decode(x.page(id.linksPage()), before.layout)
		sites, read := x.sites[id]
		if !read {
			sites = before.sites
		}
		f := x.file(id)
		now := x.link(f, sites)
		page, uses := encode(now.layout), now.uses(id)
		x.mu.Lock()
		defer x.mu.Unlock()
		if at, exists := slices.BinarySearchFunc(x.entries, f.path, func(e entry, path string) int { return strings.Compare(e.path, path) }); exists {
			x.entries[at].edges, x.entries[at].uses = len(now.edges), uses
		} else {
			page = nil
		}
		x.reposting.move(id, before.posted, now.posted)
		x.change.Pages[id.linksPage()] = page
	})
}

func (x *indexer) repost(ctx context.Context) error {
	r := x.reposting
	x.reposting = new(reposting)
	return inParallel(ctx, buckets, func(bucket int) {
		if page, changed := r.apply(x.view, bucket); changed {
			x.mu.Lock()
			defer x.mu.Unlock()
			x.change.Pages[firstBucket+int64(bucket)] = page
		}
	})
}

func (x *indexer) finish() (err error) {
	r := &x.report
	for _, e := range x.entries {
		if r.Symbols, r.Edges = r.Symbols+e.symbols, r.Edges+e.edges; e.problem != "" {
			r.Skipped = append(r.Skipped, Skipped{e.path, e.problem})
		} else {
			r.Languages[syntax.For(e.path).Name]++
			r.Unchanged++
		}
	}
	slices.SortFunc(r.Skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
	x.Files, x.Symbols, x.Edges = r.Unchanged, r.Symbols, r.Edges
	r.Unchanged -= r.Parsed
	if len(x.sites) > 0 || x.change.Reset {
		x.At = time.Now()
	} else if slices.Equal(x.entries, x.catalog()) {
		return nil
	}
	x.Version++
	x.change.Pages[catalogPage] = encode(catalogLayout(&x.entries))
	x.change.Pages[fabric.CodeHead], err = json.Marshal(x.head, jsontext.AllowInvalidUTF8(true))
	return err
}

func workers() int { return runtime.GOMAXPROCS(0) }

// inParallel calls fn with each number below n, until the context ends.
func inParallel(ctx context.Context, n int, fn func(i int)) error {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(n, workers()) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				fn(i)
			}
		})
	}
	group.Wait()
	return ctx.Err()
}
