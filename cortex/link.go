package cortex

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"sakur4/cortex/syntax"
)

// A relation is the kind of an edge. Of two between the same symbols, the lesser is kept.
type relation uint8

const (
	calls relation = iota
	derivedFrom
	imports
	dependsOn
)

func (r relation) String() string {
	return [...]string{"calls", "derived_from", "imports", "depends_on"}[r]
}

// An edge leads from a definition in a file, or from its top level, to a symbol that it uses.
type edge struct {
	from      int
	line      int
	via       relation
	uncertain bool
	to        target
}

func (e edge) outranks(other edge) bool {
	if e.uncertain != other.uncertain {
		return other.uncertain
	}
	return e.via < other.via
}

// The links of a file are its second page.
type links struct {
	edges  []edge
	posted []key  // what it is listed under for the keys that it read and the symbols that it uses
	sites  string // encoded, for when it is resolved again
}

// A linker makes the edges of one file.
type linker struct {
	*resolver
	edges []edge
	known map[edge]int // by its two ends
	near  map[string]bool
}

func (v *view) link(f *file, encodedSites string) links {
	if f.system == nil {
		return links{}
	}
	l := linker{resolver: v.resolver(f), known: map[edge]int{}, near: map[string]bool{f.home: true}}
	for i := range f.Defs {
		l.fuel = fullTank
		l.linkDefinition(ref{f, i})
	}
	var sites []syntax.Site
	decode(encodedSites, sitesLayout(&sites))
	for _, site := range sites {
		l.fuel = fullTank
		l.linkSite(ref{f, site.From}, site)
	}
	posted := make([]key, 0, len(l.read)+len(l.edges))
	for k := range l.read {
		posted = append(posted, k.readers())
	}
	for _, e := range l.edges {
		posted = append(posted, e.to.users())
	}
	return links{l.edges, sortedSet(posted), encodedSites}
}

func (l *linker) linkDefinition(d ref) {
	if d.def().Kind == syntax.Import {
		switch v := l.meaningOf(d); v.is {
		case isModule:
			l.near[v.module] = true
		case isNamed:
			l.near[v.refs[0].home] = true
			l.add(d, d.def().Line, imports, v.refs, v.unsure)
		}
	}
	for _, base := range d.def().Bases {
		from := d
		if d.def().Kind == syntax.Impl { // it has no name of its own, so its type derives if that is in this file
			if v := l.self(d); v.refs[0].file == d.file {
				from = v.refs[0]
			}
		}
		if v := l.eval(d.parent(), base); v.is == isNamed {
			l.add(from, d.def().Line, derivedFrom, v.refs, v.unsure)
		}
	}
	if d.def().Kind == syntax.Method {
		l.add(d, d.def().Line, derivedFrom, l.overridden(d), false)
	}
}

// overridden returns the methods that d overrides or implements, where its type says what it derives from.
func (r *resolver) overridden(d ref) (methods []ref) {
	if d.def().Parent < 0 || len(d.parent().def().Bases) == 0 || d.Modules == syntax.GoPackages || d.def().Name == d.Constructor {
		return nil
	}
	for _, base := range r.bases(d.parent()) {
		if v := r.inType(base, d.def().Name); v.is == isNamed {
			methods = append(methods, only(v.refs, func(m ref) bool { return m.def().Kind == syntax.Method })...)
		}
	}
	return methods
}

func (l *linker) linkSite(at ref, site syntax.Site) {
	v := l.eval(at, site.Chain)
	if site.Call {
		v = l.exported(v)
	}
	_, step, name := site.Chain.Cut()
	switch {
	case v.is == isInstance && step == syntax.Super && site.Call:
		l.add(at, site.Line, calls, l.constructors(v.refs[0]), v.unsure)
	case v.is == isNamed && site.Call:
		callees := prefer(v.refs, func(d ref) bool { return d.def().Kind.IsCallable() })
		kind := callees[0].def().Kind
		if kind == syntax.Class || kind == syntax.Struct && at.ImplicitSelf {
			callees = slices.Concat(callees, l.constructors(callees[0]))
		} else if !kind.IsCallable() && (at.Modules != syntax.NodeModules || !kind.IsValue()) {
			l.add(at, site.Line, dependsOn, callees, v.unsure) // a conversion, or a variable that holds a function
			return
		}
		l.add(at, site.Line, calls, callees, v.unsure)
	case v.is == isNamed:
		l.add(at, site.Line, dependsOn, prefer(v.refs, func(d ref) bool { return !d.def().Kind.IsCallable() }), v.unsure)
	case site.Call && step == syntax.Member && v.is == isUnknown,
		site.Call && step == syntax.Member && v.is == isHandedOn && isDistinctive(name) && at.Modules != syntax.GoPackages:
		l.add(at, site.Line, calls, l.guess(name), true)
	}
}

func (r *resolver) constructors(class ref) []ref {
	name := class.Constructor
	if name == "" {
		name = class.def().Name
	}
	if v := r.inType(class, name); v.is == isNamed {
		return v.refs
	}
	return nil
}

// The most methods of one name that are weighed as the callee of an unknown receiver, and that get an edge.
const mostWeighed, mostTargets = 32, 4

// guess returns the methods that a call on a receiver of unknown type may reach: those in the file's own module
// or one that it imports, or else any, if the name is unlikely to be a library's too.
func (l *linker) guess(name string) []ref {
	k := l.own.methodKey(name)
	if l.count(k) > mostWeighed {
		return nil
	}
	methods := l.anywhere(k)
	near := only(methods, func(d ref) bool {
		if d.Modules == syntax.CLinkage {
			return l.includes(l.own, d.file)
		}
		return l.near[d.home]
	})
	if len(near) == 0 && isDistinctive(name) && l.own.Modules != syntax.GoPackages {
		near = methods
	}
	return prefer(near, func(d ref) bool { return !d.def().Declaration })
}

// isDistinctive reports whether a name has several words, unlike get, append or len.
func isDistinctive(name string) bool {
	name = strings.Trim(name, "_")
	return name != "" && strings.ContainsFunc(name[1:], func(r rune) bool { return r == '_' || unicode.IsUpper(r) })
}

func (l *linker) add(from ref, line int, via relation, to []ref, uncertain bool) {
	if uncertain && len(to) > mostTargets && (via != calls || to[0].inside() != to[len(to)-1].inside()) {
		return // too many to mean anything, unless they are one function on several platforms
	}
	for _, d := range to {
		if !d.def().Kind.IsSymbol() || d.def().Kind == syntax.Module {
			continue
		}
		ends := edge{from: from.symbol().i, to: d.target()}
		e := edge{ends.from, line, via, uncertain, ends.to}
		if i, known := l.known[ends]; !known {
			l.known[ends], l.edges = len(l.edges), append(l.edges, e)
		} else if e.outranks(l.edges[i]) {
			l.edges[i] = e
		}
	}
}

// A use counts one file's certain edges into another.
type use struct {
	file  fileID
	edges int
}

func usesLayout(uses *[]use) func(*coder) {
	return func(c *coder) {
		list(c, uses, func(c *coder, u *use) {
			number(c, &u.file)
			number(c, &u.edges)
		})
	}
}

func (l *links) uses(own fileID) string {
	counts := map[fileID]int{}
	for _, e := range l.edges {
		if !e.uncertain && e.to.file != own {
			counts[e.to.file]++
		}
	}
	var uses []use
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		uses = append(uses, use{id, counts[id]})
	}
	return frozen(encode(usesLayout(&uses)))
}
