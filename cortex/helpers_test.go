package cortex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sakur4/fabric"
)

// A repo is a folder with a store of its own.
type repo struct {
	*Graph
	t    testing.TB
	root string
}

func newRepo(t testing.TB, files map[string]string) *repo {
	store, err := fabric.Open(t.Context(), ":memory:", fabric.Options{})
	check(t, err)
	t.Cleanup(func() { store.Close() })
	r := &repo{Open(store, "p"), t, t.TempDir()}
	for name, text := range files {
		r.write(name, text)
	}
	return r
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *repo) path(name string) string { return filepath.Join(r.root, name) }

func (r *repo) write(name, text string) {
	check(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	check(r.t, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r *repo) index() Report {
	r.t.Helper()
	report, err := r.Index(r.t.Context(), r.root, Options{})
	check(r.t, err)
	return report
}

func (r *repo) lookup(name string) Found {
	r.t.Helper()
	found, err := r.Lookup(r.t.Context(), name)
	check(r.t, err)
	return found
}

// describe lists every symbol, and every edge but those of imports and mere uses.
func (r *repo) describe() string {
	var b strings.Builder
	check(r.t, r.view(r.t.Context(), func(v *view) error {
		for _, e := range v.catalog() {
			for _, d := range v.file(e.id).symbols(func(ref) bool { return true }) {
				fmt.Fprintf(&b, "%s %s = %s\n", d.def().Kind, d.name(), d.def().Signature)
			}
		}
		return nil
	}))
	edges, err := r.Edges(r.t.Context())
	check(r.t, err)
	for _, e := range edges {
		if e.Via == "calls" || e.Via == "derived_from" {
			fmt.Fprintf(&b, "%s:%d %s %s %s %s", e.From.File, e.Line, e.From.Name, e.Via, e.To.File, e.To.Name)
			if e.Uncertain {
				b.WriteString(" (uncertain)")
			}
			b.WriteByte('\n')
		}
	}
	return b.String()
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
