package evict

import (
	"cmp"
	"slices"
)

// Folded is the role of a message that a closed fold hides.
const Folded Role = "folded"

// Over returns c as the planner must see it under p. A folded message says nothing,
// takes no room and starts no round, so what lies on its two sides joins up.
func (p Plan) Over(c Chat) Chat {
	if len(p.Folded) == 0 {
		return c
	}
	return &foldedChat{whole(c), p}
}

type foldedChat struct {
	Chat
	plan Plan
}

// whole undoes Over.
func whole(c Chat) Chat {
	if f, ok := c.(*foldedChat); ok {
		return f.Chat
	}
	return c
}

func (f *foldedChat) Role(i int) Role {
	if f.plan.Hides(i) {
		return Folded
	}
	return f.Chat.Role(i)
}

func (f *foldedChat) Message(i int) Message {
	if f.plan.Hides(i) {
		return Message{}
	}
	return f.Chat.Message(i)
}

func (f *foldedChat) Tokens(s Span, clips []Clip) int {
	return spanTokens(f.Chat, clips, f.plan.unfolded(nil, s))
}

// Breaks keeps the edges of the last cut where they are, whatever was folded beside them.
func (f *foldedChat) Breaks(i int) bool {
	isEdge := func(s Span) bool { return i == s.From || i == s.To }
	return isEdge(f.plan.Gap) || slices.ContainsFunc(f.plan.Kept, isEdge) || !f.plan.Hides(i) && breaks(f.Chat, i)
}

// Hides reports whether a closed fold took message i out of the prompt.
func (p Plan) Hides(i int) bool {
	n := p.firstFolded(i)
	return n < len(p.Folded) && p.Folded[n].Has(i)
}

// firstFolded returns the first of p.Folded that ends after message i.
func (p Plan) firstFolded(i int) int {
	n, _ := slices.BinarySearchFunc(p.Folded, i+1, func(s Span, end int) int { return cmp.Compare(s.To, end) })
	return n
}

// unfolded appends the parts of s that no fold hides.
func (p Plan) unfolded(parts []Span, s Span) []Span {
	for _, hidden := range p.Folded[p.firstFolded(s.From):] {
		if hidden.From >= s.To {
			break
		}
		if hidden.From > s.From {
			parts = append(parts, Span{s.From, hidden.From})
		}
		s.From = hidden.To
	}
	if s.From < s.To {
		parts = append(parts, s)
	}
	return parts
}

// Runs returns the unbroken stretches that the prompt shows of a chat of n messages.
func (p Plan) Runs(n int) (runs []Span) {
	for _, s := range slices.Concat([]Span{{To: p.Gap.From}}, p.Kept, []Span{{p.Gap.To, n}}) {
		runs = p.unfolded(runs, s)
	}
	return runs
}

// ShownUpTo returns the nearest message at or before i that is in the prompt.
func (p Plan) ShownUpTo(i int) int {
	for i > 0 && !p.Shows(i) {
		i--
	}
	return i
}
