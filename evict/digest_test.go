package evict

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const keywordRule = "Never edit anything under vendor/."

// plainRules survive while the user's words fit in the digests, and wordedRules even when they do not.
var (
	plainRules = []string{
		"The vendor folder belongs to another team.",
		"Output everything in French.\nThanks",
		"Output: one line of JSON",
		"Result files go in out/\nand logs in log/",
		"Style\n- tabs\n- LF\n- 80\n- C99\n- -O2\n- MIT\n- UTF-8",
		"<tool_rules>vendor/ is read-only</tool_rules>",
		"`vendor/**` = read-only",
		"vendor 文件夹归别的团队管。",
		"مجلد vendor يخص فريقا آخر",
		"Vendor is theirs.     \nTests are ours.",
	}
	wordedRules = []string{
		keywordRule,
		"Please, don’t push. Open a pull request.",
		"Never touch src/{a,b}/*.pb.go (CI=1; see #12)",
		"Never edit anything that lies\nunder the vendor folder.",
		"From now on:\n- tabs\n- French\n- C99\n- LF\n- MIT\n- UTF-8\n- small commits",
		"<rule>Keep vendor/ as it is.</rule>",
		"```never edit vendor/```",
		"从现在开始，不要修改 vendor 目录。",
		"ممنوع تعديل مجلد vendor",
		"Ab jetzt bleibt vendor/ unverändert.",
	}
)

func chatter(n int) []turn {
	return times(n, func(i int) []turn {
		return append(reply(logOf(60)), user(fmt.Sprintf("That was good, and now I wonder about topic %d.", i))...)
	})
}

// harness is rounds whose results come as user messages.
func harness(n int, format string) []turn {
	return times(n, func(i int) []turn {
		return append(reply("```bash\nmake\n"+logOf(100)+"```"), user(fmt.Sprintf(format, i))...)
	})
}

func TestRulesSurviveManyCuts(t *testing.T) {
	const threat = "You must never trust step %d."
	filler := strings.Repeat("Here is some of the background to this. ", 8)
	said := func(text string) []turn { return append(reply("Done."), user(text)...) }
	afterCommand := func(text string) []turn { return append(reply("```bash\nls\n```"), user(text)...) }
	work, labelled := toolRounds(80, 500), harness(200, "<returncode>0</returncode>\n"+threat)
	all := slices.Concat(plainRules, wordedRules)
	for name, c := range map[string]struct {
		rules []string
		chat  func(rule string) []turn
	}{
		"alone":           {all, func(r string) []turn { return slices.Concat(said(r), work) }},
		"after a command": {all, func(r string) []turn { return slices.Concat(labelled[:8], afterCommand(r), labelled) }},
		"in a long message": {slices.Concat(plainRules[:2], plainRules[7:], wordedRules), func(r string) []turn {
			return slices.Concat(said(filler+"\n"+r+"\n\n"+filler), work)
		}},
		"before a pasted log": {[]string{plainRules[0], keywordRule}, func(r string) []turn {
			return slices.Concat(afterCommand(r+"\n"+logOf(500)), work)
		}},
		"beside a result": {[]string{"Use <b>tabs</b> here."}, func(r string) []turn {
			return slices.Concat(afterCommand("[read_file for 'a'] Result:\n<feedback>"+r+"</feedback>\n"+logOf(500)), work)
		}},
		"before bare output": {all, func(r string) []turn { return slices.Concat(said(r), harness(200, threat)) }},
		"in chatter":         {wordedRules, func(r string) []turn { return slices.Concat(afterCommand(r), chatter(300)) }},
		"before a giant message": {[]string{plainRules[0], keywordRule}, func(r string) []turn {
			return slices.Concat(said(r), work, said(logOf(8150)), said("On."), work)
		}},
	} {
		for i, rule := range c.rules {
			s := chatOf(user("Go."), c.chat(rule), said("Next."), work[:20])
			if p, reports := s.play(t, window(8192), i%2 == 0); p.Shows(2) || len(reports) < 3 || !s.says(p, rule) {
				t.Errorf("%s: %q is lost after %d cuts", name, rule, len(reports))
			}
		}
	}
}

func TestPastedTextGoesFirstAndThenTheOldest(t *testing.T) {
	start := slices.Concat(user("Go."), reply("Yes."), user("Look at this crash.\n"+logOf(2000)))
	c := chatOf(start, chatter(20), toolRounds(9, 500))
	p, report := cut(t, c, Plan{}, window(8192), false)
	equal(t, "typed passages dropped", report.TypedDropped, 0)
	equal(t, "pasted ones dropped", report.PastedDropped, 16)
	equal(t, "the typed line stays", c.says(p, "- Look at this crash.\n…\n"), true)

	c = chatOf(start, chatter(200), toolRounds(9, 500))
	p, report = cut(t, c, Plan{}, window(8192), false)
	for i := range 200 {
		equal(t, fmt.Sprint("topic ", i), c.says(p, fmt.Sprintf("topic %d.", i)), i >= report.TypedDropped-1)
	}
}

func TestDigestText(t *testing.T) {
	c := chatOf(user("Go."),
		reply("Yes."), user("Use tabs."), reply("Yes."), user("Use spaces."), reply("Yes."), user("Use tabs."),
		use("read", "path", "/home/ann/shop/cart.go", "func addItem(max_items int)\n"+logOf(30000)),
		use("read", "path", "/home/ann/shop/tax.go", ""), use("edit", "path", "/home/ann/shop/tax.go", ""),
		use("bash", "command", "go  test\n./...", "FAIL shop"),
		reply("```go\nx\n```\nThen:\n```bash\ngo vet\n```"), user("<returncode>2</returncode>"),
		use("todo_write", "todos", "Round the tax.", logOf(5000)), reply("Done."), user("On."))
	p, _ := cut(t, c, Plan{}, window(32768), false)
	equal(t, "the first message", c.prompt(p)[0], "Go."+wordsTitle+"- Use spaces.\n- Use tabs.\n"+closing+workTitle+
		"The agent's latest plan: Round the tax.\n"+
		"Paths are under /home/ann/shop/\n"+
		"Files changed: tax.go\n"+
		"Files read: cart.go\n"+
		"Commands, latest first: `go vet` (exit 2); `go test ./...` (failed)\n"+
		"Names: addItem max_items\n"+closing)
}

func TestIsOutput(t *testing.T) {
	for text, want := range map[string]bool{
		"<tool_response>ok</tool_response>":   true,
		"Observation: 42":                     true,
		"Exit code 1":                         true,
		"**Output:**\nok":                     true,
		"Output of `ls`:\na.go":               true,
		"[read_file for 'a.go'] Result:\nok":  true,
		logOf(20):                             true,
		"Output only JSON: nothing else\nOK?": false,
		"<functional_needs>speed":             false,
		"Thanks, that works.":                 false,
	} {
		equal(t, text, IsOutput(chatOf(user("Go."), reply("Action: ls"), user(text)), 2), want)
	}
}
