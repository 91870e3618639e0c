package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"sakur4/cortex"
	"sakur4/fabric"
)

// codeCommands read the code graph.
type codeCommands struct {
	Index   indexCmd   `cmd:"" help:"Index a repository's code, or what has changed in it."`
	RepoMap repoMapCmd `cmd:"" help:"Outline the most used files and definitions, within a token budget."`
	Symbol  symbolCmd  `cmd:"" help:"Show a definition."`
	Impact  impactCmd  `cmd:"" help:"List what calls or uses a symbol."`
}

type indexCmd struct {
	Path string `arg:"" optional:"" help:"The repository. [default: --project-root]"`
	Full bool   `help:"Read every file again."`
	projectFlag
	jsonFlag
}

// mostSkipped is how many skipped files are named without --json.
const mostSkipped = 10

func (c *indexCmd) Run(g *Globals) error {
	folder := cmp.Or(c.Path, g.ProjectRoot, ".")
	if info, err := os.Stat(expand(folder)); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder", folder) // before a store is made for nothing
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	_, report, err := g.index(store, folder, c.Project, c.Full)
	if err != nil {
		return err
	} else if c.JSON {
		return g.printJSON(report)
	}
	g.printReport(report)
	return nil
}

// index indexes a folder for a project, which by default is the one that the folder itself names.
func (g *Globals) index(store *fabric.Store, folder, project string, full bool) (*cortex.Graph, cortex.Report, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // most of what an index allocates lives to its end
	there := *g
	there.ProjectRoot = folder
	graph := cortex.Open(store, there.project(project))
	progress, stop := g.countFiles()
	defer stop()
	report, err := graph.Index(g.ctx, expand(folder), cortex.Options{Full: full, Progress: progress})
	return graph, report, err
}

func (g *Globals) printReport(r cortex.Report) {
	g.printf("indexed %s\n", r.Root)
	g.printf("  %d scanned: %d parsed, %d unchanged, %d removed, %d unsupported, %d skipped\n",
		r.Scanned, r.Parsed, r.Unchanged, r.Removed, r.Unsupported, len(r.Skipped))
	g.printf("  %d symbols, %d edges, %d ms\n", r.Symbols, r.Edges, r.ElapsedMS)
	var languages []string
	for _, name := range slices.Sorted(maps.Keys(r.Languages)) {
		languages = append(languages, fmt.Sprint(name, " ", r.Languages[name]))
	}
	g.printf("  languages: %s\n", cmp.Or(strings.Join(languages, ", "), "none"))
	for _, s := range r.Skipped[:min(len(r.Skipped), mostSkipped)] {
		g.printf("  skipped %s: %s\n", s.Path, s.Reason)
	}
	if len(r.Skipped) > mostSkipped {
		g.printf("  and %d more, which --json lists\n", len(r.Skipped)-mostSkipped)
	}
}

// countFiles shows on a terminal how many files have been read, until stop is called.
func (g *Globals) countFiles() (progress func(done, total int), stop func()) {
	if file, ok := g.errs.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil, func() {}
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(g.errs), progressbar.OptionSetDescription("indexing"),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func(done, total int) {
		if done == 1 {
			bar.ChangeMax(total + 1) // the last step is to resolve and save them
		}
		_ = bar.Set(done)
	}, func() { _ = bar.Finish() }
}

// withGraph runs a query on the project's code graph.
func (g *Globals) withGraph(project string, query func(*cortex.Graph, *fabric.Store) error) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	folder := expand(cmp.Or(g.ProjectRoot, "."))
	if project != "" {
		folder = ""
	}
	graph, err := cortex.OpenNear(g.ctx, store, g.project(project), folder)
	if err != nil {
		return err
	}
	return query(graph, store)
}

// remark prints a query's note, if it has one, apart from the result.
func (g *Globals) remark(note string) {
	if note != "" {
		fmt.Fprintln(g.errs, "note:", note)
	}
}
