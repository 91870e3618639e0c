package syntax

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sitter "github.com/tree-sitter/go-tree-sitter"
	"golang.org/x/tools/txtar"
)

func TestEveryQueryCompiles(t *testing.T) {
	for i := range languages {
		if _, err := languages[i].Read("", ""); err != nil {
			t.Errorf("%s: %v", languages[i].Name, err)
		}
	}
}

// The scanner declares tree-sitter's types itself, so it is held to the library's own binding.
func TestTheScannerAgreesWithTheBinding(t *testing.T) {
	text, err := os.ReadFile("extract.go")
	if err != nil {
		t.Fatal(err)
	}
	const source = `((call_expression function: (identifier) @_f arguments: (_) @object) @call (#any-of? @_f "len" "append"))`
	var got, want []string
	q, err := newQuery(For("a.go").grammar(), source)
	if err == nil {
		err = q.matches(string(text), func(m *match) { got = append(got, fmt.Sprint(m.spans[object].start, m.spans[object].end)) })
	}
	language, parser := sitter.NewLanguage(For("a.go").grammar()), sitter.NewParser()
	if err := errors.Join(err, parser.SetLanguage(language)); err != nil {
		t.Fatal(err)
	}
	theirs, _ := sitter.NewQuery(language, source)
	matches := sitter.NewQueryCursor().Matches(theirs, parser.Parse(text, nil).RootNode(), text)
	for m := matches.Next(); m != nil; m = matches.Next() {
		want = append(want, fmt.Sprint(m.Captures[2].Node.ByteRange()))
	}
	if len(want) < 10 || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyRowsOfLiteralsAreBlanked(t *testing.T) {
	for row, blanked := range map[string]bool{
		"\t0x1f, -2, 3.5,": true, `{1, "a}"}, [2], // why`: true, `"a": "b",`: true,
		"1, two,": false, "1},": false, "{1,": false, "1, 2": false, `",`: false, "1, // */": false, `""", 1,`: false, "\"`\",": false,
	} {
		text := "first,\n" + row + "\nlast\n"
		if got := withoutTables(text); len(got) != len(text) || (got != text) != blanked {
			t.Errorf("%q became %q", row, got)
		}
	}
}

func TestSlowTextIsGivenUp(t *testing.T) {
	// Each level keeps a query's states open, so matching is quadratic.
	if _, err := For("a.js").Read("a.js", "a"+strings.Repeat(".b()", 50_000)); !errors.Is(err, ErrTooSlow) {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("../testdata/*.txtar")
	for _, path := range paths {
		archive, _ := txtar.ParseFile(path)
		for _, file := range archive.Files {
			f.Add(file.Name, string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if For(name) == nil {
			return
		}
		read, _ := For(name).Read(name, text)
		for i, d := range read.Defs {
			if d.Parent >= i || d.Start > d.End || d.End > len(text) || d.Line < 1 {
				t.Errorf("%+v", d)
			}
			Comment(text, &d)
		}
	})
}
