package cortex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"sakur4/cortex/syntax"
)

// Symbol is a definition, as it is on disk now.
type Symbol struct {
	ID        string `json:"id,omitzero"`
	Name      string `json:"qualified_name"`
	Kind      string `json:"kind,omitzero"`
	Signature string `json:"signature,omitzero"`
	File      string `json:"file,omitzero"`
	Line      int    `json:"line,omitzero"`
	EndLine   int    `json:"end_line,omitzero"`
	Hash      string `json:"ast_hash,omitzero"` // of its text, and of its overloads'
	Doc       string `json:"doc,omitempty"`
	Source    string `json:"source,omitempty"`    // its first lines; none for configuration
	Overloads []int  `json:"overloads,omitempty"` // the lines of the other definitions of its name in its file
	Stale     bool   `json:"stale,omitzero"`      // its file has changed, and could not be indexed again
}

// String returns what recall shows of the symbol.
func (s Symbol) String() string {
	return fmt.Sprintf("%s %s (%s:%d)\n%s", s.Kind, s.Name, s.File, s.Line, s.Signature)
}

// The most of a body or a comment that is shown.
const mostLines, mostBytes = 200, 12000

func (v *view) symbol(d ref) Symbol {
	def := d.def()
	s := Symbol{Name: d.name(), Kind: def.Kind.String(), Signature: def.Signature, File: d.path, Line: def.Line, EndLine: def.Line}
	s.ID = fmt.Sprintf("sym_%012x", xxh3.HashString(s.Name)>>16)
	var hash uint64
	for i := range d.Defs {
		if other := &d.Defs[i]; other.Name == def.Name && other.Scope == def.Scope && other.Kind.IsSymbol() {
			if hash = hash*31 + other.Hash; i != d.i {
				s.Overloads = append(s.Overloads, other.Line)
			}
		}
	}
	s.Hash = fmt.Sprintf("%016x", hash)
	text, fresh := v.text(d.file)
	if s.Stale = !fresh; fresh && def.Kind != syntax.Config {
		s.EndLine = 1 + strings.Count(strings.TrimRight(text[:def.End], "\n"), "\n")
		s.Doc, s.Source = preview(syntax.Comment(text, def)), preview(strings.TrimRight(text[def.Start:def.End], "\n"))
	}
	return s
}

func preview(text string) string {
	end, lines := 0, 0
	for line := range strings.Lines(text) {
		if lines++; lines > mostLines || end+len(line) > mostBytes {
			return strings.ToValidUTF8(text[:cmp.Or(end, mostBytes)], "\uFFFD") + "…"
		}
		end += len(line)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// NameError is returned for a name that means no symbol, or several.
type NameError struct {
	Name       string
	Ambiguous  bool
	Candidates []string // what it may mean
	More       bool     // than are listed
}

func (e *NameError) Error() string {
	text := fmt.Sprintf("no symbol is named %q", e.Name)
	if e.Ambiguous {
		text = fmt.Sprintf("%q is ambiguous; use one of these, or enough of its end", e.Name)
	} else if len(e.Candidates) > 0 {
		text += "; the nearest are"
	}
	if len(e.Candidates) > 0 {
		text += ":\n  " + strings.Join(e.Candidates, "\n  ")
	}
	if e.More {
		text += "\n  and more"
	}
	return text
}

// Found is the answer to [Graph.Lookup].
type Found struct {
	Found bool `json:"found"`
	Symbol
	Candidates []string `json:"candidates,omitempty"`
	Note       string   `json:"note"`
}

// Lookup returns the symbol that a name, or a unique end of one, means. With a [NameError] it returns an answer
// that says the same.
func (g *Graph) Lookup(ctx context.Context, name string) (f Found, err error) {
	note, err := g.ask(ctx, func(v *view) error {
		found, err := v.find(name)
		if err == nil {
			f = Found{Found: true, Symbol: v.symbol(found[0])}
		}
		return err
	})
	if unknown, ok := errors.AsType[*NameError](err); ok {
		return Found{Name: name, Candidates: unknown.Candidates, Note: unknown.Error()}, err
	}
	f.Note = note
	return f, err
}

// Current returns the symbols that have these qualified names, as their files are now. It leaves out the rest.
func (g *Graph) Current(ctx context.Context, names []string) (symbols map[string]Symbol, err error) {
	err = g.askIfIndexed(ctx, func(v *view) error {
		symbols = map[string]Symbol{}
		for _, name := range names {
			if found := only(v.endingWith(name), func(d ref) bool { return d.name() == name }); len(found) > 0 {
				symbols[name] = v.symbol(bodiesFirst(found)[0])
			}
		}
		return nil
	})
	return symbols, err
}

const (
	mostCandidates = 20
	mostSearched   = 100 // files, for a name that is too short to be unique
)

// find returns the definitions of the one symbol that a name means, the best first.
func (v *view) find(asked string) ([]ref, error) {
	name := strings.TrimSpace(strings.Trim(asked, "` \t\r\n\uFEFF"))
	if name == "" {
		return nil, &NameError{Name: asked}
	}
	found := v.endingWith(name)
	if len(found) == 0 {
		found = v.loosely(name)
	}
	if len(found) == 0 {
		v.outdated = true // it may be new
		return nil, &NameError{Name: asked, Candidates: v.alike(name)}
	}
	all := found
	found = prefer(found, func(d ref) bool { return d.name() == name })
	found = prefer(found, func(d ref) bool { return d.def().Kind != syntax.Config })
	found = prefer(found, func(d ref) bool { return d.def().Kind != syntax.Module })
	// A prototype does not rival its function, nor a constructor its class.
	bodies, types := map[string]bool{}, map[string]bool{}
	for _, d := range found {
		name := d.inside()
		bodies[name], types[name] = bodies[name] || !d.def().Declaration, types[name] || d.def().Kind.IsType()
	}
	found = only(found, func(d ref) bool {
		yields := d.def().Declaration && bodies[d.inside()] || d.isConstructor(d.def().Name) && types[d.around()]
		return !yields
	})
	var names []string
	for _, d := range found {
		if n := d.name(); !slices.Contains(names, n) {
			if names = append(names, n); len(names) > mostCandidates {
				break
			}
		}
	}
	if len(names) == 1 && slices.ContainsFunc(found, func(d ref) bool { return d.Language != found[0].Language && d.Modules != syntax.CLinkage }) {
		names = nil // api.js and api.ts give the same name, so only the paths tell them apart
		for _, d := range found {
			names = append(names, d.path+":"+d.def().Scoped())
		}
		names = slices.Compact(names)
	}
	if len(names) > 1 {
		for _, d := range found[:min(len(found), mostCandidates)] {
			v.fresh(d.file)
		}
		return nil, &NameError{asked, true, names[:min(len(names), mostCandidates)], len(names) > mostCandidates}
	}
	return bodiesFirst(only(all, func(d ref) bool {
		return d.name() == names[0] || d.def().Declaration && d.inside() == found[0].inside()
	})), nil
}

func bodiesFirst(refs []ref) []ref {
	return slices.Concat(only(refs, func(d ref) bool { return !d.def().Declaration }), only(refs, func(d ref) bool { return d.def().Declaration }))
}

// symbolsIn returns the symbols that pass a test, from the first few of some files.
func (v *view) symbolsIn(entries []*entry, test func(ref) bool) (found []ref) {
	for _, e := range entries[:min(len(entries), mostSearched)] {
		found = append(found, v.file(e.id).symbols(test)...)
	}
	return found
}

func (f *file) symbols(test func(ref) bool) (found []ref) {
	for i := range f.Defs {
		if d := (ref{f, i}); f.Defs[i].Kind.IsSymbol() && test(d) {
			found = append(found, d)
		}
	}
	return found
}

// endingWith returns the symbols whose names end with some whole segments.
func (v *view) endingWith(suffix string) (found []ref) {
	outer, last := lastTwo(suffix)
	test := func(d ref) bool {
		return strings.HasSuffix(d.def().Name, last) && strings.HasSuffix(syntax.Separator+d.name(), syntax.Separator+suffix)
	}
	if outer == "" && len(v.postings(nameKey(last))) > mostSearched {
		return v.symbolsIn(v.entriesWith(nameKey(last)), test)
	}
	k := nameKey(last)
	if outer != "" {
		k = pairKey(outer, last)
	}
	for _, f := range v.filesWith(k) {
		found = append(found, f.symbols(test)...)
	}
	return found
}

// loosely finds a name as code or a path spells it, such as http.Get, (*Server).Serve or net/http/server.go:Serve.
func (v *view) loosely(name string) []ref {
	segments := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":./\\#()*& ", r) })
	if len(segments) == 0 {
		return nil
	}
	if found := v.endingWith(strings.Join(segments, syntax.Separator)); len(found) > 0 || len(segments) == 1 {
		return found
	}
	last, outer := segments[len(segments)-1], segments[:len(segments)-1]
	entries := slices.DeleteFunc(v.entriesWith(nameKey(last)), func(e *entry) bool { return !strings.Contains(e.path, outer[0]) })
	found := v.symbolsIn(entries, func(d ref) bool {
		if d.def().Name != last {
			return false
		}
		rest := outer
		for segment := range strings.FieldsFuncSeq(syntax.Join(d.path, d.def().Scope), func(r rune) bool { return strings.ContainsRune(":./", r) }) {
			if len(rest) > 0 && rest[0] == segment {
				rest = rest[1:]
			}
		}
		return len(rest) == 0
	})
	// http.Get is the package's own function, and not a method or a subpackage's.
	found = prefer(found, func(d ref) bool { return d.def().Scope == "" })
	return prefer(found, func(d ref) bool { return strings.HasSuffix("/"+d.dir(), "/"+strings.Join(outer, "/")) })
}

// alikeKeys list the files with a name that starts or ends as this one does. A typo rarely spoils both.
func alikeKeys(name string) (start, end key) {
	n := min(len(name), 3)
	return keyOf("start", "", strings.ToLower(name[:n])), keyOf("end", "", strings.ToLower(name[len(name)-n:]))
}

// alike returns the names that were most likely meant: misspelt ones, and those with the same words.
func (v *view) alike(name string) (names []string) {
	last := name[strings.LastIndexAny(name, ":./")+1:]
	if len(last) > 200 {
		return nil
	}
	lower := strings.ToLower(last)
	distance := func(d ref) int { return editDistance(lower, strings.ToLower(d.def().Name)) }
	similar := func(d ref) bool {
		allowed := 1 + len(last)/4
		return max(len(last)-len(d.def().Name), len(d.def().Name)-len(last)) <= allowed && distance(d) <= allowed
	}
	start, end := alikeKeys(last)
	found := slices.Concat(v.symbolsIn(v.entriesWith(start), similar), v.symbolsIn(v.entriesWith(end), similar))
	slices.SortStableFunc(found, func(a, b ref) int { return distance(a) - distance(b) })
	found = found[:min(len(found), mostCandidates/2)]
	for _, m := range v.search(name, nil, mostCandidates/2) {
		found = append(found, m.ref)
	}
	for _, d := range found {
		if n := d.name(); !slices.Contains(names, n) && len(names) < mostCandidates/2 {
			names = append(names, n)
		}
	}
	return names
}

// editDistance counts the bytes that must be inserted, deleted or replaced to turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
