package evict

import (
	"slices"
	"strings"
)

// Seam opens every digest. A space and a bracket start a new token whatever
// text comes before, and the letter that closes a digest ends one whatever
// follows. So a digest has the same tokens wherever it is placed, and moving it
// from an evicted message to the head is, to the server, a pure deletion.
const Seam = " ["

// A digest is two notes, so that old records of work can go while the user's words stay cached.
const (
	wordsTitle = Seam + "sakur4: the user said this in turns that left the window. It still holds, and later words win.]\n"
	workTitle  = Seam + "sakur4: a record of earlier work. Ask about any of it to get the full text back.]\n"
	closing    = "End of notes"
)

func isDigest(n Note) bool { return n.Kind == Digest }
func isWork(n Note) bool   { return n.Work }

// writeNotes carries the notes over and appends the new digest. When the digests
// would pass their budget, the records of work are merged, and if that is not
// enough the user's words are too.
func (k *cutter) writeNotes() {
	k.next.Notes = k.prev.Without(func(n Note) bool {
		// Recalled text has served its turn, and without a shift it would be read again.
		spent := n.Kind == Memory && !k.shift && n.At < Carrier(k)
		return spent || !isDigest(n) && !k.next.Shows(n.At)
	}).Notes
	for i, n := range k.next.Notes {
		if !isDigest(n) {
			continue
		}
		if !k.shift && k.next.Gap.To > 0 {
			n.At = k.next.Gap.From - 1
		}
		// A deletion cannot reorder, so a digest closes up only to the nearest message that stays.
		k.next.Notes[i].At = k.next.ShownUpTo(n.At)
	}
	budget := k.digestBudget()
	fresh, all := k.evicted(k.prev), k.evicted(Plan{})
	k.report.Messages = len(fresh)
	work := k.workShare(fresh)
	wordsRoom := budget - min(k.limits.Digest, budget)/4

	words := k.writeWords(fresh, wordsRoom-k.next.Without(isWork).NoteTokens(Digest), work/2)
	k.next.Regrow = k.prev.Regrow
	regrow := 0 < k.prev.Regrow && k.prev.Regrow <= budget
	if regrow || k.report.TypedDropped > 0 || k.next.Without(isWork).NoteTokens(Digest) > budget {
		k.merge(isDigest)
		if words = k.writeWords(all, wordsRoom, 0); k.report.TypedDropped > 0 && len(all) > len(fresh) {
			// Trimming to half leaves the next cuts room to append instead of merging again.
			rules := k.readWords(all).ruleBytes() / 3
			words = k.writeWords(all, min(wordsRoom, max(k.limits.Digests/2, rules)), 0)
		}
		if k.next.Regrow = 0; k.report.TypedDropped > 0 && budget < k.limits.Digests {
			k.next.Regrow = min(2*budget+k.limits.Digest, k.limits.Digests)
		}
	}
	k.add(Note{Text: words})
	// In a crowded window the records leave half of the free room, or the next turn would be cut again.
	free := k.limits.Ceiling - k.size()
	if !k.shift {
		free = min(free, k.limits.Trigger-k.Tokens(Opening(k), k.next.Clips)-k.limits.Tail)
	}
	budget = min(budget, max(free/2, k.next.Without(isWork).NoteTokens(Digest)+k.limits.Digest/2))
	if k.next.NoteTokens(Digest)+work/2 > budget {
		k.merge(isWork)
	}
	if k.report.Merged {
		fresh, work = all, k.limits.Digest
	}
	k.add(Note{Work: true, Text: k.writeWork(fresh, min(work, budget-k.next.NoteTokens(Digest)))})
}

// digestBudget is the room for all digests. Recalled text gives way to them if it must.
func (k *cutter) digestBudget() int {
	// Anchors that were evicted come back on the newest message, and need their room.
	room := k.limits.Ceiling - k.size() - k.prev.NoteTokens(Anchor)
	if room-k.next.NoteTokens(Memory) < k.next.NoteTokens(Digest) {
		k.next = k.next.Without(func(n Note) bool { return n.Kind == Memory })
	}
	if room -= k.next.NoteTokens(Memory); room < k.limits.Digest {
		room += (k.limits.Window - k.limits.Ceiling) / 2 // the user's rules come before a long reply
	}
	return max(0, min(k.limits.Digests, room))
}

// workShare sizes a record of work at about 3% of the text that it stands for.
// After a shift it is all that the cut costs, so it can afford half as much again.
func (k *cutter) workShare(messages []int) int {
	bytesPerToken := 115
	if k.shift {
		bytesPerToken = 70
	}
	bytes := 0
	for _, i := range slices.Backward(messages) {
		if bytes += len(k.Message(i).allText()); bytes > k.limits.Digest*bytesPerToken {
			break
		}
	}
	return min(max(bytes/bytesPerToken, min(100, bytes/8)), k.limits.Digest)
}

func (k *cutter) merge(match func(Note) bool) {
	k.report.Merged = k.report.Merged || slices.ContainsFunc(k.next.Notes, match)
	k.next = k.next.Without(match)
}

func (k *cutter) add(n Note) {
	if n.Text == "" {
		return
	}
	n.Kind, n.At, n.Tokens = Digest, k.next.ShownUpTo(k.next.Gap.From-1), k.Measure(n.Text)
	if k.shift || k.next.Gap.To == 0 {
		n.At = max(Carrier(k), n.At)
	}
	k.next = k.next.With(n)
	k.report.DigestTokens += n.Tokens
}

// evicted lists the messages that since showed and the next plan does not.
func (k *cutter) evicted(since Plan) []int {
	var gone []int
	for _, s := range joined(append([]Span{k.next.Gap}, k.next.Folded...)) {
		for i := s.From; i < s.To; i++ {
			if since.Shows(i) && !k.next.Shows(i) {
				gone = append(gone, i)
			}
		}
	}
	return gone
}

// typedTokens is the room that the user's evicted words need, up to a third of the digests' budget.
func (k *cutter) typedTokens() int {
	fresh := k.readWords(k.evicted(k.prev)).render(k.limits.Digests*2, 0)
	return min(k.prev.Without(isWork).NoteTokens(Digest)+k.Measure(note(wordsTitle, fresh)), k.limits.Digests/3)
}

// writeWords quotes the user within some tokens. Pasted text gets pastedBytes, if all that was typed fits.
func (k *cutter) writeWords(messages []int, tokens, pastedBytes int) string {
	said := k.readWords(messages)
	const mostBytesPerToken = 16
	text := note(wordsTitle, said.render(mostBytesPerToken*max(tokens, 0), pastedBytes))
	if said.dropped(typed) > 0 || k.Measure(text) > tokens {
		text = note(wordsTitle, said.render(mostBytesPerToken*max(tokens, 0), 0))
	}
	if said.dropped(typed) > 0 || k.Measure(text) > tokens {
		text = k.fitted(tokens, wordsTitle, func(bytes int) string { return said.render(bytes, 0) })
	}
	k.report.TypedDropped, k.report.PastedDropped = said.dropped(typed), said.dropped(output)
	return text
}

func (k *cutter) writeWork(messages []int, tokens int) string {
	if len(messages) == 0 || tokens <= 0 {
		return ""
	}
	shown := k.shownText()
	w := readWork(k, messages, shown)
	w.subtasks = k.next.subtasks(shown)
	return k.fitted(tokens, workTitle, w.render)
}

// fitted returns the longest note that render can make within tokens.
func (k *cutter) fitted(tokens int, title string, render func(bytes int) string) string {
	return note(title, render(largest(tokens, 0, func(bytes int) int { return k.Measure(note(title, render(bytes))) })))
}

func note(title, body string) string {
	if body == "" {
		return ""
	}
	return title + body + closing
}

// shownText is what the next prompt says so far.
func (k *cutter) shownText() string {
	var text strings.Builder
	for _, n := range k.next.Notes {
		if isDigest(n) {
			text.WriteString(n.Text + "\n")
		}
	}
	for _, s := range k.next.Spans(k.Chat) {
		for i := s.From; i < s.To; i++ {
			if !slices.ContainsFunc(k.next.Clips, func(c Clip) bool { return c.At == i }) {
				text.WriteString(k.Message(i).allText() + "\n")
			}
		}
	}
	return text.String()
}
