package ledger

import (
	"iter"
	"slices"
	"strings"

	"sakur4/internal/lazy"
)

// Verdict is what a later reading says of a stretch of an earlier one.
type Verdict int

// The verdicts.
const (
	Unknown Verdict = iota // it does not show that stretch
	Same
	Changed
	Deleted
)

// Comparison lines up two readings of one file. Line numbers, line endings and trailing spaces do not count.
type Comparison struct {
	before, after Reading
	old, new      []line
	// partner has, for each old line that occurs once in each reading, its place in the new one, and else -1.
	partner []int
	// The old lines from first up to last are those whose numbers the new reading has too.
	first, last int
	// undisturbed says that the readings agree on every such line.
	undisturbed bool
}

// Compare compares a reading with a later one.
func Compare(before, after Reading) *Comparison {
	c := &Comparison{before: before, after: after, old: before.lines(), new: after.lines()}
	if len(c.old) > 0 && len(c.new) > 0 {
		from, to := max(c.old[0].number, c.new[0].number), min(c.old[len(c.old)-1].number, c.new[len(c.new)-1].number)
		c.first, c.last = numbered(c.old, from), numbered(c.old, max(from, to+1))
		c.undisturbed = slices.EqualFunc(c.old[c.first:c.last], c.new[numbered(c.new, from):numbered(c.new, max(from, to+1))], sameText)
	}
	type count struct{ old, new, at int }
	counts := make(map[string]count, len(c.old))
	for _, l := range c.old {
		counts[l.text] = count{old: counts[l.text].old + 1}
	}
	for i, l := range c.new {
		if n, shared := counts[l.text]; shared {
			counts[l.text] = count{n.old, n.new + 1, i}
		}
	}
	c.partner = make([]int, len(c.old))
	for i, l := range c.old {
		if n := counts[l.text]; n.old == 1 && n.new == 1 && len(strings.TrimSpace(l.text)) > 3 {
			c.partner[i] = n.at
		} else {
			c.partner[i] = -1
		}
	}
	return c
}

func sameText(a, b line) bool { return a.text == b.text }

// holds reports whether lines has all of part in a row.
func holds(lines, part []line) bool {
	for ; len(lines) >= len(part); lines = lines[1:] {
		if slices.EqualFunc(lines[:len(part)], part, sameText) {
			return true
		}
	}
	return false
}

// numbered returns the index of the first line whose number is at least n.
func numbered(lines []line, n int) int {
	i, _ := slices.BinarySearchFunc(lines, n, func(l line, n int) int { return l.number - n })
	return i
}

// gap is a harness's mark for lines that it left out.
var gap = lazy.MustCompile(`(?i)\d+ (?:lines|tokens|chars|characters|bytes) (?:truncated|omitted|elided)|(?:omitted|truncated) \d+ |<elided_chars>`)

// Check judges the bytes from start up to end of the earlier Body. If they changed, it returns the lines
// that differ as they are now, each with its neighbours, in about size bytes.
func (c *Comparison) Check(start, end, size int) (verdict Verdict, now string) {
	if c.after.Missing {
		return Deleted, ""
	}
	i, _ := slices.BinarySearchFunc(c.old, start, func(l line, at int) int { return l.end - 1 - at })
	j, _ := slices.BinarySearchFunc(c.old, end, func(l line, at int) int { return l.start - at })
	if c.before.Read != c.after.Read && c.undisturbed {
		if c.first <= i && j <= c.last {
			return Same, ""
		}
		return Unknown, ""
	}
	old, fresh, covered := c.around(i, j)
	if old.from > old.to {
		return Unknown, ""
	}
	for old.from < old.to && fresh.from < fresh.to && sameText(c.old[old.from], c.new[fresh.from]) {
		old.from, fresh.from = old.from+1, fresh.from+1
	}
	for old.from < old.to && fresh.from < fresh.to && sameText(c.old[old.to-1], c.new[fresh.to-1]) {
		old.to, fresh.to = old.to-1, fresh.to-1
	}
	was, is := c.old[old.from:old.to], c.new[fresh.from:fresh.to]
	// Lines added at either end of the file belong to the stretch at that end.
	touched := (old.from < j || j == len(c.old)) && (old.to > i || i == 0)
	isGap := func(l line) bool { return len(l.text) < longLine && gap.MatchString(l.text) }
	switch {
	case len(was)+len(is) == 0, !touched, 0 < i && j < len(c.old) && holds(is, c.old[i:j]):
		if covered {
			return Same, ""
		}
		return Unknown, ""
	case slices.ContainsFunc(was, isGap) || slices.ContainsFunc(is, isGap):
		return Unknown, ""
	}
	return Changed, c.quote(was, fresh, size)
}

type span struct{ from, to int }

// around returns the old lines from i up to j, widened to where the readings are known to meet, and the
// new lines in their place. If the new reading lacks an end, it narrows to what is there, or to nothing.
func (c *Comparison) around(i, j int) (old, fresh span, covered bool) {
	covered = true
	top := i - 1
	for top >= 0 && c.partner[top] < 0 {
		top--
	}
	if top < 0 && !c.startsAlike() {
		for top, covered = i, false; top < j && c.partner[top] < 0; {
			top++
		}
		if top >= j {
			return span{1, 0}, fresh, false
		}
	}
	if top >= 0 {
		old.from, fresh.from = top+1, c.partner[top]+1
	}
	bottom := j
	for bottom < len(c.old) && c.partner[bottom] < fresh.from {
		bottom++
	}
	if bottom == len(c.old) && c.endsAlike() {
		return span{old.from, len(c.old)}, span{fresh.from, len(c.new)}, covered
	}
	if bottom == len(c.old) {
		for bottom, covered = j-1, false; bottom >= old.from && c.partner[bottom] < fresh.from; {
			bottom--
		}
		if bottom < old.from {
			return span{1, 0}, fresh, false
		}
	}
	return span{old.from, bottom}, span{fresh.from, c.partner[bottom]}, covered
}

// startsAlike reports whether the readings start at the same place in the text. The same line number is not
// enough, since lines that were added above push others into view.
func (c *Comparison) startsAlike() bool {
	return c.before.From == c.after.From && (c.before.From <= 1 || !c.slid(slices.All(c.partner)))
}

func (c *Comparison) endsAlike() bool {
	atEnd := func(r Reading, lines []line) bool {
		return r.Lines == 0 || len(lines) == 0 || lines[len(lines)-1].number-r.From < r.Lines-trailingBlanks
	}
	return c.before.Read == c.after.Read && (atEnd(c.before, c.old) && atEnd(c.after, c.new) || !c.slid(slices.Backward(c.partner)))
}

// trailingBlanks allows for the empty lines that end a reading and are not counted.
const trailingBlanks = 3

// slid reports whether the first line that has a partner has changed its number.
func (c *Comparison) slid(partners iter.Seq2[int, int]) bool {
	for i, partner := range partners {
		if partner >= 0 {
			return c.old[i].number != c.new[partner].number
		}
	}
	return false
}

func (c *Comparison) quote(was []line, fresh span, size int) string {
	known := make(map[string]bool, len(was))
	for _, l := range was {
		known[l.text] = true
	}
	var differing []span
	for i := fresh.from; i < fresh.to; i++ {
		if !known[c.new[i].text] {
			differing = append(differing, span{i, i + 1})
		}
	}
	if differing == nil { // lines were only removed or moved
		differing = []span{fresh}
	}
	var now strings.Builder
	next := 0
	for _, d := range differing {
		for i := max(d.from-1, next); i < min(d.to+1, len(c.new)) && now.Len() <= size; i, next = i+1, i+1 {
			if now.Len() > 0 && i > next {
				now.WriteString("\n…\n")
			} else if now.Len() > 0 && c.new[i].number != c.new[i-1].number {
				now.WriteByte('\n')
			}
			if text := c.new[i].text; i < d.from { // only there to show the place
				now.WriteString(Clip(text, size/4))
			} else {
				now.WriteString(text)
			}
		}
	}
	return Clip(now.String(), size)
}
