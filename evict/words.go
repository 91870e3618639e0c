package evict

import (
	"cmp"
	"slices"
	"strings"
)

// rank orders the passages of user messages by their claim to room in a digest.
type rank int

const (
	rule       rank = iota // worded as a standing instruction
	buriedRule             // the same, inside a long message
	hint                   // has a word that rules use
	short                  // a short message
	typed                  // the prose of a long one
	prose                  // prose inside output or a pasted document
	output                 // code, logs and the like
	notWords               // a result sent as a user message; the record of the work covers it
)

// passage is a sentence or a pasted block, with the white space after it.
type passage struct {
	text    string
	rank    rank
	message int
	kept    bool
}

// words is what the user said in some messages, in order.
type words []passage

// readWords splits the user's messages into passages. A message whose prose
// would take over a quarter of the digests' budget counts as a pasted document.
func readWords(c Chat, messages []int, budget int) words {
	var all words
	seen := map[string]bool{}
	add := func(text string, isOutput, afterCommand bool) {
		if text = strings.TrimSpace(text); text == "" || seen[text] {
			return
		}
		seen[text] = true
		passages := split(text, isOutput, afterCommand, budget)
		for _, p := range slices.Backward(passages) {
			p.message = len(seen)
			all = append(all, p)
		}
	}
	// Newest first, so that what was said twice stays in its later place.
	for _, i := range slices.Backward(messages) {
		if c.Role(i) == Tool && len(c.Message(i).Asides) == 0 {
			continue
		}
		m := c.Message(i)
		for _, aside := range slices.Backward(m.Asides) {
			add(aside, false, true)
		}
		if c.Role(i) == User {
			add(m.Text, IsOutput(c, i), followsCommand(c, i))
		}
	}
	slices.Reverse(all)
	return all
}

// render keeps typed passages within typedBytes and pasted ones within
// pastedBytes, by rank and then newest first, and writes them in the order said.
func (w words) render(typedBytes, pastedBytes int) string {
	order := make([]*passage, len(w))
	for i := range w {
		order[len(w)-1-i] = &w[i]
	}
	slices.SortStableFunc(order, func(a, b *passage) int { return cmp.Compare(a.rank, b.rank) })

	// Long messages may be output in disguise, so their rules get a third of the room before the rest has its turn.
	buriedBytes := typedBytes / 3
	var waiting []*passage
	take := func(p *passage, room *int) {
		if p.kept = len(p.text)+3 <= *room; p.kept {
			*room -= len(p.text) + 3
		}
	}
	for _, p := range order {
		switch {
		case p.rank == notWords:
		case p.rank > typed:
			take(p, &pastedBytes)
		case p.rank == typed:
			waiting = append(waiting, p)
		case p.rank == buriedRule && len(p.text) > buriedBytes:
			waiting = append(waiting, p)
		default:
			if take(p, &typedBytes); p.rank == buriedRule {
				buriedBytes -= len(p.text)
			}
		}
	}
	for _, p := range waiting {
		take(p, &typedBytes)
	}
	return w.write()
}

func (w words) write() string {
	var out strings.Builder
	for from, to := 0, 0; from < len(w); from = to {
		var line strings.Builder
		for to = from; to < len(w) && w[to].message == w[from].message; to++ {
			if w[to].kept {
				line.WriteString(w[to].text)
			} else if to == from || w[to-1].kept {
				line.WriteString("… ")
			}
		}
		if text := strings.TrimSpace(line.String()); text != "…" {
			out.WriteString("- " + text + "\n")
		}
	}
	return out.String()
}

// dropped counts what the last render left out: typed passages, or pasted ones.
func (w words) dropped(kind rank) int {
	n := 0
	for _, p := range w {
		if !p.kept && (p.rank > typed) == (kind > typed) {
			n++
		}
	}
	return n
}

func (w words) ruleBytes() int {
	n := 0
	for _, p := range w {
		if p.rank == rule {
			n += len(p.text)
		}
	}
	return n
}
