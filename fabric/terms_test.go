package fabric

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"What did she say about the running dogs?": "say run dog",
		"bought, buys":                      "buy",
		"parseHTTPHeader":                   "pars http header parsehttphead",
		"parse_http_header":                 "pars http header parsehttphead",
		"URLs":                              "url",
		"src/_pytest/main.py:514":           "src pytest main py 514",
		"Café CAFE cafe\u0301 ｃａｆｅ":         "cafe",
		"Ёжик":                              "ежик",
		"数据库":                               "数 数据 据 据库 库",
		"カメラ":                               "カメ メラ",
		`" OR NEAR(x*) -- '; DROP` + "\xff": "near x drop",
		"the of and":                        "",
	} {
		equal(t, text, strings.Join(Terms(text), " "), want)
	}
}

func TestAskedPeriod(t *testing.T) {
	now := time.Date(2026, time.March, 20, 12, 0, 0, 0, time.UTC)
	on := func(date string) day { return dayOf(must(time.Parse(time.DateOnly, date))(t).Date()) }
	for text, want := range map[string][2]string{
		"on 8 May, 2023":    {"2023-05-08", "2023-05-08"},
		"on May 8th, 2023?": {"2023-05-08", "2023-05-08"},
		"since 2023-05-08":  {"2023-05-08", "2023-05-08"},
		"Feb 2024":          {"2024-02-01", "2024-02-29"},
		"in June":           {"2025-06-01", "2025-06-30"},
		"on March 3":        {"2026-03-03", "2026-03-03"},
		"Yesterday's bug":   {"2026-03-19", "2026-03-19"},
		"3 days ago":        {"2026-03-17", "2026-03-17"},
		"last week":         {"2026-03-06", "2026-03-19"},
	} {
		equal(t, text, askedPeriod(text, now), period{on(want[0]), on(want[1])})
	}
	equal(t, "verbs", askedPeriod("we may march to port 2023", now), period{})
}

func TestPassagesOfJSON(t *testing.T) {
	e := Episode{Role: "tool", Parts: []Part{
		{Kind: PartCall, Name: "edit", Text: `{"path":"a.go","new":"x\nfunc y","n":2}`},
		{Kind: PartReasoning, Text: "private"},
		{Text: `{"output":"one\ntwo"}`},
		{Text: `{"plain": true}`},
	}}
	equal(t, "passages", e.passages(), []string{"edit path=a.go new=x\nfunc y n=2", "output=one\ntwo", `{"plain": true}`})
}

func FuzzPassages(f *testing.F) {
	for _, piece := range []string{"a line\n", "A sentence. ", "字", "x", "\n\n ", "\xff\x80", "aB_1999 12 3"} {
		f.Add(strings.Repeat(piece, 700))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e := Episode{ID: 1, Parts: []Part{{Text: text}}}
		rest := text
		for _, passage := range e.passages() {
			skipped, after, found := strings.Cut(rest, passage)
			if !found || strings.TrimSpace(skipped) != "" || len(passage) > longestLine || utf8.ValidString(text) && !utf8.ValidString(passage) {
				t.Fatalf("bad passage %q", passage)
			}
			rest = after
		}
		equal(t, "left over", strings.TrimSpace(rest), "")
		newBatch(plain{}, 1).add(e, "")
		askedPeriod(text, time.Now())
	})
}

func TestStemsAreSnowballs(t *testing.T) {
	for _, start := range []string{"y", "generat", "hopefulnes", "relationa", "agree", "sk", "naïvet"} {
		for _, last := range "abcdefghijklmnopqrstuvwxyz0é" {
			env := snowballstem.NewEnv(start + string(last))
			english.Stem(env)
			equal(t, start+string(last), stem(start+string(last)), env.Current())
		}
	}
}

func TestDeepJSONStaysAsItIs(t *testing.T) {
	text := `{"a":` + strings.Repeat("[", 20<<20)
	equal(t, "unchanged", Readable(text) == text, true)
}
