package fabric

import (
	"context"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// must returns a function, so that it can take a call's results and then the test: must(f())(t).
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func openAt(t testing.TB, path string, o Options) *Store {
	t.Helper()
	o.Create = true
	s := must(Open(context.Background(), path, o))(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

func newStore(t testing.TB) *Store { return openAt(t, inMemory, Options{}) }

// script makes a chat from lines such as "user: hi". As in the proxy, a tool result's node is its position
// and its content is its version.
func script(scope Scope, lines ...string) []Episode {
	path := make([]Episode, len(lines))
	node := Sum(scope.Tenant[:], []byte(scope.Project))
	for i, line := range lines {
		role, text, _ := strings.Cut(line, ": ")
		if role == "tool" {
			line = role
		}
		node = Sum(node[:], []byte(line))
		path[i] = Episode{Node: node, Version: Sum([]byte(text)), Depth: i, Role: role, Parts: []Part{{Text: text}}}
		path[i].Root = path[0].Node
	}
	return path
}

// say records a chat and returns what its next request would reach by default.
func say(t testing.TB, s *Store, scope Scope, lines ...string) *Reach {
	t.Helper()
	path := script(scope, lines...)
	return &Reach{Tenant: scope.Tenant, Root: path[0].Root, Path: must(s.Record(t.Context(), scope, 0, path))(t)}
}

// find returns the texts of a query's hits.
func find(t testing.TB, s *Store, q Query) (texts []string) {
	t.Helper()
	for _, hit := range must(s.Search(t.Context(), q))(t).Hits {
		texts = append(texts, hit.Text)
	}
	return texts
}
