package evict

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOneTurnOfManyRounds(t *testing.T) {
	for size, head := range map[int]int{512: 100, 2048: 500, 8192: 4000, 32768: 4000} {
		for _, shift := range []bool{false, true} {
			c := chatOf(user("Fix the build."), toolRounds(200, size/40))
			c.head = head
			p, reports := c.play(t, window(size), shift)
			if n := len(reports); n < 4 || n > 60 || !c.says(p, "Fix the build.") || p.Gap.From != 1 || len(p.Clips) > 0 {
				t.Errorf("window %d, shift %v: %d cuts ended in %+v", size, shift, n, p)
			}
		}
	}
}

func TestUnusualChats(t *testing.T) {
	remarks := times(300, func(i int) []turn { return user(fmt.Sprintf("Remark %d of many, with more to come.", i)) })
	for name, c := range map[string]struct {
		*script
		stays []int
	}{
		"a greeting":         {chatOf(reply("Hello."), user("Go."), toolRounds(30, 200)), []int{0, 1}},
		"work before a user": {chatOf(toolRounds(3, 200), user("Go."), toolRounds(30, 200), user("On.")), []int{0, 1, 6}},
		"no user":            {chatOf(toolRounds(30, 200)), []int{0, 1}},
		"only users":         {chatOf(remarks), []int{0}},
		"a prefill":          {chatOf(user("Go."), toolRounds(30, 200), toolRounds(1, 900), reply("So")), []int{61, 62}},
	} {
		p, report := cut(t, c.script, Plan{}, window(2048), true)
		for _, i := range append(c.stays, c.Len()-1) {
			equal(t, fmt.Sprint(name, ": shows ", i), p.Shows(i), true)
		}
		equal(t, name+": evicted", report.Messages, c.Len()-len(c.prompt(p)))
		equal(t, name+": has a digest", c.says(p, closing), true)
	}
}

func TestGiantResultsKeepTheirEnds(t *testing.T) {
	giant := "START" + strings.Repeat("日本語\n", 20000) + "END"
	for name, round := range map[string][]turn{
		"one":          use("bash", "command", "cat", giant),
		"parallel":     use("bash", "command", "cat", giant, giant, giant, giant),
		"sent as user": append(reply("```bash\ncat\n```"), user("<output>\n"+giant)...),
	} {
		c, l := chatOf(user("Go."), round), window(8192)
		p, report := cut(t, c, Plan{}, l, false)
		equal(t, name+": clipped", report.Clipped, len(round)-1)
		for _, text := range c.prompt(p)[2:] {
			if !strings.Contains(text, "START日本語") || !strings.HasSuffix(text, "語\nEND") || !strings.Contains(text, "[sakur4 left out") || strings.ToValidUTF8(text, "") != text {
				t.Errorf("%s: clipped to %q", name, text)
			}
		}
		if size := p.Tokens(c, l.Window); size < l.Window/3 || size > l.Window*2/3 {
			t.Errorf("%s: clipped to %d tokens, want about half the window", name, size)
		}
	}
}

func TestWhatCannotFitIsRefused(t *testing.T) {
	for want, c := range map[TooLargeError]*script{
		{Head: 3000}:            {head: 3000},
		{Head: 3005}:            {head: 3000, turns: user("Go.")},
		{Head: 3004}:            chatOf(user(logOf(3000))),
		{Head: 5, Latest: 3009}: chatOf(user("Go."), toolRounds(9, 100), reply("```"), user(logOf(3000))),
	} {
		want.Window = 2048
		_, _, err := Cut(c, Plan{}, window(2048), false)
		got, _ := errors.AsType[*TooLargeError](err)
		equal(t, "error", got, &want)
	}
}

func TestPrefixStaysUnlessTheUserNeedsItsRoom(t *testing.T) {
	l := CacheFirst.Limits(8192, Pace{}, 0, 0)
	c := chatOf(user("Go."), toolRounds(40, 200))
	p, _ := cut(t, c, Plan{}, l, false)
	equal(t, "the head's end", p.Gap.From, 19)
	p, _ = cut(t, chatOf(c.turns, reply("Done."), user(logOf(7000))), p, l, false)
	equal(t, "the head's end", p.Gap.From, 1)
}

func TestLatestReadOfAnEditedFileStays(t *testing.T) {
	read := func(path, text string) []turn { return use("read", "path", path, text+logOf(600)) }
	c := chatOf(user("Go."), toolRounds(20, 500), read("a.go", "stale"), read("b.go", "unedited"), use("edit", "path", "a.go", "ok"),
		read("a.go", "fresh"), toolRounds(30, 500))
	l := Adaptive.Limits(32768, Pace{}, 0, 8000)
	p, _ := cut(t, c, Plan{}, l, false)
	equal(t, "kept", p.Kept, []Span{{47, 49}})
	if kept := spanTokens(c, nil, p.Spans(c)[1:]); kept > l.Keep || kept < l.Keep-600 {
		t.Errorf("kept %d tokens, want about %d", kept, l.Keep)
	}
	l.NoReads = true
	p, _ = cut(t, c, Plan{}, l, false)
	equal(t, "kept without reads", p.Kept, nil)
}

func TestSuits(t *testing.T) {
	l, base := window(8192), chatOf(user("Go."), toolRounds(40, 200)).turns
	p, _ := cut(t, chatOf(base), Plan{}, l, false)
	equal(t, "a continuation", p.Suits(chatOf(base, toolRounds(1, 50)), l), true)
	equal(t, "a short tail", p.Suits(chatOf(base[:p.Gap.To+2]), l), false)
	equal(t, "a hidden ask", p.Suits(chatOf(base[:5], reply("Done."), user("More."), base[7:]), l), false)
}

func TestLargestFits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		tokens, fixed, perToken, step := r.IntN(3000)-10, r.IntN(30), 1+r.IntN(12), 1+r.IntN(300)
		size := func(bytes int) int { return fixed + bytes/step*step/perToken }
		got := largest(tokens, 0, size)
		if got != 0 && size(got) > tokens || tokens > 1000 && size(got) < tokens*2/3 {
			t.Fatalf("%d bytes take %d tokens of %d", got, size(got), tokens)
		}
	}
}

func longChat(rounds int) *script {
	return chatOf(user("Go."), times(rounds/2, func(i int) []turn {
		return slices.Concat(use("edit", "path", fmt.Sprint("file_", i), fmt.Sprint("saved_", i)), reply("Saved."), user(fmt.Sprint("Now look at part ", i)))
	}))
}

func TestWorkIsLinearInTheHistory(t *testing.T) {
	for _, head := range []int{0, 100_000} { // the large head squeezes the tail
		c := longChat(10_000)
		c.head = head
		cut(t, c, Plan{}, window(131072), true)
		if each := c.looks / c.Len(); each > 100 {
			t.Errorf("head %d: looked at each message %d times", head, each)
		}
	}
}

func BenchmarkCut(b *testing.B) {
	pasted := func(line string) *script {
		return chatOf(user("Go."), reply("Yes."), user(strings.Repeat(line, 2<<20/len(line))), toolRounds(20, 500), user("On."))
	}
	for name, c := range map[string]*script{
		"1000 rounds": longChat(1000), "10000 rounds": longChat(10_000),
		"2MB of prose": pasted("It was a dark night, and the rain fell. "), "2MB of log": pasted("x[1]=0;\n"), "2MB of blank lines": pasted(strings.Repeat("\n", 1<<19) + "."),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := Cut(c, Plan{}, window(32768), false); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestTheReplyBeforeAnOldAskIsShortenedUnlessItShifts(t *testing.T) {
	c := chatOf(user("Go."), reply("START"+strings.Repeat(" and so on", 300)+" END"), user("Do that."), toolRounds(40, 200))
	for shift, whole := range map[bool]bool{false: false, true: true} {
		p, report := cut(t, c, Plan{}, window(8192), shift)
		equal(t, "kept whole", c.says(p, c.Message(1).Text), whole)
		equal(t, "its ends and the ask stay", c.says(p, "START") && c.says(p, " END") && c.says(p, "Do that."), true)
		equal(t, "results clipped", report.Clipped, 0)
	}
}
