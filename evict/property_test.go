package evict

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomRound returns a round that keeps a chat valid for Mistral's templates, unless it is unruly.
func randomRound(r *rand.Rand, id, window int, unruly bool) []turn {
	bulk := func() string {
		if r.IntN(40) == 0 {
			return logOf(2 * window)
		}
		return logOf(r.IntN(window / 8))
	}
	words := user(fmt.Sprintf("Remark %d. ", id) + strings.Repeat("And so on. ", r.IntN(window/100)))
	switch n := r.IntN(10); {
	case n < 3:
		return append(reply(bulk()), words...)
	case n == 3 && unruly:
		return append(use("bash", "command", "ls", bulk()), words...)
	case n == 4 && unruly:
		return slices.Concat(reply("First this."), use("bash", "command", "ls", bulk()))
	case n == 6: // the assistant goes on after a reply, and the user answers some results later
		calls := use([]string{"read", "edit"}[id%2], "path", "file_0", bulk())
		for range r.IntN(3) {
			calls = append(calls, use("bash", "command", "ls", bulk())...)
		}
		return slices.Concat(reply("First this."), calls, words)
	case n == 5:
		return use("bash", "command", "ls", bulk(), bulk(), bulk())
	default:
		return use([]string{"read", "edit"}[n%2], "path", fmt.Sprint("file_", r.IntN(4)), bulk())
	}
}

func TestAnySequenceOfCuts(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			size := []int{512, 2048, 8192}[r.IntN(3)]
			profile := []Profile{Adaptive, Adaptive, CacheFirst, WindowFirst, Balanced}[r.IntN(5)]
			l := profile.Limits(size, Pace{Reasons: r.IntN(2) == 0}, r.IntN(2)*50, r.IntN(2)*size/2)
			unruly := r.IntN(2) == 0
			c := &script{head: r.IntN(size / 2), turns: user("Start.")}
			if unruly {
				c.turns = slices.Concat(toolRounds(r.IntN(3), 10), reply("Hello."), c.turns)
			}
			var p Plan
			for id := range 60 {
				c.turns = append(c.turns, randomRound(r, id, size, unruly)...)
				sent, shift := *c, r.IntN(3) > 0
				if r.IntN(8) == 0 {
					sent.turns = slices.Concat(c.turns, reply("The answer is"))
				}
				if Due(&sent, p, l, p.Tokens(&sent, size), shift) == "" && r.IntN(10) > 0 {
					continue
				}
				next, report, err := Cut(&sent, p, l, shift)
				if large, ok := errors.AsType[*TooLargeError](err); ok {
					if large.Head+large.Latest < size || size > 512 {
						t.Fatalf("round %d: %v", id, err)
					}
					return
				}
				checkMessages(t, &sent, p, next, l, !unruly)
				checkNotes(t, &sent, p, next, report, l, shift)
				p = next
			}
		})
	}
}

func checkMessages(t *testing.T, c *script, prev, p Plan, l Limits, alternates bool) {
	t.Helper()
	if size := p.Tokens(c, math.MaxInt); size >= l.Window {
		t.Fatalf("%d tokens do not fit", size)
	}
	var users []int
	speaker := Assistant
	for i, m := range c.turns {
		if m.role == User {
			users = append(users, i)
		}
		if m.role == Tool && p.Shows(i) != p.Shows(i-1) {
			t.Fatalf("result %d is parted from its call", i)
		}
		if p.Shows(i) && !prev.Shows(i) {
			t.Fatalf("message %d came back", i)
		}
		if alternates && p.Shows(i) && m.role != Tool && m.Calls == nil {
			if m.role == speaker {
				t.Fatalf("message %d is the %s's second in a row", i, m.role)
			}
			speaker = m.role
		}
	}
	for _, i := range []int{0, users[0], users[len(users)-1], Carrier(c), c.Len() - 1} {
		if !p.Shows(i) {
			t.Fatalf("message %d of %d is gone", i, c.Len())
		}
	}
	if promised := tailStart(c, prev.Clips, prev.Gap.To, l.Tail); p.Gap.To > max(promised, p.Gap.From) {
		whole := p
		whole.Gap.To, whole.Clips, whole.Notes = promised, prev.Clips, nil
		whole.Kept = slices.Concat(p.Kept, openReply(c, promised))
		if whole.Tokens(c, math.MaxInt)+l.Digests <= l.Ceiling {
			t.Fatalf("the tail starts at %d, though there is room from %d", p.Gap.To, promised)
		}
	}
}

func checkNotes(t *testing.T, c *script, prev, p Plan, report Report, l Limits, shift bool) {
	t.Helper()
	if tokens := p.NoteTokens(Digest); tokens > l.Digests {
		t.Fatalf("digests take %d tokens of %d", tokens, l.Digests)
	}
	for _, n := range p.Notes {
		if !p.Shows(n.At) || c.Role(n.At) == Assistant || !shift && n.At != p.Gap.From-1 {
			t.Fatalf("a note is on message %d", n.At)
		}
	}
	if report.Merged {
		return
	}
	for i, n := range prev.Notes {
		equal(t, "an earlier digest", p.Notes[i].Text, n.Text)
	}
	if !shift || report.Clipped > 0 {
		return
	}
	for _, n := range p.Notes[len(prev.Notes):] {
		equal(t, "the new digest's place", n.At, Carrier(c))
	}
	p.Notes = p.Notes[:len(prev.Notes)]
	before := pieces(c, prev)
	for _, piece := range pieces(c, p) {
		at := slices.Index(before, piece)
		if at < 0 {
			t.Fatalf("a shift added or moved %.60q", piece)
		}
		before = before[at+1:]
	}
}

// pieces lists the messages and notes of a prompt in order.
func pieces(c *script, p Plan) (all []string) {
	for _, text := range c.prompt(p) {
		all = append(all, strings.Split(text, Seam)...)
	}
	return all
}
