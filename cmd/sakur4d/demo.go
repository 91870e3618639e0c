package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"sakur4/backend/embedded"
	"sakur4/cortex"
	"sakur4/fabric"
	"sakur4/internal/demo"
	"sakur4/receipt"
)

type demoCmd struct {
	Kind  string `default:"hybrid" placeholder:"KIND" help:"The model to simulate: dense, swa or hybrid."`
	Turns int    `default:"60" placeholder:"N" help:"How many requests the chat makes."`
	Repo  string `placeholder:"DIR" help:"Also index this repository, and show what an agent could ask of it."`
}

func (c *demoCmd) Run(g *Globals, parsed *kong.Context) error {
	if c.Kind = strings.ToLower(strings.TrimSpace(c.Kind)); !slices.Contains([]string{"dense", "swa", "hybrid"}, c.Kind) {
		return fmt.Errorf("--kind must be dense, swa or hybrid, not %q", c.Kind)
	}
	if c.Turns < 1 || c.Turns > 10000 {
		return fmt.Errorf("--turns must be from 1 to 10000, not %d", c.Turns)
	}
	if g.ContextWindow != 0 && g.ContextWindow < demo.LeastWindow {
		return fmt.Errorf("the demo's chat needs a --context-window of at least %d tokens", demo.LeastWindow)
	}
	// SAKUR4_DB names the user's real store, where a made-up chat does not belong.
	if !slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "db" }) {
		g.DB = ":memory:"
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	if c.Repo != "" {
		if err := c.tourCode(g, store); err != nil {
			return err
		}
	}
	config := demo.Config{Kind: embedded.Kind(c.Kind), Window: cmp.Or(g.ContextWindow, 24576), Turns: c.Turns, Profile: g.Profile, Project: g.project("")}
	g.printf("A coding agent's chat of %d turns on a simulated %s model with a window of %d tokens.\n", c.Turns, c.Kind, config.Window)
	g.printf("Every figure is simulated. Naive trimming drops the oldest turns as each one arrives.\n\n")
	g.printf("%4s %8s %8s %10s %8s  %s\n", "turn", "prompt", "reused", "prefilled", "naive", "cache")

	var receipts []receipt.Receipt
	naive := 0
	err = demo.Run(g.ctx, config, store, func(r *receipt.Receipt, naivePrefilled int) {
		receipts, naive = append(receipts, *r), naive+naivePrefilled
		g.printf("%4d %8d %8d %10d %8d  %s\n", len(receipts), *r.Prompt, *r.Prompt-*r.Waited(), *r.Waited(), naivePrefilled, r.Status)
		if r.Cut != nil {
			g.printf("     cut %s\n", r.Cut)
		}
	})
	if err != nil {
		return err
	}
	totals := receipt.Sum(receipts)
	ours := totals.Prefilled + totals.Primed
	g.printf("\nThe last receipt:\n%s\n", &receipts[len(receipts)-1])
	g.printf("sakur4d:         %7d tokens prefilled, with %d cuts (simulated)\n", ours, totals.Cuts)
	g.printf("naive trimming:  %7d tokens prefilled (simulated)\n", naive)
	g.printf("At a millisecond a token, that is %.0f s of waiting instead of %.0f s.\n", float64(ours)/1000, float64(naive)/1000)
	return nil
}

// tourCode shows the map of a real repository, and the impact of its most used symbol.
func (c *demoCmd) tourCode(g *Globals, store *fabric.Store) error {
	const budget, mostLines = 500, 12
	graph, report, err := g.index(store, c.Repo, "", false)
	if err != nil {
		return err
	}
	g.printReport(report)
	m, err := graph.Map(g.ctx, cortex.MapOptions{Budget: budget})
	if err != nil {
		return err
	}
	g.printf("\nIts map, in about %d tokens (sakur4d repo-map):\n%s\n", m.Tokens, m.Map)
	central, err := graph.Central(g.ctx, 1)
	if err != nil || len(central) == 0 {
		return err
	}
	impact, err := graph.Impact(g.ctx, central[0].Name, 2)
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(impact.Rendered))
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], "…\n")
	}
	g.printf("What a change to its most used symbol would reach (sakur4d impact):\n%s\n", strings.Join(lines, ""))
	return nil
}
