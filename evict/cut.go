package evict

import (
	"fmt"
	"math"
	"slices"
)

// Report says what a cut did.
type Report struct {
	Messages     int // evicted by this cut
	DigestTokens int
	Merged       bool
	Clipped      int
	// PastedDropped and TypedDropped count the passages of user messages that no digest had room for.
	PastedDropped, TypedDropped int
}

// TooLargeError reports a prompt whose protected parts alone overflow the window.
type TooLargeError struct{ Head, Latest, Window int }

func (e *TooLargeError) Error() string {
	if e.Latest == 0 {
		return fmt.Sprintf("the system prompt, tools and first user message take %d tokens, and the window holds %d", e.Head, e.Window)
	}
	return fmt.Sprintf("the latest messages take %d tokens beside %d for the system prompt, tools and first user message, and the window holds %d",
		e.Latest, e.Head, e.Window)
}

// Cut returns the plan that follows prev. With shift, the cut only deletes
// text and the new digest rides on the newest message, so that the server can
// slide its cache. Otherwise the digest goes at the end of the head.
func Cut(c Chat, prev Plan, l Limits, shift bool) (Plan, Report, error) {
	if c.Len() == 0 {
		return prev, Report{}, &TooLargeError{Head: c.Tokens(Span{}, nil), Window: l.Window}
	}
	k := &cutter{Chat: c, prev: prev, limits: l, shift: shift}
	k.next = Plan{Gap: Span{k.headEnd(), 0}, Clips: prev.Clips}
	k.floor = max(prev.Gap.To, k.next.Gap.From)
	k.chooseTail()
	k.squeeze()
	if k.next.Gap.To == k.next.Gap.From {
		k.next.Gap = Span{}
	}
	if size := k.size(); size >= l.Window {
		head := c.Tokens(Opening(c), k.next.Clips)
		return prev, Report{}, &TooLargeError{Head: head, Latest: size - head, Window: l.Window}
	}
	k.writeNotes()
	k.next.Clips = slices.DeleteFunc(slices.Clone(k.next.Clips), func(clip Clip) bool { return !k.next.Shows(clip.At) })
	return k.next, k.report, nil
}

// cutter holds one cut while it is worked out.
type cutter struct {
	Chat
	prev, next Plan
	limits     Limits
	shift      bool
	floor      int // the oldest message that the tail can start with
	report     Report
}

// size is the next prompt without its notes, which give way to the client's own text.
func (k *cutter) size() int { return spanTokens(k, k.next.Clips, k.next.Spans(k)) }

func (k *cutter) headEnd() int {
	if k.prev.Gap.To > 0 {
		return k.prev.Gap.From
	}
	end, tail := Opening(k).To, tailStart(k, k.prev.Clips, 0, k.limits.Tail)
	for room := k.limits.Prefix - k.Tokens(Opening(k), k.prev.Clips); room > 0 && end < tail; {
		round := RoundAt(k, end)
		if room -= k.Tokens(round, k.prev.Clips); room >= 0 {
			end = round.To
		}
	}
	return end
}

// chooseTail keeps the promised tail and then, in the room that Keep leaves,
// the latest reads of the files being edited and more recent rounds.
func (k *cutter) chooseTail() {
	l, clips := k.limits, k.next.Clips
	fixed := spanTokens(k, clips, Rounds(k, Span{0, k.next.Gap.From})) + min(k.prev.NoteTokens(Digest)+l.Digest, l.Digests)
	keep := l.KeepFor(k.shift)
	if l.Target > 0 {
		keep = l.Target - fixed
	}
	keep = max(min(keep, (l.Trigger-fixed)*3/4), l.Tail)

	tail := tailStart(k, clips, k.floor, l.Tail)
	room := keep - spanTokens(k, clips, Rounds(k, Span{tail, k.Len()}))
	reads := k.workingReads(tail, room*2/3)
	end := tailStart(k, clips, k.floor, max(keep-spanTokens(k, clips, reads), l.Tail))
	k.evictUpTo(end, reads)
}

func (k *cutter) evictUpTo(end int, wanted []Span) {
	k.next.Gap.To, k.next.Kept = end, nil
	for _, s := range append(wanted, latestAsk(k)) {
		if k.next.Gap.Has(s.From) && s.From < s.To {
			k.next.Kept = append(k.next.Kept, s)
		}
	}
	slices.SortFunc(k.next.Kept, func(a, b Span) int { return a.From - b.From })
}

// latestAsk returns the user's latest messages. A plain reply before them comes
// along, so that the roles still alternate once what lay between is gone.
func latestAsk(c Chat) Span {
	to := c.Len()
	for to > 0 && c.Role(to-1) != User {
		to--
	}
	if to == 0 {
		return Span{}
	}
	ask := Span{RoundAt(c, to-1).From, to}
	for i := to - 1; i >= ask.From; i-- {
		if c.Role(i) == Tool {
			return Span{i + 1, to}
		}
	}
	return ask
}

// squeeze gives up older rounds of the tail, and then the middle of large
// results, when the promised parts leave no room for a digest and a reply.
func (k *cutter) squeeze() {
	l := k.limits
	limit := l.Ceiling - k.prev.NoteTokens(Anchor)
	if k.next.Gap.To > k.next.Gap.From {
		limit -= max(k.typedTokens(), l.Digest/2)
	}
	for k.size() > limit && k.next.Gap.To < k.Len() && RoundAt(k, k.next.Gap.To).To < k.Len() {
		k.evictUpTo(RoundAt(k, k.next.Gap.To).To, nil)
	}
	if k.size() > limit {
		k.clip(min(limit, l.Trigger-min(k.prev.NoteTokens(Digest)+l.Digest, l.Digests)))
	}
}

// leastClip is the size in bytes below which a clipped text would say nothing.
const leastClip = 200

// clip shortens the longest results and replies until they take half of the
// room under limit. The user's words are never clipped.
func (k *cutter) clip(limit int) {
	lengths := map[int]int{}
	for _, s := range k.next.Spans(k) {
		for i := s.From; i < s.To; i++ {
			// The server continues a final assistant message, so that one stays whole.
			if n := len(k.Message(i).Text); k.Role(i) != User && n > 2*leastClip && i <= Carrier(k) {
				lengths[i] = n
			}
		}
	}
	sizeAt := func(keep int) int {
		k.next.Clips = nil
		for i, n := range lengths {
			if n > keep+leastClip {
				k.next.Clips = append(k.next.Clips, Clip{i, keep})
			}
		}
		slices.SortFunc(k.next.Clips, func(a, b Clip) int { return a.At - b.At })
		return k.size()
	}
	least := sizeAt(leastClip)
	room := (limit - least) / 2
	keep := largest(room, leastClip, func(keep int) int { return sizeAt(keep) - least })
	sizeAt(keep)
	k.report.Clipped = len(k.next.Clips)
}

// largest returns about the most bytes for which size stays within tokens, or
// least if nothing does. Each try asks the tokenizer, so it takes few.
func largest(tokens, least int, size func(bytes int) int) int {
	best, bestSize, over := least, -1, math.MaxInt
	for try, bytes := 0, 3*tokens; try < 8 && bytes > best; try++ {
		got := size(bytes)
		switch {
		case got > tokens:
			over = bytes
		case got >= tokens*15/16 || got == bestSize && over == math.MaxInt:
			return bytes
		default:
			best, bestSize = bytes, got
		}
		if bytes = bytes * tokens / max(got, tokens/8, 1) * 31 / 32; bytes >= over || bytes <= best {
			bytes = (best + min(over, 4*best)) / 2
		}
	}
	return best
}
