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
	jsonFlag
}

// diagnosis is what the configuration resolved to.
type diagnosis struct {
	Store      storeReport      `json:"store"`
	Backend    backendReport    `json:"backend"`
	Management managementReport `json:"context_management"`
	Counts     map[string]int   `json:"memory_fabric"`
}

type storeReport struct {
	Path          string `json:"path"`
	Exists        bool   `json:"exists"`
	Encrypted     bool   `json:"encrypted"`
	SchemaVersion int    `json:"schema_version"`
	VectorBackend string `json:"vector_backend"`
	Embedder      string `json:"embedder"`
	Project       string `json:"project"`
}

type backendReport struct {
	Name      string `json:"name"`
	Simulated bool   `json:"simulated"`
	// Note says why there is no more to report, and Problem what failed.
	Note      string          `json:"note,omitempty"`
	Problem   string          `json:"problem,omitempty"`
	Model     string          `json:"model,omitempty"`
	Build     string          `json:"build,omitempty"`
	Slots     int             `json:"slots,omitzero"`
	Endpoints map[string]bool `json:"endpoints"`
	Tokenizer string          `json:"tokenizer,omitempty"`
}

type managementReport struct {
	Window       int    `json:"context_window,omitzero"` // 0 when unknown
	WindowSource string `json:"context_window_source,omitempty"`
	Profile      string `json:"profile"`
	Trigger      int    `json:"trigger_tokens,omitzero"`
	// A cut goes down to Target where the profile has one, and else keeps Recent tokens.
	Target    int      `json:"target_tokens,omitzero"`
	Recent    int      `json:"recent_tokens,omitzero"`
	Kind      string   `json:"model_kind,omitempty"`
	Cuts      string   `json:"cuts,omitempty"`
	WouldHelp []string `json:"would_help"`

	profile evict.Profile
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

	d := diagnosis{
		Store:   storeReport{g.storePath(), exists, exists && store.Encrypted(), info.SchemaVersion, info.VectorBackend, info.Embedder, g.project("")},
		Backend: c.examine(g, server), Counts: storeCounts(info),
	}
	d.Management = management(g, server, d.Backend.Endpoints["slot files"])
	if !c.JSON {
		d.print(g)
	} else if err := g.printJSON(d); err != nil {
		return err
	}
	if server.err != nil && !strings.EqualFold(g.Backend, noBackend) {
		return fmt.Errorf("the server cannot be used: %w", server.err)
	}
	return nil
}

func storeCounts(info fabric.Info) map[string]int {
	return map[string]int{
		"sessions": info.Sessions, "turns": info.Turns, "episodes": info.Episodes,
		"anchors": info.Anchors, "plans": info.Plans, "vectors": info.Vectors,
	}
}

func (c *doctorCmd) examine(g *Globals, server *connection) backendReport {
	const estimate = "an estimate, corrected by each reply's usage"
	r := backendReport{Name: server.name, Simulated: server.Simulated}
	if server.Swapped {
		r.Name += ", llama-swap"
	}
	switch {
	case strings.EqualFold(g.Backend, noBackend):
		r.Name, r.Note, r.Tokenizer = noBackend, "the proxy asks the server for its window, and never counts or primes", estimate
	case server.err != nil:
		r.Problem = server.err.Error() + "; check that it runs, and SAKUR4_LLAMA_API_KEY if it wants a key"
	case !server.Llama:
		r.Note, r.Tokenizer = "the server has none of llama.cpp's routes, so the proxy only forwards requests to it", estimate
	case !server.Loaded:
		r.Note = "no model is loaded and awake; doctor leaves it so, and --model names one of several"
	default:
		r.Model, r.Build, r.Slots, r.Endpoints = server.Model, server.Build, server.Slots, server.Endpoints(g.ctx)
		if r.Tokenizer = "the server's own template and tokenizer"; server.Simulated {
			r.Tokenizer += " (simulated)"
		}
		if err := server.Probe(g.ctx, c.Refresh); err != nil {
			r.Problem = "the probe failed: " + err.Error()
		}
	}
	return r
}

func management(g *Globals, server *connection, slotFiles bool) managementReport {
	traits := server.Traits()
	profile := g.Profile.Resolve(traits.Resumes())
	r := managementReport{Window: server.Window, Profile: profile.Name, profile: profile}
	switch {
	case server.Window == 0:
		return r
	case g.ContextWindow > 0:
		r.WindowSource = "--context-window"
	case server.Simulated:
		r.WindowSource = "the simulated server"
	case server.Llama:
		r.WindowSource = "the server"
	default:
		r.WindowSource = "the server's /v1/models"
	}
	l := profile.Limits(server.Window, evict.Pace{}, 0, 0)
	if r.Trigger, r.Target = l.Trigger, l.Target; l.Target == 0 {
		r.Recent = l.KeepFor(traits.Shifts() && profile.Aligned)
	}
	advice := backend.Advise(traits, slotFiles, server.Slots, l.Tail)
	if r.Cuts, r.WouldHelp = advice.Cuts, advice.Flags; server.Llama {
		r.Kind = advice.Kind
	}
	if !profile.Aligned {
		r.Cuts = "not aligned with the cache, as the profile says"
	}
	return r
}

// row prints a named value, unless it is empty.
func (g *Globals) row(name, format string, args ...any) {
	if value := fmt.Sprintf(format, args...); value != "" {
		g.printf("  %-16s %s\n", name, value)
	}
}

func (d diagnosis) print(g *Globals) {
	g.printf("store\n")
	g.row("path", "%s%s", d.Store.Path, map[bool]string{false: " (not created yet)"}[d.Store.Exists])
	g.row("encrypted", "%s", map[bool]string{true: "yes", false: "no"}[d.Store.Encrypted])
	g.row("schema version", "%d", d.Store.SchemaVersion)
	g.row("vector backend", "%s", d.Store.VectorBackend)
	g.row("embedder", "%s", d.Store.Embedder)
	g.row("project", "%s", d.Store.Project)
	d.Backend.print(g)
	d.Management.print(g)
	g.printf("memory fabric\n")
	for _, name := range slices.Sorted(maps.Keys(d.Counts)) {
		g.row(strings.ReplaceAll(name, "_", " "), "%d", d.Counts[name])
	}
}

func (r backendReport) print(g *Globals) {
	g.printf("inference backend\n")
	g.row("backend", "%s", r.Name)
	g.row("note", "%s", r.Note)
	if r.Slots > 0 {
		g.row("model", "%s, build %s, %d slots", r.Model, r.Build, r.Slots)
	}
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(r.Endpoints)) {
		listed = append(listed, name+map[bool]string{true: " yes", false: " no"}[r.Endpoints[name]])
	}
	g.row("endpoints", "%s", strings.Join(listed, ", "))
	g.row("tokenizer", "%s", r.Tokenizer)
	g.row("problem", "%s", r.Problem)
}

func (r managementReport) print(g *Globals) {
	g.printf("context management\n")
	if r.Window == 0 {
		g.row("context window", "unknown, so nothing is cut until the server names it; --context-window sets it")
		g.row("profile", "%s", r.Profile)
		return
	}
	g.row("context window", "%d, from %s", r.Window, r.WindowSource)
	target := fmt.Sprintf("the head, the digests and %d recent tokens", r.Recent)
	if r.Target > 0 {
		target = fmt.Sprintf("%d tokens (%d%%)", r.Target, r.profile.Target)
	}
	g.row("profile", "%s: trigger %d tokens (%d%%), target %s", r.Profile, r.Trigger, cmp.Or(r.profile.Trigger, 100*r.Trigger/r.Window), target)
	g.row("model kind", "%s", r.Kind)
	g.row("cuts", "%s", r.Cuts)
	for _, flag := range r.WouldHelp {
		g.row("would help", "%s", flag)
	}
}
