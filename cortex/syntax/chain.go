package syntax

import "strings"

// A Chain is an expression or a type, reduced to a root name and the steps taken from it. Local variables are
// replaced by what they were given, so after `s := pkg.New()` the callee of `s.conns[0].Close()` is
// "pkg.New(.conns[.Close". It means something only where it was written.
type Chain string

// The roots that are not names.
const (
	Unknown Chain = "?"
	Outside Chain = "!" // a value of a built-in type
	Self    Chain = "%" // the type that the code is a member of
	Unnamed Chain = "&" // a type without a name, whose members are those of the definition that it is written in
)

// The steps. Only the first two are followed by an argument.
const (
	Member   = '.'
	Result   = '(' // of a call; a digit picks one after the first
	Element  = '['
	List     = '*' // a collection of the type so far
	Instance = '\''
	Super    = '^'
)

// longestChain stops a long run of assignments from growing without end.
const longestChain = 200

func (c Chain) then(step byte, argument string) Chain {
	if len(c) > longestChain {
		c = Unknown
	}
	if c == Unknown && step != Member || c == Outside && step == Instance {
		return c
	}
	return c + Chain(step) + Chain(argument)
}

// Cut splits off the last step, which is 0 for a bare root.
func (c Chain) Cut() (before Chain, step byte, argument string) {
	for i := len(c) - 1; i >= 0; i-- {
		switch c[i] {
		case Member, Result, Element, List, Instance, Super:
			return c[:i], c[i], string(c[i+1:])
		}
	}
	return "", 0, string(c)
}

// Name returns the last name in the chain.
func (c Chain) Name() string {
	for {
		before, step, name := c.Cut()
		if step == 0 || step == Member {
			return name
		}
		c = before
	}
}

// dotted returns the chain of a path such as a::b or a.b.
func dotted(path string) Chain {
	if len(path) > 2*longestChain {
		return Unknown
	}
	return Chain(strings.Join(identifiers(path), string(Member)))
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '$' || b == '#' || b >= 0x80
}

// leadingWord returns the identifier that text starts with, if any.
func leadingWord(text string) string {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return text[:n]
}

func isIdentifier(text string) bool {
	return text != "" && (text[0] < '0' || text[0] > '9') && leadingWord(text) == text
}

func identifiers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}
