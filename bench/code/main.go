// Command code times the code index beside universal-ctags, on a copy of real source files.
//
//	go run ./bench/code [-files 10000] [DIR...]
//
// It takes the files of each folder in turn, by path, until it has enough. With no folder it reads Go's own
// source and then this module's dependencies. Every time is that of a whole process, as a user would wait for it.
package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"sakur4/bench/internal/child"
	"sakur4/cortex"
)

func main() {
	files := flag.Int("files", 10000, "how many source files to take")
	runs := flag.Int("runs", 3, "how often to make a full index; the quicker steps run five times as often")
	binary := flag.String("binary", "", "sakur4d; it is built if not given")
	flag.Parse()
	if err := run(context.Background(), flag.Args(), *files, max(1, *runs), *binary); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	ctx               context.Context
	binary, dir, root string
	table             *tabwriter.Writer
	err               error // the first failure, after which nothing more runs
}

func run(ctx context.Context, sources []string, count, runs int, binary string) error {
	dir, err := os.MkdirTemp("", "sakur4-code-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary == "" {
		if binary, err = child.Build(ctx, dir); err != nil {
			return err
		}
	}
	b := &bench{ctx: ctx, binary: binary, dir: dir, root: filepath.Join(dir, "repo"), table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	files, err := gather(ctx, b.root, sources, count)
	if err != nil {
		return err
	}
	fmt.Fprintln(b.table, "step\tmedian ms\tslowest ms\tmedian CPU ms")

	var report cortex.Report
	out := b.time("full index", runs, func(int) []string { return b.sakur4d("index", "--full", "--json") })
	if err := cmp.Or(b.err, json.Unmarshal(out, &report)); err != nil {
		return err
	}
	b.time("ctags -R (definitions only)", runs, func(int) []string {
		return []string{"ctags", "-R", "-f", filepath.Join(dir, "tags"), b.root}
	})
	runs *= 5
	edited := func(i int) string { return files[(2*i+1)*len(files)/(2*runs)] }
	b.time("index, nothing changed", runs, func(int) []string { return b.sakur4d("index") })
	b.time("index, one function added", runs, func(i int) []string {
		b.err = cmp.Or(b.err, addFunction(edited(i), i))
		return b.sakur4d("index")
	})
	b.time("ctags --append, one file", runs, func(i int) []string {
		return []string{"ctags", "--append", "-f", filepath.Join(dir, "tags"), edited(i)}
	})

	// The most central symbols have the most callers, so they are the slowest to ask about.
	names := centralNames(b.time("repo-map --names", runs, func(int) []string { return b.sakur4d("repo-map", "--names") }))
	if len(names) == 0 {
		return cmp.Or(b.err, fmt.Errorf("the map of %d files is empty", len(files)))
	}
	name := func(i int) string { return names[i*len(names)/runs] }
	b.time("repo-map", runs, func(int) []string { return b.sakur4d("repo-map") })
	b.time("symbol", runs, func(i int) []string { return b.sakur4d("symbol", name(i)) })
	b.time("impact, depth 4", runs, func(i int) []string { return b.sakur4d("impact", name(i)) })
	b.time("recall", runs, func(i int) []string { return b.sakur4d("recall", name(i)[strings.LastIndex(name(i), ":")+1:]) })
	b.time("anchors (only opens the store)", runs, func(int) []string { return b.sakur4d("anchors") })
	if b.err != nil {
		return b.err
	}
	fmt.Printf("%d files, %.1f MB, %v; %d symbols, %d edges; %d cores\nstore %.0f MB, tags %.0f MB\n\n",
		report.Parsed, float64(report.Bytes)/1e6, report.Languages, report.Symbols, report.Edges, runtime.NumCPU(), b.megabytes("store.db"), b.megabytes("tags"))
	return b.table.Flush()
}

func (b *bench) sakur4d(args ...string) []string {
	return append([]string{b.binary, "--db", filepath.Join(b.dir, "store.db"), "--project-root", b.root, "--backend", "embedded"}, args...)
}

// time runs a command so many times, adds a row to the table, and returns the last output.
func (b *bench) time(step string, runs int, command func(i int) []string) (out []byte) {
	var wall, cpu []time.Duration
	for i := 0; i < runs && b.err == nil; i++ {
		args := command(i)
		cmd, start := exec.CommandContext(b.ctx, args[0], args[1:]...), time.Now()
		var errs strings.Builder
		var err error
		cmd.Stderr = &errs
		if out, err = cmd.Output(); err != nil {
			b.err = fmt.Errorf("%s: %w\n%s", step, err, &errs)
			return nil
		}
		wall, cpu = append(wall, time.Since(start)), append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	if n := len(wall); n > 0 {
		slices.Sort(wall)
		slices.Sort(cpu)
		fmt.Fprintf(b.table, "%s\t%.1f\t%.1f\t%.1f\n", step, 1e3*wall[n/2].Seconds(), 1e3*wall[n-1].Seconds(), 1e3*cpu[n/2].Seconds())
	}
	return out
}

func (b *bench) megabytes(name string) float64 {
	info, err := os.Stat(filepath.Join(b.dir, name))
	if err != nil {
		return 0
	}
	return float64(info.Size()) / 1e6
}

// centralNames returns the qualified names in a map of names.
func centralNames(repoMap []byte) (names []string) {
	module := ""
	for line := range strings.Lines(string(repoMap)) {
		if file, _, isHeading := strings.Cut(line, " (rank "); isHeading {
			module = strings.ReplaceAll(strings.TrimSuffix(file, filepath.Ext(file)), "/", "::")
		} else {
			names = append(names, module+"::"+strings.TrimSpace(line))
		}
	}
	return names
}
