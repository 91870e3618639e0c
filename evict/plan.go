package evict

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// Plan is the prompt as a view of the client's messages. The zero Plan changes nothing.
type Plan struct {
	// Gap is the evicted stretch, and Kept the parts of it that stay, in order.
	Gap  Span
	Kept []Span
	// Notes are appended to their messages in this order.
	Notes []Note
	Clips []Clip
	// Regrow is set when a crowded prompt cost the digests some of the user's
	// words. The first cut with this many tokens for digests quotes them again.
	Regrow int
	// Folded holds, in order, the stretches that the closed Folds hide.
	Folded []Span
	Folds  []Fold
}

// Note is text that the proxy added to the end of message At.
type Note struct {
	Kind   NoteKind
	At     int
	Text   string
	Tokens int
	// Work marks the part of a digest that records the agent's work, as against the user's words.
	Work bool
	// Refs name what the text came from: an anchor, a fold, or recalled passages.
	Refs []string
}

// NoteKind says what a Note holds.
type NoteKind string

// The kinds of note.
const (
	Digest NoteKind = "digest"
	Anchor NoteKind = "anchor"
	Memory NoteKind = "memory"
)

// Clip shortens the text of message At to about Keep bytes.
type Clip struct{ At, Keep int }

// Apply returns the start and end of text around a marker.
func (c Clip) Apply(text string) string {
	if len(text) <= c.Keep {
		return text
	}
	head, tail := c.Keep/2, len(text)-c.Keep/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[sakur4 left out %d bytes here, because they do not fit in the window]\n%s", text[:head], tail-head, text[tail:])
}

// IsZero reports whether the plan forwards the client's messages unchanged.
func (p Plan) IsZero() bool { return p.Gap == Span{} && len(p.Notes)+len(p.Clips)+len(p.Folds) == 0 }

// Shows reports whether message i is in the prompt.
func (p Plan) Shows(i int) bool {
	return (!p.Gap.Has(i) || slices.ContainsFunc(p.Kept, func(s Span) bool { return s.Has(i) })) && !p.Hides(i)
}

// Spans returns what the prompt shows, a round at a time.
func (p Plan) Spans(c Chat) []Span {
	c = p.Over(c)
	return slices.Concat(Rounds(c, Span{0, p.Gap.From}), p.Kept, Rounds(c, Span{p.Gap.To, c.Len()}))
}

// Tokens returns the size of the prompt. It stops counting once past limit,
// newest first, so that a history of many windows is not counted whole.
func (p Plan) Tokens(c Chat, limit int) int {
	c = p.Over(c)
	total := p.NoteTokens(Digest) + p.NoteTokens(Anchor) + p.NoteTokens(Memory)
	for _, s := range slices.Backward(p.Spans(c)) {
		if total += c.Tokens(s, p.Clips); total > limit {
			break
		}
	}
	return total
}

// NoteTokens returns the size of the notes of one kind.
func (p Plan) NoteTokens(kind NoteKind) int {
	total := 0
	for _, n := range p.Notes {
		if n.Kind == kind {
			total += n.Tokens
		}
	}
	return total
}

// With returns the plan with one more note.
func (p Plan) With(n Note) Plan {
	p.Notes = append(slices.Clip(p.Notes), n)
	return p
}

// Without returns the plan less the notes that match.
func (p Plan) Without(match func(Note) bool) Plan {
	p.Notes = slices.DeleteFunc(slices.Clone(p.Notes), match)
	return p
}

// Suits reports whether a plan that was made for a sibling of c still leaves
// c its recent tail and the user's latest message. The tail may be a tenth
// short, so that siblings of slightly different sizes share one cut.
func (p Plan) Suits(c Chat, l Limits) bool {
	c = p.Over(c)
	if p.Gap.To >= c.Len() || !startsRound(c, p.Gap.To) {
		return false
	}
	hidden := func(ask Span) bool { return p.ShownUpTo(ask.To-1) < ask.From }
	return p.Gap.To <= tailStart(c, p.Clips, p.Gap.From, l.Tail*9/10) && !slices.ContainsFunc(asks(c), hidden)
}
