package evict

import (
	"slices"
	"strings"
)

// Fold is a finished subtask.
type Fold struct {
	ID string
	// Task names it, and Summary is its outcome.
	Task, Summary string
	// Span is the messages that were made while it was open.
	Span Span
}

// HasFold reports whether the plan has taken a fold in.
func (p Plan) HasFold(id string) bool {
	return slices.ContainsFunc(p.Folds, func(f Fold) bool { return f.ID == id })
}

// Foldable returns the parts of s that can leave the prompt. What stays keeps each call with its
// results, the user's first and latest messages, and the alternation of roles that templates demand.
func Foldable(c Chat, p Plan, s Span) []Span {
	c = p.Over(c)
	if first := slices.Index(rolesOf(c, Span{0, c.Len()}), User); first >= 0 {
		s.From = max(s.From, RoundAt(c, first).To)
	}
	s.From, s.To = max(s.From, Opening(c).To), min(s.To, Carrier(c))
	// A cut while the fold was open has parted it.
	return slices.Concat(foldable(c, s.From, min(s.To, p.Gap.From)), foldable(c, max(s.From, p.Gap.To), s.To))
}

// foldable returns what can go of the messages from from on, given that message to stays.
func foldable(c Chat, from, to int) (hidden []Span) {
	for from < to && c.Role(from) == Folded {
		from++
	}
	if from >= to {
		return nil
	}
	hide := func(end int) {
		if from < end {
			hidden = append(hidden, balanced(c, Span{from, end})...)
		}
	}
	ask := -1
	for i := from; i <= to; i++ {
		if c.Role(i) == User {
			ask = i
		}
	}
	switch round := RoundAt(c, from); {
	case c.Role(from) == Tool && !slices.Contains(rolesOf(c, round), User):
		from = round.From // a call goes with its results
	case from == round.From:
	case c.Role(from) == User && isPlain(c, round) && isPlain(c, RoundAt(c, ask)):
		// The reply before stays, so a user's message must come next.
		hide(ask)
		from = RoundAt(c, ask).To
	default:
		from = round.To
	}
	if ask >= from {
		kept := askAt(c, ask)
		hide(kept.From)
		from = kept.To
	}
	hide(RoundAt(c, to).From)
	return hidden
}

// balanced spares the last to speak in s, where an open reply would leave users and replies out of turn.
func balanced(c Chat, s Span) []Span {
	speakers, last, isOpen := 0, Span{}, openReply(c, s.From) != nil
	for i := s.From; i < s.To; i++ {
		if c.Role(i) == User {
			speakers, last = speakers+1, Span{i, i + 1}
		} else if c.Role(i) == Assistant && c.Message(i).Calls == nil {
			speakers, last, isOpen = speakers+1, RoundAt(c, i), isOpen || c.Role(i+1) == Assistant
		}
	}
	if speakers%2 == 0 || !isOpen {
		return []Span{s}
	}
	return joined([]Span{{s.From, last.From}, {last.To, s.To}})
}

func rolesOf(c Chat, s Span) (roles []Role) {
	for i := s.From; i < s.To; i++ {
		roles = append(roles, c.Role(i))
	}
	return roles
}

func isPlain(c Chat, round Span) bool { return !slices.Contains(rolesOf(c, round), Tool) }

const foldTitle = Seam + "sakur4: a subtask is done, and its steps were folded away. Their id is "

// Close returns the plan with the fold's summary in place of the hidden messages. Nothing before
// them changes, so the server resumes there: the summary rides on the newest message, with
// what the user typed meanwhile and any digest that rode on a hidden one.
func Close(c Chat, prev Plan, f Fold, hidden []Span, l Limits) (Plan, Report) {
	next := prev
	next.Folded = joined(slices.Concat(prev.Folded, hidden))
	next.Kept = slices.DeleteFunc(slices.Clone(prev.Kept), func(s Span) bool {
		isRead := c.Message(s.From).Calls != nil && !slices.Contains(rolesOf(c, s), User)
		return isRead && f.Span.Has(s.From) && f.Span.Has(s.To-1)
	})
	next.Clips = slices.DeleteFunc(slices.Clone(prev.Clips), func(clip Clip) bool { return !next.Shows(clip.At) })

	// A fold that lay inside this one is part of its steps.
	next.Folds = slices.Clone(prev.Folds)
	var inner []string
	for i, old := range next.Folds {
		if old.Span != f.Span && f.Span.From <= old.Span.From && old.Span.To <= f.Span.To {
			next.Folds[i], inner = Fold{ID: old.ID}, append(inner, old.ID)
		}
	}
	k := newCutter(c, next, l, true)
	carrier := Carrier(k)
	k.next = next.Without(func(n Note) bool {
		return !isDigest(n) && !next.Shows(n.At) || n.Work && len(n.Refs) > 0 && slices.Contains(inner, n.Refs[0])
	})
	for i, n := range k.next.Notes {
		if !next.Shows(n.At) {
			k.next.Notes[i].At = carrier
		}
	}

	gone := k.evicted(prev)
	k.report.Messages = len(gone)
	k.add(Note{Text: k.writeWords(gone, min(max(l.Digest, k.readWords(gone).ruleBytes()/2), l.Digests), 0)})
	if !k.says(f.Summary, f.Span.To-1) {
		k.add(Note{Work: true, Refs: []string{f.ID}, Text: k.writeSummary(f)})
	}
	f.Task, f.Summary = brief(f.Task, 80), brief(f.Summary, 400) // enough for a later record of work
	k.next.Folds = append(k.next.Folds, f)
	return k.next, k.report
}

func (k *cutter) writeSummary(f Fold) string {
	title, text := foldTitle+f.ID+".]\n", f.Task+": "+f.Summary
	if all := note(title, text+"\n"); k.Measure(all) <= k.limits.Digests {
		return all
	}
	return k.fitted(k.limits.Digests, title, func(bytes int) string { return Clip{Keep: bytes}.Apply(text) + "\n" })
}

// says reports whether a call from message i on has text for an argument, as the one that closes a fold has.
func (k *cutter) says(text string, i int) bool {
	for i = max(i, 0); i < k.Len(); i++ {
		for _, call := range k.Message(i).Calls {
			if k.next.Shows(i) && strings.Contains(call.text(), text) {
				return true
			}
		}
	}
	return false
}

// joined sorts spans, and makes one of those that touch.
func joined(spans []Span) (all []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return a.From - b.From })
	for _, s := range spans {
		if last := len(all) - 1; last >= 0 && s.From <= all[last].To {
			all[last].To = max(all[last].To, s.To)
		} else if s.From < s.To {
			all = append(all, s)
		}
	}
	return all
}

// subtasks lists the folds whose outcome shown lacks, latest first.
func (p Plan) subtasks(shown string) (lines []string) {
	if p.Folds != nil {
		shown = strings.Join(strings.Fields(shown), " ")
	}
	for _, f := range slices.Backward(p.Folds) {
		if len(lines) < enough && !strings.Contains(shown, strings.TrimSuffix(f.Summary, "…")) {
			lines = append(lines, f.Task+": "+f.Summary)
		}
	}
	return lines
}
