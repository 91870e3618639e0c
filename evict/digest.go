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

const (
	firstTitle = Seam + "Notes by sakur4 on earlier turns that left the window. Ask about any of it to get the full text back.]\n"
	laterTitle = Seam + "More notes]\n"
	closing    = "End of notes"
)

// writeNotes carries the notes over and appends the new digest, or merges the
// digests into one when they would pass their budget.
func (k *cutter) writeNotes() {
	head := k.next.Gap.From - 1
	k.next.Notes = k.prev.Without(func(n Note) bool { return n.Kind != Digest && !k.next.Shows(n.At) }).Notes
	for i, n := range k.next.Notes {
		if n.Kind == Digest && (!k.shift || !k.next.Shows(n.At)) {
			k.next.Notes[i].At = head
		}
	}
	// Anchors that were evicted come back on the newest message, and need their room.
	room := k.limits.Ceiling - k.size() - k.prev.NoteTokens(Anchor)
	if room-k.next.NoteTokens(Memory) < k.next.NoteTokens(Digest) {
		k.next = k.next.Without(func(n Note) bool { return n.Kind == Memory })
	}
	if room -= k.next.NoteTokens(Memory); room < k.limits.Digest {
		room += (k.limits.Window - k.limits.Ceiling) / 2 // the user's rules come before a long reply
	}
	budget := min(k.limits.Digests, room)

	fresh := k.evicted(k.prev)
	k.report.Messages = len(fresh)
	text := ""
	if len(fresh) > 0 {
		text = k.digest(fresh, budget-k.next.NoteTokens(Digest), false)
	}
	if k.next.NoteTokens(Digest) > budget || text == "" && len(fresh) > 0 {
		k.report.Merged = k.next.NoteTokens(Digest) > 0
		k.next = k.next.Without(func(n Note) bool { return n.Kind == Digest })
		text = k.digest(k.evicted(Plan{}), budget, true)
	}
	if text == "" {
		return
	}
	note := Note{Kind: Digest, At: head, Text: text, Tokens: k.Measure(text)}
	if k.shift {
		note.At = max(Carrier(k), head)
	}
	k.next, k.report.DigestTokens = k.next.With(note), note.Tokens
}

// evicted lists the messages that since showed and the next plan does not.
func (k *cutter) evicted(since Plan) []int {
	var gone []int
	for i := k.next.Gap.From; i < k.next.Gap.To; i++ {
		if since.Shows(i) && !k.next.Shows(i) {
			gone = append(gone, i)
		}
	}
	return gone
}

// typedTokens estimates the room that the user's evicted words need, up to a third of the digests' budget.
func (k *cutter) typedTokens() int {
	said := readWords(k, k.evicted(Plan{}), k.limits.Digests)
	return min(k.Measure(said.render(k.limits.Digests*2, 0)), k.limits.Digests/3)
}

// digest writes the notes on some messages in at most budget tokens. It returns
// "" if the user's words do not all fit, unless force lets it leave some out.
func (k *cutter) digest(messages []int, budget int, force bool) string {
	title := firstTitle
	if k.next.NoteTokens(Digest) > 0 {
		title = laterTitle
	}
	budget -= k.Measure(title+closing) + 4 // parts counted apart may join into more tokens
	work := k.limits.Digest
	if force && len(k.evicted(k.prev)) < len(messages) {
		work *= 2 // it stands for every earlier digest too
	}

	said := readWords(k, messages, k.limits.Digests)
	pasted := min(work, max(budget, 0)) / 2 // in bytes, so about an eighth of the work's share
	room := budget - min(work, budget)/4
	words := said.render(16*max(room, 0), pasted)
	if said.dropped(typed) > 0 || k.Measure(words) > room {
		words = said.render(16*max(room, 0), 0)
	}
	if said.dropped(typed) > 0 || k.Measure(words) > room {
		if !force {
			return ""
		}
		// Trimming to half leaves the next cuts room to append instead of merging again.
		room = min(room, max(k.limits.Digests/2, said.ruleBytes()/3))
		words = said.render(largest(room, 0, func(n int) int { return k.Measure(said.render(n, 0)) }), 0)
	}
	k.report.TypedDropped, k.report.PastedDropped = said.dropped(typed), said.dropped(output)
	if budget <= 0 {
		return ""
	}

	done := readWork(k, messages, k.shownText()+words)
	spent := k.Measure(words)
	work = min(max(work-spent, work*2/3), budget-spent)
	record := done.render(largest(work, 0, func(n int) int { return k.Measure(done.render(n)) }))
	return title + words + record + closing
}

// shownText is what the next prompt says apart from the new digest.
func (k *cutter) shownText() string {
	var text strings.Builder
	for _, n := range k.next.Notes {
		if n.Kind == Digest {
			text.WriteString(n.Text + "\n")
		}
	}
	for _, s := range k.next.Spans(k) {
		for i := s.From; i < s.To; i++ {
			if !slices.ContainsFunc(k.next.Clips, func(c Clip) bool { return c.At == i }) {
				text.WriteString(k.Message(i).allText() + "\n")
			}
		}
	}
	return text.String()
}
