package evict

import (
	"slices"
	"strings"
)

// rank orders the passages of user messages by their claim to room in a digest.
type rank int

const (
	rule       rank = iota // worded as a standing instruction
	buriedRule             // the same, inside a long message
	loopRule               // the same, where a program may be the one speaking
	hint                   // has a word that rules use
	short                  // a short message
	typed                  // the prose of a long one
	loop                   // prose where a program may be the one speaking
	prose                  // prose inside output or a pasted document
	output                 // code, logs and the like
	notWords               // a result sent as a user message; the record of the work covers it
)

func (r rank) isRule() bool   { return r < hint }
func (r rank) isPasted() bool { return r >= prose }

// passage is a sentence or a pasted block, with the white space after it.
type passage struct {
	text    string
	rank    rank
	message int
	kept    bool
}

// words is what the user said in some messages, in order.
type words []passage

// readWords splits the user's messages, and the system messages among them, into passages.
func (k *cutter) readWords(messages []int) words {
	var all words
	c := whole(k.Chat) // a fold hides the agent's steps, and never what the user said
	seen := map[string]bool{}
	add := func(text string, passages func() []passage) {
		if text = strings.TrimSpace(text); text == "" || seen[text] {
			return
		}
		seen[text] = true
		for _, p := range slices.Backward(passages()) {
			p.message = len(seen)
			all = append(all, p)
		}
	}
	// Newest first, so that what was said twice stays in its later place.
	for _, i := range slices.Backward(messages) {
		m := c.Message(i)
		for _, aside := range slices.Backward(m.Asides) {
			add(aside, func() []passage { return doubted(split(aside, k.limits.Digests), loop) })
		}
		if c.Role(i) == User {
			add(m.Text, func() []passage {
				if k.said[i] == nil {
					k.said[i] = passagesOf(c, i, k.limits.Digests)
				}
				return k.said[i]
			})
		}
	}
	slices.Reverse(all)
	return all
}

// render keeps typed passages within typedBytes and pasted ones within
// pastedBytes, by rank and then newest first, and writes them in the order said.
func (w words) render(typedBytes, pastedBytes int) string {
	var queues [notWords + 1][]*passage
	for i := range slices.Backward(w) {
		queues[w[i].rank] = append(queues[w[i].rank], &w[i])
	}
	// These rules may be output in disguise, so past a third of the room they wait with the text around them.
	share := typedBytes / 3
	for _, r := range [][2]rank{{buriedRule, typed}, {loopRule, loop}} {
		var now, later []*passage
		for _, p := range queues[r[0]] {
			if len(p.text) <= share {
				now, share = append(now, p), share-len(p.text)
			} else {
				later = append(later, p)
			}
		}
		queues[r[0]], queues[r[1]] = now, append(later, queues[r[1]]...)
	}
	for r, queue := range queues[:notWords] {
		room := &typedBytes
		if rank(r).isPasted() {
			room = &pastedBytes
		}
		for _, p := range queue {
			if p.kept = len(p.text)+3 <= *room; p.kept {
				*room -= len(p.text) + 3
			}
		}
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
		if !p.kept && p.rank.isPasted() == kind.isPasted() {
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
