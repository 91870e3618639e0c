package cortex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func sample(t *testing.T, language string) *repo {
	r, archive := newRepo(t, nil), samples(t)["testdata/"+language+".txtar"]
	for _, f := range archive.Files[:len(archive.Files)-1] {
		r.write(f.Name, string(f.Data))
	}
	r.index()
	return r
}

func TestLookup(t *testing.T) {
	r := sample(t, "go")
	for _, name := range []string{"http::server::Server::Serve", "Server::Serve", "Serve", " `Serve`\r\n", "Server.Serve", "(*Server).Serve", "http.Server.Serve", "http/server.go:Serve"} {
		if s := r.lookup(name); s.Name != "http::server::Server::Serve" || s.Line != 22 || s.EndLine != 28 || !strings.HasSuffix(s.Source, "Handle(\"/\")\n}") {
			t.Errorf("%q gave %+v", name, s)
		}
	}
	has(t, r.lookup("Server").Doc, "// Server serves.")
	for name, want := range map[string]string{
		"Close": "ambiguous; use one of these, or enough of its end:\n  http::conn::Conn::Close\n  http::server::base::Close",
		"Sevre": "no symbol", "Srve": "nearest are:\n  http::server::Server::Serve", "serve": "Server::Serve",
		"erve": "no symbol", "Conn::Serve": "Server::Serve", "": "no symbol", "::": "no symbol",
	} {
		found, err := r.Lookup(t.Context(), name)
		if _, ok := errors.AsType[*NameError](err); !ok || found.Found {
			t.Fatalf("%q gave %+v, %v", name, found, err)
		}
		has(t, err.Error(), want)
	}
	if s := sample(t, "c").lookup("accept"); s.File != "net/server.cpp" {
		t.Errorf("a prototype hid its function: %+v", s)
	}
	r = newRepo(t, map[string]string{"api.js": "function get() {}", "api.ts": "function get(): void {}"})
	r.index()
	if found, _ := r.Lookup(t.Context(), "api::get"); !slices.Equal(found.Candidates, []string{"api.js:get", "api.ts:get"}) || r.lookup("api.ts:get").File != "api.ts" {
		t.Errorf("one language hid another: %+v", found)
	}
	r = sample(t, "java")
	if r.lookup("Cart").Kind != "class" || !slices.Equal(r.lookup("Cart::total").Overloads, []int{22}) {
		t.Error(r.lookup("Cart"), r.lookup("Cart::total"))
	}
}

func TestADefinitionStartsAtItsDecorators(t *testing.T) {
	for file, c := range map[string]struct{ before, definition string }{
		"a.py":  {"@other\ndef g():\n    h()\n", "@first\n@route(\n    '/',\n)\n@last(1,\n      2)\ndef f(): pass"},
		"b.py":  {"@other\ndef g():\n    h()\n", "def f(): pass"},
		"a.rs":  {"", "#[cfg(any(\n    unix,\n))]\nfn f() {}"},
		"a.ts":  {"class A {\n  ", "@Get({\n    a: 1,\n  })\n  f() {}"},
		"a.cpp": {"", "template <class A,\n          class B>\nvoid f() {}"},
	} {
		r := newRepo(t, map[string]string{file: c.before + c.definition + strings.Repeat("\n}", strings.Count(c.before, "{"))})
		if r.index(); r.lookup("f").Source != c.definition {
			t.Errorf("%s gave %q", file, r.lookup("f").Source)
		}
	}
}

func TestAValueLeavesNoHashInTheStore(t *testing.T) {
	outline := func(value string) (page string) {
		r := newRepo(t, map[string]string{"prod.env": "PIN=" + value})
		r.index()
		check(t, r.view(t.Context(), func(v *view) error {
			page = fmt.Sprint(v.catalog()[0].content, v.page(v.catalog()[0].id.outlinePage()))
			return nil
		}))
		return page
	}
	if outline("1234") != outline("9999") {
		t.Error("what is stored depends on the value")
	}
}

func TestConfigurationShowsNoValue(t *testing.T) {
	r := sample(t, "config")
	before := r.lookup("TOKEN")
	r.write("prod.env", "TOKEN=other")
	if after := r.lookup("TOKEN"); before.Source != "" || after.Hash != before.Hash {
		t.Error(before, after)
	}
	r = sample(t, "config")
	check(t, r.view(t.Context(), func(v *view) error {
		for page := range v.LastID.linksPage() + 1 {
			lacks(t, v.page(page), "SECRET")
		}
		return nil
	}))
}

// A large tree is not walked for each query, so it notices changes in another way than a small one.
func TestAQueryNoticesAChange(t *testing.T) {
	for _, filler := range []int{0, quickWalk} {
		r := newRepo(t, map[string]string{"a.py": "def f(): return 1\ndef g(): f()\n"})
		for i := range filler {
			r.write(fmt.Sprint("data/", i), "")
		}
		r.index()
		f, g := r.lookup("f"), r.lookup("g")

		r.write("a.py", "\ndef f(): return 2\ndef g(): f()\n")
		now := r.lookup("f")
		has(t, now.Source+now.Note, "return 2", "1 file changed since indexing")
		if now.Line != 2 || now.Hash == f.Hash || r.lookup("g").Hash != g.Hash {
			t.Error(f, now)
		}
		r.write("b.py", "def fresh(): pass")
		r.lookup("fresh")

		r.write("a.py", "def g(): f()\n")
		if current, err := r.Current(t.Context(), []string{f.Name, g.Name, "g"}); err != nil || len(current) != 1 || current[g.Name].Hash != g.Hash {
			t.Error(current, err)
		}
		check(t, os.RemoveAll(r.root))
		if gone := r.lookup("g"); !gone.Stale || gone.Source != "" || !strings.Contains(gone.Note, "may be stale") {
			t.Errorf("%+v", gone)
		}
	}
}

func TestAKeyOfAMapIsAUseAndAFieldIsNot(t *testing.T) {
	r := newRepo(t, map[string]string{"a.go": "package p\nconst Key = 1\nvar inMap = map[int]int{Key: 1}\nvar inStruct = T{Key: 1}"})
	r.index()
	impact, err := r.Impact(t.Context(), "Key", 1)
	check(t, err)
	has(t, impact.Rendered, "inMap")
	lacks(t, impact.Rendered, "inStruct")
}

func TestImpact(t *testing.T) {
	impact := func(r *repo, name string, depth int) Impact {
		impact, err := r.Impact(t.Context(), name, depth)
		check(t, err)
		return impact
	}
	r := sample(t, "go")
	has(t, impact(r, "Conn::Close", 4).Rendered, "depth 1 via calls — http::server::Server::Serve (http/server.go:25)\n", "via calls — main::main (main.go:")
	has(t, impact(r, "Conn", 1).Rendered, "depth 1 via depends_on — http::server::Server (http/server.go:14)\n")
	lacks(t, impact(r, "Conn", 1).Rendered, "depth 2")
	has(t, impact(r, "site::Handle", 1).Rendered, "http::server::Server::Serve (http/server.go:27) uncertain\n")
	has(t, impact(r, "later", 4).Rendered, "no use of it")
	has(t, impact(sample(t, "rust"), "Engine::run", 1).Rendered, "tests::whole::whole (tests/whole.rs:5)\n", "Run::twice (src/engine.rs:3) uncertain")
	has(t, impact(sample(t, "python"), "tax::rate", 1).Rendered, "via imports — src::shop::cart (src/shop/cart.py:3)")

	var many strings.Builder
	for i := range 2 * mostCallers {
		fmt.Fprintf(&many, "def f%d(): f0()\n", i)
	}
	r.write("many.py", many.String())
	if got := impact(r, "f0", MostDepth); !got.Truncated || len(got.Callers) != mostCallers {
		t.Error(got.Truncated, len(got.Callers))
	}
	if _, err := r.Impact(t.Context(), "f0", MostDepth+1); err == nil {
		t.Error("a depth past the limit was taken")
	}
}

// perByte is a tokenizer that is far less thrifty than the estimate expects.
type perByte struct{ err error }

func (perByte) Counts() bool { return true }

func (p perByte) Tokenize(_ context.Context, text string, _ bool) ([]int32, error) {
	return make([]int32, len(text)), p.err
}

func TestMap(t *testing.T) {
	r := sample(t, "go")
	draw := func(o MapOptions) Map {
		m, err := r.Map(t.Context(), o)
		check(t, err)
		return m
	}
	whole := draw(MapOptions{Budget: 2000}).Map
	if !strings.HasPrefix(whole, "http/") || strings.Index(whole, "main.go") < strings.Index(whole, "http/server.go") {
		t.Errorf("what is used does not come before its user:\n%s", whole)
	}
	has(t, whole, "(rank 1.00)\n", "  func (s *Server) Serve()\n")
	has(t, draw(MapOptions{Budget: 2000, Names: true}).Map, "  Server::Serve\n")
	for _, focus := range []string{"errors", "./errors/", "errors.go", r.path("errors/errors.go")} {
		if m := draw(MapOptions{Budget: 60, Focus: []string{focus}}); !strings.HasPrefix(m.Map, "errors/errors.go") {
			t.Errorf("with the focus on %s:\n%s", focus, m.Map)
		}
	}
	if _, err := r.Map(t.Context(), MapOptions{Budget: 60, Focus: []string{"err"}}); err == nil {
		t.Error("a focus on nothing was taken")
	}
	for budget := 1; budget < 700; budget += 1 + budget/8 {
		if m := draw(MapOptions{Budget: budget, Dated: true, Tokenizer: perByte{errors.New("down")}}); estimate(m.Map) > budget || !m.Estimated {
			t.Errorf("estimated: %+v", m)
		}
		if m := draw(MapOptions{Budget: budget, Tokenizer: perByte{}}); len(m.Map) > budget || m.Tokens != len(m.Map) || budget > 200 && m.Tokens < 150 {
			t.Errorf("counted: %+v", m)
		}
	}
}

func TestSearch(t *testing.T) {
	r := newRepo(t, map[string]string{
		"a.py": "def parse_http_header(): pass\ndef parse(): pass\ndef other(): parse()", "b.go": "package b\nfunc ParseHeaders() {}",
	})
	names := func(text, file string) (names []string) {
		hits, err := r.Search(t.Context(), text, file, 8)
		check(t, err)
		for _, h := range hits {
			names = append(names, h.Name)
		}
		return names
	}
	if got := names("parse", ""); got != nil {
		t.Errorf("before an index: %q", got)
	}
	r.index()
	for query, want := range map[[2]string]string{
		{"where are the HTTP headers parsed?", ""}: "a::parse_http_header b::ParseHeaders a::parse",
		{"parse", "b.go"}:                          "b::ParseHeaders",
		{"", "a.py"}:                               "a::parse_http_header a::parse a::other",
		{"other", ""}:                              "a::other", // a stop word, and yet a name
		{"nothing like it", ""}:                    "",
	} {
		if got := strings.Join(names(query[0], query[1]), " "); got != want {
			t.Errorf("%q gave %q, want %q", query, got, want)
		}
	}
}
