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

func TestFoldable(t *testing.T) {
	// Brackets mark the fold, and capitals what leaves.
	for _, want := range []string{
		"uat[ATATa]t", "ua[UAUA]u", "ua[uATATa]t", "ua[UAuATa]t", "uat[ATATa]u", "uat[ATauATa]t",
		"uA[TATa]t", "[uATa]t", "uat[]at", "uat[ATT]at", "ua[UAu]a", "ua[utAT]at",
	} {
		from, to := strings.Index(want, "["), strings.Index(want, "]")-1
		letters := strings.NewReplacer("[", "", "]", "").Replace(want)
		got := []byte(strings.ToLower(letters))
		for _, s := range Foldable(roles(string(got)), Plan{}, Span{from, to}) {
			copy(got[s.From:], strings.ToUpper(string(got[s.From:s.To])))
		}
		equal(t, want, string(got), letters)
	}
}

func fold(c Chat, p Plan, f Fold, l Limits) Plan {
	p, _ = Close(c, p, f, Foldable(c, p, f.Span), l)
	return p
}

func TestAFoldLeavesItsSummaryAndTheUsersWords(t *testing.T) {
	l := window(4096)
	c := chatOf(user("Start."), reply("Ready."), user("Never touch vendor/."), use("read", "path", "secret_step.go", logOf(500)),
		reply("Found it."), user("Here is the log:\n```\n"+logOf(200)+"```"), reply("I see."), user("Go on."))
	p := fold(c, Plan{}, Fold{"fold_1", "find the leak", "It is in pool.go.", Span{2, 8}}, l)
	prompt := c.prompt(p)
	equal(t, "what comes before", prompt[:2], []string{"Start.", "Ready."})
	if len(prompt) != 3 || !c.says(p, "find the leak: It is in pool.go.") || !c.says(p, "Never touch vendor/.") || c.says(p, "x[1]") {
		t.Fatalf("%q", prompt)
	}

	for range 12 {
		c.turns = append(c.turns, toolRounds(20, 200)...)
		p, _ = cut(t, c, p, l, false)
		if !c.says(p, "It is in pool.go.") || !c.says(p, "Never touch vendor/.") || c.says(p, "secret_step") {
			t.Fatalf("after a cut: %q", c.prompt(p)[0])
		}
	}
}

func TestASummaryIsSaidOnceAndFits(t *testing.T) {
	l := window(4096)
	c := chatOf(user("Start."), toolRounds(4, 50), use("unfold", "result_summary", "All green.", "closed"))
	p := fold(c, Plan{}, Fold{"fold_1", "test", "All green.", Span{3, 10}}, l)
	equal(t, "notes beside the call that closed it", len(p.Notes), 0)

	c.turns = append(c.turns, toolRounds(20, 200)...)
	if p, _ = cut(t, c, p, l, false); !c.says(p, "test: All green.") {
		t.Errorf("the summary left with its call: %q", c.prompt(p)[0])
	}
	p = fold(c, Plan{}, Fold{"fold_1", "test", logOf(9000), Span{3, 10}}, l)
	if tokens := p.NoteTokens(Digest); tokens == 0 || tokens > l.Digests {
		t.Errorf("a long summary takes %d tokens", tokens)
	}
}

func TestAnOuterFoldTakesTheInnerOnesSummary(t *testing.T) {
	c, l := chatOf(user("Start."), toolRounds(4, 50)), window(4096)
	p := fold(c, Plan{}, Fold{"fold_1", "inner", "Inner done.", Span{5, 7}}, l)
	c.turns = append(c.turns, toolRounds(2, 50)...)
	p = fold(c, p, Fold{"fold_2", "outer", "Outer done.", Span{3, 11}}, l)
	if c.says(p, "Inner done.") || !c.says(p, "Outer done.") || !p.HasFold("fold_1") {
		t.Errorf("%q", c.prompt(p))
	}
}

func TestAnySequenceOfFoldsAndCuts(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			l := []Profile{Adaptive, CacheFirst}[r.IntN(2)].Limits(4096, Pace{}, 0, 0)
			unruly := r.IntN(2) == 0
			c := &script{head: r.IntN(1000), turns: user("Start.")}
			var p Plan
			for id := range 50 {
				c.turns = append(c.turns, randomRound(r, id, l.Window, unruly)...)
				prev := p
				if r.IntN(4) == 0 {
					to := c.Len() - 1 - r.IntN(2)
					p = fold(c, p, Fold{fmt.Sprint("fold_", id), "task", "done", Span{max(0, to-r.IntN(20)), to}}, l)
					checkFolded(t, c, prev, p, !unruly)
				}
				if prev = p; p.Tokens(c, math.MaxInt) > l.Trigger || r.IntN(10) == 0 {
					var err error
					if p, _, err = Cut(c, p, l, r.IntN(2) == 0); errors.As(err, new(*TooLargeError)) || p.Tokens(c, math.MaxInt) >= l.Window {
						t.Fatalf("round %d does not fit: %v", id, err)
					}
					checkFolded(t, c, prev, p, !unruly)
				}
			}
		})
	}
}

func checkFolded(t *testing.T, c *script, prev, p Plan, alternates bool) {
	t.Helper()
	checkMessages(t, c, prev, p, Limits{Window: math.MaxInt}, alternates)
	var listed, shown []int
	for _, s := range p.Runs(c.Len()) {
		for i := s.From; i < s.To; i++ {
			listed = append(listed, i)
		}
	}
	for i := range c.Len() {
		if p.Shows(i) {
			shown = append(shown, i)
		}
	}
	equal(t, "the messages in order", listed, shown)
	if slices.ContainsFunc(p.Notes, func(n Note) bool { return !p.Shows(n.At) || c.Role(n.At) == Assistant }) {
		t.Fatalf("a note has no carrier: %+v", p)
	}
}
