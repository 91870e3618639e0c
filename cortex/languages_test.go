package cortex

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var (
	update = flag.Bool("update", false, "rewrite the last file of each archive in testdata")
	seeds  = flag.Int("seeds", 2, "how many histories of edits to try on each archive")
)

// samples returns each archive's files, by the archive's path.
func samples(t testing.TB) map[string]*txtar.Archive {
	paths, _ := filepath.Glob("testdata/*.txtar")
	archives := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		check(t, err)
		archives[path] = archive
	}
	return archives
}

// Each archive is a small repository, and ends with the symbols and calls that are in it.
func TestLanguages(t *testing.T) {
	saved := map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"CR":           func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM and CRLF": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	}
	for path, archive := range samples(t) {
		for how, save := range saved {
			t.Run(filepath.Base(path)+"/"+how, func(t *testing.T) {
				r, want := newRepo(t, nil), &archive.Files[len(archive.Files)-1]
				for _, f := range archive.Files[:len(archive.Files)-1] {
					r.write(f.Name, save(string(f.Data)))
				}
				r.index()
				if got := r.describe(); *update {
					want.Data = []byte(got)
					check(t, os.WriteFile(path, txtar.Format(archive), 0o600))
				} else if got != string(want.Data) {
					t.Errorf("got:\n%s\nwant:\n%s", got, want.Data)
				}
			})
		}
	}
}
