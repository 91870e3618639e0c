package evict

import (
	"math"
	"slices"
)

// leastClip is the size in bytes below which a clipped text would say nothing.
const leastClip = 200

// clip shortens the longest results and replies until they take half of the
// room under limit. The user's words are never clipped, though
// a result is that comes, labelled as one, in a user message.
func (k *cutter) clip(limit int) {
	lengths := map[int]int{}
	for _, s := range k.next.Spans(k.Chat) {
		for i := s.From; i < s.To; i++ {
			// The server continues a final assistant message, so that one stays whole.
			spoken := k.Role(i) == User && (!followsCommand(k, i) || !isLabelled(k, i))
			if n := len(k.Message(i).Text); !spoken && n > 2*leastClip && i <= Carrier(k) {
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

// clipLeadIns shortens the reply that comes before an ask older than the tail. It stays only so that
// roles alternate, and each cut would read it again. A shift moves it for free, and a clip would end that.
func (k *cutter) clipLeadIns() {
	if k.shift && k.size() <= k.sizeLimit() {
		return
	}
	keep := max(k.limits.Tail/4, leastClip)
	for _, ask := range asks(k) {
		at := ask.From
		if k.next.Gap.Has(at) && k.Role(at) == Assistant && len(k.Message(at).Text) > keep+leastClip &&
			!slices.ContainsFunc(k.next.Clips, func(c Clip) bool { return c.At == at }) {
			k.next.Clips = append(slices.Clip(k.next.Clips), Clip{at, keep})
		}
	}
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
