package cortex

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sakur4/cortex/syntax"
)

// Impact is what may break when a symbol changes.
type Impact struct {
	Symbol    string   `json:"symbol"`
	Signature string   `json:"signature"`
	Hash      string   `json:"ast_hash"`
	File      string   `json:"file"`
	Line      int      `json:"line"`
	Callers   []Caller `json:"callers"`   // the nearest first
	Truncated bool     `json:"truncated"` // there are more
	Note      string   `json:"note,omitempty"`
	Rendered  string   `json:"rendered"`
}

// Caller is a symbol that uses another, or a file whose top level does.
type Caller struct {
	Name      string `json:"qualified_name"`
	File      string `json:"file"`
	Line      int    `json:"line"` // of the use
	Depth     int    `json:"depth"`
	Via       string `json:"via"`
	Uncertain bool   `json:"uncertain"` // some edge on the way was a guess, or goes through an interface
	Stale     bool   `json:"stale"`     // its file has changed, and could not be indexed again
}

// The limits of [Graph.Impact].
const (
	MostDepth   = 16
	mostCallers = 200
)

// Impact returns what uses a symbol, and what uses those, to some depth.
func (g *Graph) Impact(ctx context.Context, name string, depth int) (impact Impact, err error) {
	if depth < 1 || depth > MostDepth {
		return impact, fmt.Errorf("the depth must be from 1 to %d, not %d", MostDepth, depth)
	}
	note, err := g.ask(ctx, func(v *view) error {
		found, err := v.find(name)
		if err != nil {
			return err
		}
		s := v.symbol(found[0])
		impact = Impact{Symbol: s.Name, Signature: s.Signature, Hash: s.Hash, File: s.File, Line: s.Line}
		impact.Callers, impact.Truncated = v.callers(found, depth)
		return nil
	})
	impact.Note = note
	impact.Rendered = impact.render()
	return impact, err
}

func (i *Impact) render() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s (%s:%d)\n%s\n", i.Symbol, i.File, i.Line, i.Signature)
	for _, c := range i.Callers {
		fmt.Fprintf(&b, "depth %d via %s — %s (%s:%d)", c.Depth, c.Via, c.Name, c.File, c.Line)
		if c.Uncertain {
			b.WriteString(" uncertain")
		}
		if c.Stale {
			b.WriteString(" STALE")
		}
		b.WriteByte('\n')
	}
	if len(i.Callers) == 0 {
		b.WriteString("no use of it was found\n")
	} else if i.Truncated {
		fmt.Fprintf(&b, "and more: these are the first %d\n", len(i.Callers))
	}
	return b.String()
}

// A reached symbol is one whose users are wanted.
type reached struct {
	ref
	uncertain bool
}

// callers searches breadth first. Within a depth, certain edges go first, so a guess never hides one.
func (v *view) callers(roots []ref, deepest int) (callers []Caller, truncated bool) {
	var level []reached
	seen := map[string]bool{}
	for _, d := range roots {
		level, seen[d.name()] = append(level, reached{d, false}), true
	}
	level = slices.CompactFunc(level, func(a, b reached) bool { return a.target() == b.target() }) // overloads
	for _, d := range v.dispatchers(roots[0]) {
		level = append(level, reached{d, true})
	}
	edges, fresh := map[fileID][]edge{}, map[*file]bool{}
	for depth := 1; depth <= deepest && len(level) > 0; depth++ {
		var next []reached
		for _, guesses := range []bool{false, true} {
			for _, to := range level {
				if to.uncertain && !guesses {
					continue
				}
				for from, e := range v.edgesTo(to.target(), edges) {
					name := from.name()
					// What else implements an interface does not depend on this method.
					if (e.uncertain || to.uncertain) != guesses || seen[name] || depth == 1 && to.uncertain && e.via == derivedFrom {
						continue
					} else if len(callers) == mostCallers {
						return callers, true
					}
					if _, checked := fresh[from.file]; !checked {
						fresh[from.file] = v.fresh(from.file)
					}
					callers = append(callers, Caller{name, from.path, e.line, depth, e.via.String(), guesses, !fresh[from.file]})
					if seen[name] = true; from.i >= 0 {
						next = append(next, reached{from, guesses})
					}
				}
			}
		}
		level = next
	}
	return callers, false
}

// edgesTo yields the edges to a symbol by path and line. It keeps each file's edges in loaded.
func (v *view) edgesTo(to target, loaded map[fileID][]edge) func(yield func(ref, edge) bool) {
	return func(yield func(ref, edge) bool) {
		for _, user := range v.entriesWith(to.users()) {
			edges, known := loaded[user.id]
			if !known {
				var l links
				decode(v.page(user.id.linksPage()), l.edgesLayout)
				edges, loaded[user.id] = l.edges, l.edges
			}
			for _, e := range edges {
				if e.to == to && !yield(ref{v.file(user.id), e.from}, e) {
					return
				}
			}
		}
	}
}

// dispatchers returns the methods through which a call may reach d: those that it overrides, and in Go those of
// the interfaces that its type has every method of.
func (v *view) dispatchers(d ref) (methods []ref) {
	if d.def().Kind != syntax.Method {
		return nil
	}
	r := v.resolver(d.file)
	for methods = r.overridden(d); d.Modules != syntax.GoPackages; {
		more := false
		for _, m := range methods {
			for _, above := range r.overridden(m) {
				if !slices.Contains(methods, above) {
					methods, more = append(methods, above), true
				}
			}
		}
		if !more {
			return methods
		}
	}
	owner := r.self(d)
	if owner.is != isInstance || d.def().Owner == "" {
		return nil
	}
	exported := d.def().Name[:1] != strings.ToLower(d.def().Name[:1])
	for _, m := range r.anywhere(interfaceKey(d.def().Name)) {
		lacksOne := len(m.symbols(func(other ref) bool {
			r.fuel = fullTank
			return other.def().Parent == m.def().Parent && r.inType(owner.refs[0], other.def().Name).is != isNamed
		})) > 0
		if !lacksOne && (exported || m.home == d.home) {
			methods = append(methods, m)
		}
	}
	return methods
}
