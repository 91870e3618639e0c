package evict

import (
	"cmp"
	"fmt"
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
	k := newCutter(c, prev, l, shift)
	k.next = Plan{Gap: Span{k.headEnd(), 0}, Clips: prev.Clips, Folded: prev.Folded, Folds: prev.Folds}
	k.floor = max(prev.Gap.To, k.next.Gap.From)
	k.chooseTail()
	k.clipLeadIns()
	k.squeeze()
	if k.next.Gap.To == k.next.Gap.From {
		k.next.Gap = Span{}
	}
	if size := k.size(); size >= l.Window {
		head := k.Tokens(Opening(k), k.next.Clips)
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
	said       map[int][]passage
	report     Report
}

func newCutter(c Chat, prev Plan, l Limits, shift bool) *cutter {
	return &cutter{Chat: prev.Over(c), prev: prev, limits: l, shift: shift, said: map[int][]passage{}}
}

func (k *cutter) Breaks(i int) bool { return breaks(k.Chat, i) }

// size is the next prompt without its notes, which give way to the client's own text.
func (k *cutter) size() int { return spanTokens(k, k.next.Clips, k.next.Spans(k.Chat)) }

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
	if open := openReply(k, end); open != nil {
		return max(open[0].From, Opening(k).To)
	}
	return end
}

// chooseTail keeps the promised tail and then, in the room that Keep leaves,
// the latest reads of the files being edited and more recent rounds.
func (k *cutter) chooseTail() {
	l, clips := k.limits, k.next.Clips
	fixed := spanTokens(k, clips, Rounds(k, Span{0, k.next.Gap.From})) + k.digestsAfter()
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
	for _, s := range slices.Concat(wanted, asks(k), openReply(k, end)) {
		if k.next.Gap.Has(s.From) && k.prev.ShownUpTo(s.To-1) >= s.From {
			k.next.Kept = append(k.next.Kept, s)
		}
	}
	slices.SortFunc(k.next.Kept, func(a, b Span) int { return cmp.Or(a.From-b.From, b.To-a.To) })
	k.next.Kept = slices.CompactFunc(k.next.Kept, func(a, b Span) bool { return a.To == b.To })
}

// squeeze makes room for a digest and a reply when the chosen parts leave none. It gives up
// kept reads, older rounds of the tail, the middle of large results, and last a profile's prefix.
func (k *cutter) squeeze() {
	l, limit := k.limits, k.sizeLimit()
	if k.size() > limit {
		k.evictUpTo(k.next.Gap.To, nil)
	}
	for last := newest(k); k.size() > limit && k.next.Gap.To < last; limit = k.sizeLimit() {
		end := k.next.Gap.To
		for over := k.size() - limit; over > 0 && end < last; {
			round := RoundAt(k, end)
			over, end = over-k.Tokens(round, k.next.Clips), round.To
		}
		k.evictUpTo(end, nil)
	}
	if k.size() > limit {
		k.clip(min(limit, l.Trigger-k.digestsAfter()))
	}
	// A clip inside the prefix costs the cache that the prefix is there to keep.
	prefix := Span{Opening(k).To, k.next.Gap.From}
	if prefix.From < prefix.To && (k.size() > limit || slices.ContainsFunc(k.next.Clips, func(c Clip) bool { return prefix.Has(c.At) })) {
		k.next.Gap.From, k.next.Clips, k.report.Clipped = prefix.From, k.prev.Clips, 0
		k.evictUpTo(k.next.Gap.To, nil)
		k.squeeze()
	}
}

// sizeLimit is the size that leaves room for the anchors and for the words evicted so far.
func (k *cutter) sizeLimit() int {
	limit := k.limits.Ceiling - k.prev.NoteTokens(Anchor)
	if k.next.Gap.To > k.next.Gap.From {
		limit -= max(k.typedTokens(), k.limits.Digest/2)
	}
	return limit
}

// digestsAfter is the likely size of all digests after this cut.
func (k *cutter) digestsAfter() int {
	return min(k.prev.NoteTokens(Digest)+k.limits.Digest, k.limits.Digests)
}
