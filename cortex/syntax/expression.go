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
}

func (x *extractor) fileExpression(m *match) {
	whole, n := m.spans[subject], node{m.role, m.pattern, m.spans[object], m.spans[name]}
	if old, known := x.nodes[whole]; n.object != whole && (!known || n.pattern < old.pattern) {
		x.nodes[whole] = n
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
	n, known := x.nodes[s]
	switch {
	case !known || depth == 0:
		return Unknown
	case n.role == literal:
		return Outside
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
		n = x.nodes[s]
	}
	if n.role != r || r == member && x.notAUse[s.start] && x.notAUse[s.end-1] {
		return
	}
	site := Site{From: x.top().def, Call: r == call}
	at := n.name
	if at.ok() {
		if x.callees[s] {
			return
		}
		site.Chain = x.member(x.chain(n.object), n)
	} else {
		if at = n.object; r == call {
			at = x.callee(at)
		} else if x.notAUse[s.start] || x.callees[s] || x.locals[x.at(s)] != "" {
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
		if n := x.nodes[s]; n.role == same {
			s = n.object
		} else {
			break
		}
	}
	x.callees[s] = x.nodes[s].role != call
	return s
}
