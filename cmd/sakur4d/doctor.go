package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/fabric"
)

type doctorCmd struct {
	Refresh bool   `help:"Probe the server again instead of reporting what was learned."`
	Model   string `placeholder:"NAME" help:"The model to report on, for a server that has several."`
}

func (c *doctorCmd) Run(g *Globals) error {
	store, exists, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	info, err := store.Info(g.ctx)
	if err != nil {
		return err
	}
	server, err := g.connect(store, c.Model)
	if err != nil {
		return err
	}
	defer server.close()

	g.printf("store\n")
	if exists {
		g.row("path", "%s", info.Path)
	} else {
		g.row("path", "%s (not created yet)", g.storePath())
	}
	g.row("schema version", "%d", info.SchemaVersion)
	g.row("vector backend", "%s", info.VectorBackend)
	g.row("embedder", "%s", info.Embedder)
	g.row("project", "%s", g.project(""))
	files := c.printBackend(g, server)
	printManagement(g, server, files)
	printCounts(g, info)
	if server.err != nil && !strings.EqualFold(g.Backend, noBackend) {
		return fmt.Errorf("the server cannot be used: %w", server.err)
	}
	return nil
}

func (g *Globals) row(name, format string, args ...any) {
	g.printf("  %-16s %s\n", name, fmt.Sprintf(format, args...))
}

// printBackend reports whether the server has slot files.
func (c *doctorCmd) printBackend(g *Globals, server *connection) (files bool) {
	g.printf("inference backend\n")
	if strings.EqualFold(g.Backend, noBackend) {
		g.row("backend", "none: the proxy asks the server for its window, and never counts or primes")
		g.row("tokenizer", "an estimate, corrected by each reply's usage")
		return false
	}
	g.row("backend", "%s", server.name)
	switch {
	case server.err != nil:
		g.row("problem", "%v; check that it runs, and SAKUR4_LLAMA_API_KEY if it wants a key", server.err)
		return false
	case !server.Llama:
		g.row("endpoints", "none of llama.cpp's")
		g.row("tokenizer", "an estimate, corrected by each reply's usage")
		return false
	case !server.Loaded:
		g.row("model", "none loaded and awake; doctor leaves it so, and --model names one on a router")
		return false
	}
	endpoints := server.Endpoints(g.ctx)
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		listed = append(listed, name+map[bool]string{true: " yes", false: " no"}[endpoints[name]])
	}
	g.row("model", "%s, build %s, %d slots", server.Model, server.Build, server.Slots)
	g.row("endpoints", "%s", strings.Join(listed, ", "))
	g.row("tokenizer", "the server's own template and tokenizer%s", map[bool]string{true: " (simulated)"}[server.Simulated])
	if err := server.Probe(g.ctx, c.Refresh); err != nil {
		g.row("problem", "the probe failed: %v", err)
	}
	return endpoints["slot files"]
}

func printManagement(g *Globals, server *connection, files bool) {
	traits := server.Traits()
	profile := g.Profile.Resolve(traits.Resumes())
	g.printf("context management\n")
	source := map[bool]string{true: "the simulated server", false: "the server"}[server.Simulated]
	if g.ContextWindow > 0 {
		source = "--context-window"
	}
	if server.Window == 0 {
		g.row("context window", "unknown, so nothing is cut until the server names it; --context-window sets it")
		g.row("profile", "%s", profile.Name)
		return
	}
	l := profile.Limits(server.Window, evict.Pace{}, 0, 0)
	g.row("context window", "%d, from %s", server.Window, source)
	target := fmt.Sprintf("the head, the digests and %d recent tokens", l.KeepFor(traits.Shifts() && profile.Aligned))
	if l.Target > 0 {
		target = fmt.Sprintf("%d tokens (%d%%)", l.Target, profile.Target)
	}
	g.row("profile", "%s: trigger %d tokens (%d%%), target %s", profile.Name, l.Trigger, cmp.Or(profile.Trigger, 100*l.Trigger/l.Window), target)

	advice := backend.Advise(traits, files, server.Slots, l.Tail)
	g.row("model kind", "%s", advice.Kind)
	if !profile.Aligned {
		advice.Cuts = "not aligned with the cache, as the profile says"
	}
	g.row("cuts", "%s", advice.Cuts)
	for _, flag := range advice.Flags {
		g.row("would help", "%s", flag)
	}
}

func printCounts(g *Globals, info fabric.Info) {
	g.printf("memory fabric\n")
	g.row("sessions", "%d", info.Sessions)
	g.row("turns", "%d", info.Turns)
	g.row("episodes", "%d", info.Episodes)
	g.row("anchors", "%d", info.Anchors)
	g.row("plans", "%d", info.Plans)
	g.row("vectors", "%d", info.Vectors)
}
