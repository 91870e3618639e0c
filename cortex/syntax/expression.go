package syntax

import (
	"slices"
	"strings"
)

// A node is an expression or a type that a query described.
type node struct {
	role         role
	pattern      uint16
	object, name span
	end          uint32
	called       bool
	next         int32 // the next node that starts where it does
}

// node returns the node of a span. If there is none it returns the first of the table, which has no role.
func (x *extractor) node(s span) *node {
	i := x.starting[s.start]
	for range 4 * deepest { // a long run of calls has thousands that start together
		if i == 0 || x.nodes[i].end == s.end {
			return &x.nodes[i]
		}
		i = x.nodes[i].next
	}
	return &x.nodes[0]
}

func (x *extractor) fileExpression(m *match) {
	whole := m.spans[subject]
	n := node{role: m.role, pattern: m.pattern, object: m.spans[object], name: m.spans[name], end: whole.end}
	switch old := x.node(whole); {
	case n.object == whole:
	case old.role == none:
		n.next, x.starting[whole.start] = x.starting[whole.start], int32(len(x.nodes))
		x.nodes = append(x.nodes, n)
	case n.pattern < old.pattern:
		n.next = old.next
		*old = n
	}
	if n.role == call || n.role == member {
		x.events = append(x.events, event{at: whole.start, end: whole.end, role: n.role})
	}
}

// deepest bounds the work on one expression, which would be quadratic in a long run of calls.
const deepest = 24

// chain returns the chain of a node, with the variables that are in scope now.
func (x *extractor) chain(s span) Chain { return x.chainWithin(s, deepest) }

func (x *extractor) chainWithin(s span, depth int) Chain {
	if text := x.at(s); isIdentifier(text) {
		return x.root(text)
	}
	n := *x.node(s)
	switch {
	case n.role == none || depth == 0:
		return Unknown
	case n.role == literal:
		return Outside
	case n.role == unnamed:
		return Unnamed
	}
	c := x.chainWithin(n.object, depth-1)
	if n.name.ok() {
		c = x.member(c, n)
	}
	switch n.role {
	case call:
		return c.then(Result, "")
	case element:
		return c.then(Element, "")
	case instance:
		return c.then(Instance, "")
	case list:
		return c.then(List, "")
	}
	return c
}

func (x *extractor) member(c Chain, n node) Chain {
	if c == Self && x.at(n.object) == "self" && x.text[n.object.end] == ':' {
		c = "self" // Rust's word for the module
	}
	// C++ nests a::b::c to the right, and puts template arguments in the name.
	path, _, _ := strings.Cut(x.at(n.name), "<")
	for part := range strings.SplitSeq(path, Separator) {
		if !isIdentifier(part) {
			return Unknown
		}
		c = c.then(Member, part)
	}
	return c
}

func (x *extractor) root(name string) Chain {
	switch {
	case slices.Contains(x.selves, name):
		return Self
	case name == x.super:
		return Self.then(Super, "")
	}
	if chain := x.locals[name]; chain != "" {
		return chain
	}
	return Chain(name)
}

// site records the use of a name, or a call.
func (x *extractor) site(r role, s span) {
	n := node{role: r, object: s}
	if r != use {
		n = *x.node(s)
	}
	if n.role != r || r == member && x.notAUse[s.start] && x.notAUse[s.end-1] {
		return
	}
	site := Site{From: x.top().def, Call: r == call}
	at := n.name
	if at.ok() {
		if n.called {
			return
		}
		site.Chain = x.member(x.chain(n.object), n)
	} else {
		if at = n.object; r == call {
			at = x.callee(at)
		} else if x.notAUse[s.start] || x.locals[x.at(s)] != "" {
			return
		}
		site.Chain = x.chain(at)
		if x.tokenCalls && r == use {
			site.Call = strings.HasPrefix(x.text[s.end:], "(")
			if before := x.text[:s.start]; strings.HasSuffix(before, Separator) || strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..") {
				site.Chain = Unknown.then(Member, x.at(s))
			}
		}
	}
	if _, step, last := site.Chain.Cut(); step != Member && step != Super && (step != 0 || len(last) == 1 && !isIdentifier(last)) {
		return
	}
	if _, repeated := x.seen[site]; !repeated {
		x.seen[site] = struct{}{}
		site.Line = x.lines.at(int(max(at.end, 1) - 1))
		x.Sites = append(x.Sites, site)
	}
}

// callee returns what is called, without its parentheses and type arguments, and notes that it is no mere use.
func (x *extractor) callee(s span) span {
	for range deepest {
		if n := x.node(s); n.role == same {
			s = n.object
		} else {
			break
		}
	}
	if isIdentifier(x.at(s)) {
		x.notAUse[s.start] = true
	} else if n := x.node(s); n.role == member {
		n.called = true
	}
	return s
}
