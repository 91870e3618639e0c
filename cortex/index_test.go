package cortex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sakur4/fabric"
)

// dump is all that a graph holds and answers, with paths in place of ids.
func dump(t *testing.T, g *Graph) string {
	var b strings.Builder
	edges, err := g.Edges(t.Context())
	check(t, err)
	for _, e := range edges {
		fmt.Fprintln(&b, e)
	}
	check(t, g.view(t.Context(), func(v *view) error {
		fmt.Fprintln(&b, v.Files, v.Symbols, v.Edges)
		postings := 0
		for bucket := range buckets {
			postings += len(v.bucket(bucket))
		}
		for _, e := range v.catalog() {
			f := v.file(e.id)
			var l links
			decode(v.page(e.id.linksPage()), l.layout)
			keys := slices.Concat(f.offers(new(indexer).termKeys), l.posted)
			for _, k := range keys {
				if !slices.Contains(v.postings(k), k.of(e.id)) {
					t.Errorf("%s is not listed under one of its keys", e.path)
				}
			}
			postings -= len(keys)
			fmt.Fprintln(&b, e.path, e.problem, f.Outline, len(keys))
		}
		fmt.Fprintln(&b, "left over:", postings, v.rank(nil).rank)
		return nil
	}))
	m, err := g.Map(t.Context(), MapOptions{Budget: 600})
	check(t, err)
	return b.String() + m.Map
}

var word = regexp.MustCompile(`[A-Za-z_]\w+`)

// mutate makes one edit, copy, rename or deletion.
func mutate(r *repo, files map[string]string, dice *rand.Rand) {
	names := slices.Sorted(maps.Keys(files))
	name, other := names[dice.IntN(len(names))], names[dice.IntN(len(names))]
	lines := strings.SplitAfter(files[name], "\n")
	line := dice.IntN(len(lines))
	remove := func() {
		check(r.t, os.Remove(r.path(name)))
		delete(files, name)
	}
	switch text, move := files[name], dice.IntN(9); move {
	case 0:
		if len(files) > 1 {
			remove()
		}
		return
	case 1, 2: // to another's folder, or over it
		if move == 1 {
			remove()
		}
		name = path.Join(path.Dir(other), []string{path.Base(name), stem(path.Base(other)) + path.Ext(name), "new" + path.Ext(name)}[dice.IntN(3)])
		files[name] = text
	case 3:
		files[name] = strings.Join(slices.Delete(lines, line, line+1), "")
	case 4:
		files[name] += files[other]
	case 5:
		files[name] = "\n" + text
	default: // a word becomes another, in one line or in all
		words := append(word.FindAllString(text+files[other], -1), "x")
		own := append(word.FindAllString(lines[line], -1), "x")
		from, to := own[dice.IntN(len(own))], words[dice.IntN(len(words))]
		if lines[line] = strings.ReplaceAll(lines[line], from, to); move == 6 {
			files[name] = strings.ReplaceAll(text, from, to)
		} else {
			files[name] = strings.Join(lines, "")
		}
	}
	r.write(name, files[name])
}

func TestIncrementalEqualsFull(t *testing.T) {
	for name, archive := range samples(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			for seed := range uint64(*seeds) {
				files, dice := map[string]string{}, rand.New(rand.NewPCG(seed, 0))
				for _, f := range archive.Files[:len(archive.Files)-1] {
					files[f.Name] = string(f.Data)
				}
				r := newRepo(t, files)
				r.index()
				for step := range 6 {
					for range 1 + dice.IntN(2) {
						mutate(r, files, dice)
					}
					r.index()
					full := Open(r.store, "full")
					_, err := full.Index(t.Context(), r.root, Options{Full: true})
					check(t, err)
					if got, want := dump(t, r.Graph), dump(t, full); got != want {
						t.Fatalf("seed %d, step %d: incremental:\n%s\nfull:\n%s\nfiles: %q", seed, step, got, want, files)
					}
				}
			}
		})
	}
}

func TestOnlyTheFilesThatAChangeCanReachAreResolvedAgain(t *testing.T) {
	r := newRepo(t, map[string]string{
		"a.go": "package p\nfunc A() {}", "b.go": "package p\nfunc B() { A(); C() }", "d.go": "package p\nfunc D() { B() }",
	})
	r.index()
	for _, step := range []struct {
		text     string
		relinked int
	}{{"package p\n\nfunc A() { println() }", 0}, {"package p\nfunc A() {}\nfunc C() {}", 1}} {
		r.write("a.go", step.text)
		if report := r.index(); report.Parsed != 1 || report.Unchanged != 2 || report.Relinked != step.relinked {
			t.Errorf("after %q: %+v", step.text, report)
		}
	}
	has(t, r.describe(), "B calls a.go C")
}

func TestAnEditThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	r, old := newRepo(t, nil), time.Now().Add(-time.Hour)
	for _, name := range []string{"one", "two"} {
		r.write("a.py", "def "+name+"(): pass")
		check(t, os.Chtimes(r.path("a.py"), old, old))
		r.index()
		has(t, r.describe(), "a::"+name)
		time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
	}
}

func TestNoFileStopsAnIndex(t *testing.T) {
	r := newRepo(t, map[string]string{
		"broken.go":     "package p\nfunc Before() {}\nfunc ((( {{{ \xff\n}\n\nfunc After() {}",
		"binary.c":      "int x;\x00\x01",
		"huge.js":       strings.Repeat("a;\n", largestFile/3+1),
		"empty.rs":      "",
		"wide.py":       "\xff\xfed\x00e\x00f\x00 \x00w\x00(\x00)\x00:\x000\x00",
		"latin1.py":     "def caf(x='\xe9'): pass",
		"deep.js":       "function deep() { return " + strings.Repeat("f(", 2000) + strings.Repeat(")", 2000) + "}",
		"nested.py":     "x = a" + strings.Repeat(".b()", 5000),
		"cycle/a.py":    "from .b import *\nfrom .b import x\nclass A(B): pass\nx.y()\nA().z()",
		"cycle/b.py":    "from .a import *\nfrom .a import x\nclass B(A): pass",
		"cycle/t.go":    "package p\ntype A B\ntype B A\ntype L []L\nvar v = v.f()\nfunc F(a A, l L) { a.M(); l[0][0].M(); a[0].M(); v.g() }",
		"image.png":     "x",
		"sp ace/ü n.ts": "export function f() {}",
	})
	outside := t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "secret.go"), []byte("package p\nfunc Secret() {}"), 0o600))
	check(t, os.WriteFile(filepath.Join(outside, "rules"), []byte("*"), 0o600))
	for link, to := range map[string]string{
		"loop": ".", "self.go": "self.go", "out": outside, "out.go": filepath.Join(outside, "secret.go"), ".gitignore": filepath.Join(outside, "rules"),
	} {
		check(t, os.Symlink(to, r.path(link)))
	}
	check(t, exec.Command("mkfifo", r.path("pipe.go"), r.path("cycle/.gitignore")).Run())

	report := r.index()
	if want := []Skipped{{"binary.c", "binary"}, {"huge.js", "larger than 4 MiB"}}; !slices.Equal(report.Skipped, want) || report.Unsupported != 6 {
		t.Errorf("%+v", report)
	}
	has(t, r.describe(), "broken::Before", "wide::w ", "latin1::caf", "deep::deep", "sp ace::ü n::f")
	lacks(t, r.describe(), "Secret")
	if again := r.index(); again.Parsed != 0 || len(again.Skipped) != 2 {
		t.Errorf("%+v", again)
	}
}

func TestIgnoresWhatGitDoes(t *testing.T) {
	files := map[string]string{
		".gitignore":        "\uFEFF/build\r\n*.gen.go\r\n!keep.gen.go\r\n# a.go\r\ndocs/**/x.go\r\ntmp/ \r\n[!a-y].go\r\nlib/*\r\n!lib/own\r\n",
		"sub/.gitignore":    "/local.go\n!b.gen.go\n",
		".git/info/exclude": "mine.go\n",
		"x/.gitignore":      "secret*\n!config/\nall/**\n!all/a.go\n[[:digit:]].go\n",
		"y/.gitignore":      "*\n!*/\n!a.go\n",
	}
	kept := []string{"a.go", "keep.gen.go", "lib/own/a.go", "local.go", "sub/b.gen.go", "sub/build/a.go", "sub/deep/local.go",
		"x/all/a.go", "x/config/a.go", "y/sub/a.go"}
	for _, name := range append(kept, "build/a.go", "a.gen.go", "docs/a/b/x.go", "sub/tmp/a.go", "z.go", "lib/a.go", "sub/local.go", "mine.go",
		"x/config/secret.go", "x/all/b.go", "x/1.go", "y/sub/b.go", ".hidden/a.go", "node_modules/a/a.js") {
		files[name] = "package p"
	}
	r := newRepo(t, files)
	r.index()
	var got []string
	check(t, r.view(t.Context(), func(v *view) error {
		for _, e := range v.catalog() {
			got = append(got, e.path)
		}
		return nil
	}))
	if !slices.Equal(got, kept) {
		t.Errorf("got %q, want %q", got, kept)
	}
}

func TestAnInterruptedIndexChangesNothing(t *testing.T) {
	r := newRepo(t, map[string]string{"a.py": "def a(): pass"})
	r.index()
	r.write("a.py", "def b(): pass")
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := r.Index(ctx, r.root, Options{Full: true, Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	has(t, r.describe(), "a::a")
}

func TestTwoIndexersAtOnce(t *testing.T) {
	r, db := newRepo(t, nil), filepath.Join(t.TempDir(), "store.db")
	var group sync.WaitGroup
	for n := range 2 {
		store, err := fabric.Open(t.Context(), db, fabric.Options{Create: true})
		check(t, err)
		defer store.Close()
		r.Graph = Open(store, "p")
		g := r.Graph
		group.Go(func() {
			for i := range 5 {
				r.write(fmt.Sprintf("f%d%d.go", n, i), fmt.Sprintf("package p\nfunc F%d%d() { F%d%d() }", n, i, 1-n, i))
				if _, err := g.Index(t.Context(), r.root, Options{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	r.index()
	if stats, err := r.Stats(t.Context()); err != nil || stats.Symbols != 10 || stats.Edges != 10 {
		t.Errorf("%+v, %v", stats, err)
	}
}
