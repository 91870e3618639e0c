package syntax

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// An extractor reads a file in two passes. The first files the matches, which come in no useful order. The second
// goes through them by position, and keeps track of the definitions and variables that are in scope.
type extractor struct {
	*Language
	File
	text  string
	lines lines

	matches  []match
	events   []event
	nodes    []node
	starting []int32      // by offset, the latest node that starts there
	named    map[span]int // the match of each definition, by its name
	notAUse  []bool       // by the offset at which a name starts
	frames   []frame
	bindings []binding
	locals   map[string]Chain
	seen     map[Site]struct{}
}

var extractors = sync.Pool{New: func() any { return new(extractor) }}

// An event is a match at the position where it takes effect.
type event struct {
	at    uint32
	end   uint32
	role  role
	match int32 // unless the role and the span say all
}

// A frame is an open definition, scope or import group.
type frame struct {
	span
	def      int  // the innermost definition
	inBody   bool // variables are local here
	bindings int  // how many there were before it
	prefix   Chain
}

// A binding remembers what a local variable shadows.
type binding struct {
	name     string
	shadowed Chain
}

func (x *extractor) extract(l *Language, text string) (File, error) {
	*x = extractor{
		Language: l, text: text, lines: lines{text: text},
		matches: x.matches[:0], events: x.events[:0], bindings: x.bindings[:0],
		frames:  append(x.frames[:0], frame{span: span{0, uint32(len(text)) + 1}, def: -1}),
		notAUse: append(x.notAUse[:0], make([]bool, len(text)+1)...),
		nodes:   append(x.nodes[:0], node{}), starting: append(x.starting[:0], make([]int32, len(text)+1)...),
		named: map[span]int{}, locals: map[string]Chain{}, seen: make(map[Site]struct{}, len(text)/128),
	}
	if err := l.query.matches(l.simplified(text), x.file); err != nil {
		return File{}, err
	}
	slices.SortFunc(x.events, func(a, b event) int {
		if a.at != b.at {
			return int(a.at) - int(b.at)
		}
		// A binding is empty, so its length wraps around and it comes first. Then come the outer nodes.
		return cmp.Or(cmp.Compare(b.end-b.at-1, a.end-a.at-1), cmp.Compare(a.role, b.role), cmp.Compare(a.match, b.match))
	})
	for _, e := range x.events {
		x.visit(e)
	}
	return x.File, nil
}

func (x *extractor) at(s span) string { return x.text[s.start:s.end] }

// file is the first pass.
func (x *extractor) file(m *match) {
	whole := m.spans[subject]
	if m.role == use || m.role == key || m.role == scope || m.role == closure || m.role == returns || m.role == base {
		x.events = append(x.events, event{at: whole.start, end: whole.end, role: m.role})
		return
	}
	if m.spans[declarator].ok() && !x.readDeclarator(m) {
		return
	}
	if n := m.spans[name]; n.ok() {
		x.notAUse[n.start] = true
	}
	switch {
	case m.role == none:
	case m.role == packageName:
		x.Package = x.at(whole)
		x.hide(whole)
	case m.role >= call:
		x.fileExpression(m)
	case m.role == local:
		if !m.spans[name].ok() {
			m.spans[name] = whole
		}
		x.hide(m.spans[name])
		x.fileBinding(m, x.keep(m))
	case m.role == definition:
		x.fileDefinition(m)
	default:
		if !m.spans[value].ok() {
			x.hide(whole)
		}
		x.events = append(x.events, event{whole.start, whole.end, m.role, x.keep(m)})
	}
}

func (x *extractor) keep(m *match) int32 {
	x.matches = append(x.matches, *m)
	return int32(len(x.matches) - 1)
}

// hide keeps the names in a span from counting as uses.
func (x *extractor) hide(s span) {
	for i := s.start; i < s.end; i++ {
		x.notAUse[i] = true
	}
}

// fileDefinition merges the patterns that match one name. The earliest of them gives the kind.
func (x *extractor) fileDefinition(m *match) {
	if m.kind == Impl {
		m.spans[name] = m.spans[owner]
	}
	i, known := x.named[m.spans[name]]
	if !known {
		i = int(x.keep(m))
		x.named[m.spans[name]] = i
		x.events = append(x.events, event{m.spans[subject].start, m.spans[subject].end, definition, int32(i)})
		if m.kind == Variable || m.kind == Constant {
			x.events = append(x.events, event{m.spans[subject].end, m.spans[subject].end, local, int32(i)})
		}
		return
	}
	first, second := x.matches[i], *m
	if second.pattern < first.pattern {
		first, second = second, first
	}
	for part, s := range second.spans {
		first.spans[part] = cmp.Or(first.spans[part], s)
	}
	x.matches[i] = first
}

// fileBinding makes a variable take effect after its value, so that `url := url.Parse()` calls the package.
func (x *extractor) fileBinding(m *match, i int32) {
	end := max(m.spans[name].end, m.spans[of].end, m.spans[many].end, m.spans[value].end, m.spans[each].end)
	if m.spans[body].ok() { // a comprehension uses its variable before it names it
		end = m.spans[body].start
	}
	x.events = append(x.events, event{end, end, local, i})
}

func (x *extractor) top() *frame { return &x.frames[len(x.frames)-1] }

func (x *extractor) open(s span) *frame {
	f := *x.top()
	f.span, f.bindings = s, len(x.bindings)
	x.frames = append(x.frames, f)
	return x.top()
}

func (x *extractor) close() {
	kept := x.top().bindings
	for _, b := range slices.Backward(x.bindings[kept:]) {
		x.locals[b.name] = b.shadowed
	}
	x.bindings, x.frames = x.bindings[:kept], x.frames[:len(x.frames)-1]
}

// visit is the second pass.
func (x *extractor) visit(e event) {
	whole := span{e.at, e.end}
	for f := x.top(); f.end <= e.at; f = x.top() {
		if e.role == local && f.end == e.at && f.start < x.matches[e.match].spans[name].start {
			break // the variable is the last thing in its scope
		}
		x.close()
	}
	switch e.role {
	case use, member, call:
		x.site(e.role, whole)
	case key:
		x.notAUse[e.at] = false
		x.site(use, whole)
	case scope:
		x.open(whole)
	case closure:
		x.open(whole).inBody = true
	case local:
		if m := &x.matches[e.match]; m.role == local || (m.kind == Variable || m.kind == Constant) && x.top().inBody {
			x.bind(m)
		}
	case definition:
		x.define(&x.matches[e.match])
	case returns:
		if d := x.top().def; d >= 0 && x.Defs[d].Kind.IsCallable() && x.text[e.at] != '(' { // a list's types come one by one
			x.Defs[d].Types = append(x.Defs[d].Types, x.chain(whole).then(Instance, ""))
		}
	case base:
		if d := x.top().def; d >= 0 && x.Defs[d].Kind.IsType() {
			x.Defs[d].Bases = append(x.Defs[d].Bases, x.chain(whole))
		}
	default:
		x.addImport(&x.matches[e.match])
	}
}

// bind brings a local variable, or each one in a pattern, into scope.
func (x *extractor) bind(m *match) {
	if x.isImported(m) {
		return
	}
	text := x.at(m.spans[name])
	given := x.given(m)
	if isIdentifier(text) {
		x.setLocal(text, given)
		return
	}
	names := identifiers(text)
	isList := len(names) == strings.Count(text, ",")+1 && !strings.ContainsAny(text, "{[")
	for i, n := range names {
		chain := Unknown
		switch {
		case !isList && 'A' <= n[0] && n[0] <= 'Z': // a type or variant that the pattern matches
			continue
		case len(names) == 2 && (names[0] == "Some" || names[0] == "Ok" || names[0] == "mut"),
			isList && m.spans[each].ok() && i == len(names)-1,
			isList && !m.spans[each].ok() && i == 0:
			chain = given
		case isList && strings.HasSuffix(string(given), string(Result)) && i < 10:
			chain = given + Chain(rune('0'+i))
		}
		x.setLocal(n, chain)
	}
}

func (x *extractor) setLocal(name string, chain Chain) {
	x.bindings = append(x.bindings, binding{name, x.locals[name]})
	x.locals[name] = chain
}

// given returns what a variable holds.
func (x *extractor) given(m *match) Chain {
	switch declared := x.at(m.spans[of]); {
	case declared != "" && declared != "var" && declared != "auto":
		return x.chain(m.spans[of]).then(Instance, "")
	case m.spans[many].ok():
		return x.chain(m.spans[many]).then(List, "")
	case m.spans[each].ok():
		return x.chain(m.spans[each]).then(Element, "")
	}
	return x.chain(m.spans[value])
}
