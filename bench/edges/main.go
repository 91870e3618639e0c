// Command edges measures the code graph's call edges against those that go/types finds in a Go tree.
//
//	go run ./bench/edges [-list] DIR...
//
// An edge is a pair of a top-level declaration and a function or concrete method that it calls, both in the tree.
// Files that the build leaves out, by their tags, count on neither side.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"text/tabwriter"

	"sakur4/cortex"
	"sakur4/fabric"
)

func main() {
	list := flag.Bool("list", false, "print each wrong and each missed edge")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name at least one folder of Go packages")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "tree\tfiles\tstatic calls\tprecision\trecall\tcertain: precision\trecall")
	for _, dir := range flag.Args() {
		r, err := measure(context.Background(), dir)
		if err != nil {
			log.Fatal(err)
		}
		if *list {
			for _, mistake := range r.mistakes {
				fmt.Println(mistake)
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%.4f\t%.4f\t%.4f\t%.4f\n", filepath.Base(dir), r.files, r.truths,
			r.all.precision(), r.recall(r.all), r.certain.precision(), r.recall(r.certain))
	}
	table.Flush()
}

type tally struct{ right, wrong int }

func (t tally) precision() float64 { return float64(t.right) / float64(t.right+t.wrong) }

func (t *tally) add(right bool) {
	if right {
		t.right++
	} else {
		t.wrong++
	}
}

type result struct {
	files, truths int
	all, certain  tally
	mistakes      []string
}

func (r result) recall(t tally) float64 { return float64(t.right) / float64(r.truths) }

func measure(ctx context.Context, dir string) (r result, err error) {
	store, err := fabric.Open(ctx, ":memory:", fabric.Options{})
	if err != nil {
		return r, err
	}
	defer store.Close()
	graph := cortex.Open(store, "calls")
	report, err := graph.Index(ctx, dir, cortex.Options{})
	if err != nil {
		return r, err
	}
	edges, err := graph.Edges(ctx)
	if err != nil {
		return r, err
	}
	t, err := typeCheck(ctx, report.Root)
	if err != nil {
		return r, err
	}
	r.files, r.truths = len(t.files), len(t.calls)
	seen := map[call]bool{}
	for _, e := range edges {
		c := call{e.From, e.To}
		if e.Via != "calls" || !t.files[e.From.File] || !t.files[e.To.File] || t.dynamic[c] || seen[c] {
			continue
		}
		seen[c] = true
		if r.all.add(t.calls[c]); !e.Uncertain {
			r.certain.add(t.calls[c])
		}
		if !t.calls[c] {
			r.mistakes = append(r.mistakes, fmt.Sprintf("wrong %s:%d %v uncertain=%t", e.From.File, e.Line, e.To, e.Uncertain))
		}
	}
	for c := range t.calls {
		if !seen[c] {
			r.mistakes = append(r.mistakes, fmt.Sprint("missed ", c.from, " ", c.to))
		}
	}
	return r, nil
}
