package evict

import (
	"fmt"
	"slices"
)

// Due returns why c, whose prompt under p has the given size, should be cut now, or "".
func Due(c Chat, p Plan, l Limits, tokens int, shift bool) string {
	if tokens > l.Ceiling || tokens > l.Trigger && worthCutting(c, p, l) {
		return fmt.Sprintf("the prompt passed the trigger of %d tokens", l.Trigger)
	}
	if !shift && tokens > l.earliest(c, p) && tokens <= l.Trigger && cheapNow(c, p, l, tokens) && worthCutting(c, p, l) {
		return "a cut was near, and this turn's new text fills most of the tail, so little is read again"
	}
	return ""
}

// earliest returns the size up to which no cut is ever due. A chat's first cut
// always waits for the trigger, because the chat may end before it.
func (l Limits) earliest(c Chat, p Plan) int {
	if !l.Early || p.Gap.To == 0 {
		return l.Trigger
	}
	between := l.Trigger - c.Tokens(Opening(c), p.Clips) - p.NoteTokens(Digest) - l.Tail // what one cut frees
	return l.Trigger - max(between, 0)*5/9
}

// Near reports whether the next turn may well pass the trigger, going by the
// sizes of this chat's turns. A turn larger than the tail is left out of the
// reckoning: it makes a cut cheap by itself.
func Near(c Chat, p Plan, l Limits, tokens int, pace Pace) bool {
	next := min(slices.Max(append(slices.Clip(pace.Growth), 0)), l.Tail)
	return tokens+next > l.Trigger && worthCutting(c, p, l)
}

// worthCutting keeps a small window, which the head and tail nearly fill, from being cut on every turn.
func worthCutting(c Chat, p Plan, l Limits) bool {
	floor := max(p.Gap.To, Opening(c).To)
	freed := 0
	for from := tailStart(c, p.Clips, floor, l.Tail); from > floor && freed < l.Tail/2; {
		round := RoundAt(c, from-1)
		freed, from = freed+c.Tokens(round, p.Clips), round.From
	}
	return freed >= l.Tail/2
}

// cheapNow weighs what a cut would read again now against the room that it gives up.
func cheapNow(c Chat, p Plan, l Limits, tokens int) bool {
	newest := RoundAt(c, c.Len()-1)
	if c.Tokens(newest, p.Clips) < l.Tail/4 {
		return false // the tail is short only because a large round just left it, and the agent still needs that
	}
	again := spanTokens(c, p.Clips, Rounds(c, Span{tailStart(c, p.Clips, p.Gap.To, l.Tail), newest.From}))
	// The bar falls from half the tail at the trigger to nothing at the earliest size.
	earliest := l.earliest(c, p)
	return 2*again*(l.Trigger-earliest) < l.Tail*(tokens-earliest)
}

func spanTokens(c Chat, clips []Clip, spans []Span) int {
	total := 0
	for _, s := range spans {
		total += c.Tokens(s, clips)
	}
	return total
}
