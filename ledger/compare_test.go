package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// source makes a file in which every fourth line is the same, as closing braces are.
func source(lines int) (file []string) {
	for i := range lines {
		if file = append(file, fmt.Sprintf("setting_%d = %d", i+1, i+1)); i%4 == 3 {
			file[i] = "}"
		}
	}
	return file
}

// listing shows a file as Claude Code does.
func listing(file []string, from, lines int) Reading {
	var body strings.Builder
	for i := from; i <= len(file) && (lines == 0 || i < from+lines); i++ {
		fmt.Fprintf(&body, "%6d→%s\n", i, file[i-1])
	}
	return Reading{Read: Read{"f", from, lines}, Body: body.String() + "\n<system-reminder>Take care.</system-reminder>"}
}

func whole(text string) Reading { return Reading{Read: WholeFile("f"), Body: text} }

// checkLines judges the lines of before with these numbers.
func checkLines(before, after Reading, first, last int) (Verdict, string) {
	lines := before.lines()
	return Compare(before, after).Check(lines[numbered(lines, first)].start, lines[numbered(lines, last)].end, 800)
}

func TestCheck(t *testing.T) {
	file := source(100)
	edited := slices.Clone(file)
	edited[49] = "setting_50 = off"
	shifted := slices.Insert(slices.Clone(file), 0, "// a new header")
	const around50 = "setting_49 = 49\nsetting_50 = off\nsetting_51 = 51"
	for name, c := range map[string]struct {
		before, after Reading
		first, last   int
		want          Verdict
		now           string
	}{
		"edited":           {listing(file, 1, 0), listing(edited, 1, 0), 45, 55, Changed, around50},
		"edited elsewhere": {listing(file, 1, 0), listing(edited, 1, 0), 10, 20, Same, ""},
		"only renumbered":  {listing(file, 1, 0), listing(shifted, 1, 0), 45, 55, Same, ""},
		"added on top":     {listing(file, 1, 0), listing(shifted, 1, 0), 1, 10, Changed, "// a new header\nsetting_1 = 1"},
		"removed":          {listing(file, 1, 0), listing(slices.Delete(slices.Clone(file), 49, 50), 1, 0), 45, 55, Changed, "setting_49 = 49\nsetting_51 = 51"},
		"part, then all":   {listing(file, 40, 20), listing(edited, 1, 0), 40, 59, Changed, around50},
		"all, then part":   {listing(file, 1, 0), listing(edited, 40, 20), 1, 100, Changed, around50},
		"part, unchanged":  {listing(file, 1, 0), listing(file, 40, 20), 1, 100, Unknown, ""},
		"slid out of view": {listing(file, 41, 19), listing(shifted, 41, 19), 41, 59, Unknown, ""},
		"a part's last":    {listing(file, 41, 10), listing(edited, 41, 10), 45, 50, Changed, "setting_49 = 49\nsetting_50 = off"},
		"another part":     {listing(file, 1, 30), listing(edited, 40, 20), 1, 30, Unknown, ""},
		"by another tool":  {listing(file, 1, 0), whole(strings.Join(file, "\r\n")), 1, 100, Same, ""},
		"appended":         {whole("a = 1\n"), whole("a = 1\nb = 2\n"), 1, 1, Changed, "a = 1\nb = 2"},
		"a longer value":   {whole("port=80"), whole("port=8080"), 1, 1, Changed, "port=8080"},
		"emptied":          {whole("port=80"), whole(""), 1, 1, Changed, ""},
		"ids in a table":   {whole("id\tv\n1\ta\n2\tb"), whole("id\tv\n2\ta\n3\tb"), 1, 3, Changed, "id\tv\n2\ta\n3\tb"},
		"cut by a harness": {whole("first\nsecond\nthird"), whole("first\n[... 1 lines truncated ...]\nthird"), 1, 3, Unknown, ""},
		"with a notice":    {whole("one\ntwo\nthree"), whole("one\ntwo\nthree\n\n... (6 more lines not shown. Use offset=4)"), 1, 3, Same, ""},
		"gone":             {whole("port=80"), Reading{Missing: true}, 1, 1, Deleted, ""},
	} {
		if got, now := checkLines(c.before, c.after, c.first, c.last); got != c.want || now != c.now {
			t.Errorf("%s: got %v %q, want %v %q", name, got, now, c.want, c.now)
		}
	}
}

func TestCheckFindsAChangeInOneLongLine(t *testing.T) {
	text := strings.Join(source(500), ",")
	_, now := Compare(whole(text), whole(strings.Replace(text, "= 301", "= off", 1))).Check(0, len(text), 800)
	if want := "},setting_301 = off,setting_302 = 302,"; now != want {
		t.Errorf("got %q, want %q", now, want)
	}
}

func TestStretchIsStaleOnlyIfItsOwnLinesChanged(t *testing.T) {
	dice := rand.New(rand.NewPCG(7, 0))
	for range 500 {
		file := source(120)
		later, edits := slices.Clone(file), map[int]bool{}
		for range dice.IntN(40) {
			i := dice.IntN(len(file))
			later[i], edits[i+1] = fmt.Sprint("edited ", i), true
		}
		later = slices.Insert(later, 0, slices.Repeat([]string{"// header"}, dice.IntN(3))...)
		first := 2 + dice.IntN(100)
		want := Same
		for n := first; n <= first+10; n++ {
			if edits[n] {
				want = Changed
			}
		}
		if got, now := checkLines(listing(file, 1, 0), listing(later, 1, 0), first, first+10); got != want {
			t.Fatalf("lines from %d with edits %v: got %v %q, want %v", first, edits, got, now, want)
		}
		// However a file is read in parts, it is not stale while it stays the same.
		a, b := listing(file, first, 1+dice.IntN(60)), listing(file, 1+dice.IntN(119), dice.IntN(60))
		if got, now := Compare(a, b).Check(0, len(a.Body), 800); got == Changed {
			t.Fatalf("%v, then %v: changed to %q", a.Read, b.Read, now)
		}
	}
}
