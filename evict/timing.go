package evict

import (
	"fmt"
	"slices"
)

// Due returns why c, whose prompt under p has the given size, should be cut now, or "".
func Due(c Chat, p Plan, l Limits, tokens int, shift bool) string {
	c = p.Over(c)
	earliest, latest := l.Trigger, l.Trigger
	if l.Early && !shift {
		earliest, latest = l.season(c, p)
	}
	if tokens > l.Ceiling || tokens > latest && worthCutting(c, p, l) {
		return fmt.Sprintf("the prompt passed the trigger of %d tokens", l.Trigger)
	}
	// A chat's first cut always waits for the trigger, because the chat may end before it.
	if tokens <= earliest || tokens > latest || p.Gap.To == 0 && tokens <= l.Trigger {
		return ""
	}
	// The bar rises from nothing at the earliest size to a third of the tail at the latest.
	if readsAtMost(c, p, l, l.Tail*(tokens-earliest)/(3*(latest-earliest))) && worthCutting(c, p, l) {
		return "a cut was near, and this turn's new text fills most of the tail, so little is read again"
	}
	return ""
}

// season returns the sizes between which a cut waits for a cheap turn. It ends at the trigger,
// unless the head leaves so little room that a cut there would read more again than it frees.
func (l Limits) season(c Chat, p Plan) (earliest, latest int) {
	afterCut := c.Tokens(Opening(c), p.Clips) + p.NoteTokens(Digest) + l.Tail
	latest = min(l.Ceiling, max(l.Trigger, afterCut+l.Tail*3/2))
	return latest - max(latest-afterCut, 0)*3/4, latest
}

// Near reports whether the next turn may well pass the trigger, going by the
// sizes of this chat's turns. A turn larger than the tail is left out of the
// reckoning: it makes a cut cheap by itself.
func Near(c Chat, p Plan, l Limits, tokens int, pace Pace) bool {
	c = p.Over(c)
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

// readsAtMost reports whether a cut now would read no more than bar tokens again.
func readsAtMost(c Chat, p Plan, l Limits, bar int) bool {
	newest := RoundAt(c, c.Len()-1)
	if c.Tokens(newest, p.Clips) < l.Tail/4 {
		return false // the tail is short only because a large round just left it, and the agent still needs that
	}
	return spanTokens(c, p.Clips, Rounds(c, Span{tailStart(c, p.Clips, p.Gap.To, l.Tail), newest.From})) <= bar
}

func spanTokens(c Chat, clips []Clip, spans []Span) int {
	total := 0
	for _, s := range spans {
		total += c.Tokens(s, clips)
	}
	return total
}
