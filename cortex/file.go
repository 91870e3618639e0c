package cortex

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"sakur4/cortex/syntax"
)

// A file is an outline in its place in the repository. It never changes.
type file struct {
	syntax.Outline
	*syntax.Language
	id      fileID
	path    string
	content uint64

	system *system // nil for configuration
	home   string  // the namespace of its top level, which other files may share

	indexOnce sync.Once
	byKey     map[key][]int
}

var noLanguage = new(syntax.Language)

// readFile decodes an outline's page. An empty one gives a file with nothing in it.
func readFile(id fileID, page string) *file {
	f := &file{id: id, Language: noLanguage}
	decode(page, f.layout)
	if language := syntax.For(f.path); language != nil {
		f.Language = language
	}
	if f.system = systems[f.Modules]; f.system != nil {
		f.home = f.system.home(f)
	}
	return f
}

func (f *file) dir() string { return path.Dir(f.path) }

// stem returns the path less its extension.
func stem(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

func segmented(file string) string { return strings.ReplaceAll(file, "/", syntax.Separator) }

// A ref is a definition. With the index -1 it is a file's top level.
type ref struct {
	*file
	i int
}

func (r ref) def() *syntax.Def { return &r.Defs[r.i] }
func (r ref) parent() ref      { return ref{r.file, r.def().Parent} }

// name returns the qualified name.
func (r ref) name() string {
	if r.i < 0 {
		return segmented(stem(r.path))
	}
	return syntax.Join(segmented(stem(r.path)), r.def().Scoped())
}

func (r ref) target() target {
	d := r.def()
	return target{r.id, uint32(keyOf(r.path, d.Scope, d.Name))}
}

// around returns the namespace that the definition is in, and inside the one that it opens.
func (r ref) around() string {
	if scope := r.def().Scope; scope != "" {
		return syntax.Join(r.home, scope)
	}
	return r.home
}

func (r ref) inside() string {
	if r.i < 0 {
		return r.home
	}
	return syntax.Join(r.around(), r.def().Name)
}

// symbol returns the definition, or the nearest around it that users can see.
func (r ref) symbol() ref {
	for r.i >= 0 && !r.def().Kind.IsSymbol() {
		r = r.parent()
	}
	return r
}

// local reports whether the definition is inside a function.
func (r ref) local() bool {
	for r = r.parent(); r.i >= 0; r = r.parent() {
		if r.def().Kind.IsCallable() {
			return true
		}
	}
	return false
}

// The keys by which the resolver finds definitions.
func (f *file) memberKey(namespace, name string) key {
	return keyOf(string(f.Modules), namespace, name)
}
func (f *file) methodKey(name string) key         { return keyOf("method", string(f.Modules), name) }
func interfaceKey(method string) key              { return keyOf("interface", "", method) }
func implKey(typeName string) key                 { return keyOf("impl", "", typeName) }
func moduleKey(m syntax.Modules, name string) key { return keyOf("module", string(m), name) }

func (r ref) key() key {
	if d := r.def(); d.Kind == syntax.Impl {
		return implKey(d.Name)
	}
	return r.memberKey(r.around(), r.def().Name)
}

// appendKeys appends the definition's key, and those that a method also has.
func (r ref) appendKeys(keys []key) []key {
	d := r.def()
	if keys = append(keys, r.key()); d.Kind == syntax.Method {
		keys = append(keys, r.methodKey(d.Name))
		if r.Modules == syntax.GoPackages && d.Parent >= 0 {
			keys = append(keys, interfaceKey(d.Name))
		}
	}
	return keys
}

// defs returns the file's definitions under a key.
func (f *file) defs(k key) []int {
	f.indexOnce.Do(func() {
		f.byKey = make(map[key][]int, len(f.Defs))
		for i := range f.Defs {
			for _, k := range (ref{f, i}).appendKeys(make([]key, 0, 3)) {
				f.byKey[k] = append(f.byKey[k], i)
			}
		}
	})
	return f.byKey[k]
}

// shared reports whether the resolver may find the definition from another file.
func (r ref) shared() bool {
	d := r.def()
	if d.Kind == syntax.Import && !r.system.reexports || d.Private && !strings.HasPrefix(path.Ext(r.path), ".h") {
		return false
	}
	return !r.local()
}

// offers returns the keys that the file is listed under for what it defines.
func (f *file) offers(terms func(name string) []key) []key {
	keys := f.moduleKeys()
	for i := range f.Defs {
		d, r := &f.Defs[i], ref{f, i}
		if f.system != nil && r.shared() {
			keys = r.appendKeys(keys)
		}
		if !d.Kind.IsSymbol() {
			continue
		}
		outer := path.Base(stem(f.path))
		if d.Scope != "" {
			outer = d.Scope
		}
		outer, name := lastTwo(syntax.Join(outer, d.Name))
		start, end := alikeKeys(name)
		keys = append(append(keys, nameKey(name), pairKey(outer, name), start, end), terms(d.Name)...)
	}
	return sortedSet(keys)
}

// lastTwo returns the last two segments of a name.
func lastTwo(name string) (outer, last string) {
	outer, last, found := strings.CutLast(name, syntax.Separator)
	if !found {
		return "", name
	}
	_, outer = lastTwo(outer)
	return outer, last
}

// meanings digests, for each key, all that the resolver could learn from this file by looking that key up.
func (f *file) meanings() map[key]uint64 {
	meanings := map[key]uint64{}
	for _, k := range f.moduleKeys() {
		meanings[k] = xxh3.HashString(f.home) | 1
	}
	if f.system == nil {
		return meanings
	}
	digests := make([]uint64, len(f.Defs))
	for i, d := range f.Defs {
		var around uint64
		if d.Parent >= 0 {
			around = digests[d.Parent]
		}
		digests[i] = xxh3.HashStringSeed(fmt.Sprintf("%q", []any{
			f.home, d.Scope, d.Name, d.Kind, d.Declaration, d.Private, d.Owner, d.Types, d.Bases, d.Module}), around)
		for _, k := range (ref{f, i}).appendKeys(nil) {
			meanings[k] = meanings[k]*31 + digests[i]
		}
	}
	return meanings
}

// changedKeys returns the keys that mean something else in the new version of a file.
func changedKeys(before, now *file) (keys []key) {
	old := before.meanings()
	for k, meaning := range now.meanings() {
		if old[k] != meaning {
			keys = append(keys, k)
		}
		delete(old, k)
	}
	for k := range old {
		keys = append(keys, k)
	}
	return keys
}

// nearest returns those of items whose files share the most folders with from.
func nearest[T any](from *file, items []T, of func(T) *file) []T {
	closeness := func(item T) int {
		a, b, n := from.path, of(item).path, 0
		for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
			if a[i] == '/' {
				n += 2
			}
		}
		if strings.Count(b, "/") == n/2 { // it is in a folder on the way to from
			n++
		}
		return n
	}
	best := 0
	for _, item := range items {
		best = max(best, closeness(item))
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return closeness(item) < best })
}
