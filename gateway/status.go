package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"sakur4/atlas"
	"sakur4/backend"
	"sakur4/cortex"
)

type status struct {
	Version         string `json:"version"`
	ProtocolVersion string `json:"protocol_version"`
	Project         string `json:"project_id"`

	Backend        string `json:"backend"`
	BackendNote    string `json:"backend_note"`
	Capabilities   string `json:"capabilities"`
	CacheCoherence string `json:"cache_coherence"`
	Tokenizer      string `json:"tokenizer"`
	Embedder       string `json:"embedder"`
	Window         int    `json:"context_window"`

	Episodes  int `json:"episodes"`
	Facts     int `json:"symbolic_facts"`
	Summaries int `json:"atlas_entries"`
	Stale     int `json:"stale_entries"`
	Anchors   int `json:"anchors"`
	RepoFiles int `json:"repo_files"`

	ProjectEpisodes  int  `json:"project_episodes"`
	ProjectFacts     int  `json:"project_facts"`
	ProjectSummaries int  `json:"project_atlas"`
	OtherProjects    bool `json:"store_holds_other_projects"`
	OpenFolds        int  `json:"open_folds"`
}

func (c *Call) status(ctx context.Context, _ struct{}) (status, error) {
	s := status{Version: c.Version, ProtocolVersion: ProtocolVersion, Project: c.Project}
	engine, err := c.Connect(ctx)
	if err != nil {
		return s, err
	}
	server, down := engine.Backend.Server(ctx, "", c.caller.Key)
	if down == nil {
		down = server.Refresh(ctx)
	}
	s.describe(engine.Name, server, down)
	info, err := c.Store.Info(ctx)
	if err != nil {
		return s, err
	}
	s.Embedder, s.Anchors = info.Embedder, info.Anchors
	indexed, err := cortex.Indexed(ctx, c.Store)
	if err != nil {
		return s, err
	}
	if s.OpenFolds, err = c.Store.OpenFolds(ctx, c.Project, c.Tenants); err != nil {
		return s, err
	}
	s.RepoFiles = indexed[c.Project].Files
	n, err := atlas.Count(ctx, c.Store, c.Project)
	s.Episodes, s.Facts, s.Summaries, s.Stale, s.OtherProjects = n.Episodes, n.Facts, n.Summaries, n.Stale, n.OtherProjects
	s.ProjectEpisodes, s.ProjectFacts, s.ProjectSummaries = n.ProjectEpisodes, n.ProjectFacts, n.ProjectSummaries
	return s, err
}

// describe tells only what is known already, since a probe would wake the model and cost a chat its cache.
func (s *status) describe(name string, server *backend.Server, down error) {
	s.Backend, s.BackendNote, s.Window = "none", name, server.Window
	s.Capabilities, s.CacheCoherence, s.Tokenizer = "none", "cuts are not aligned with the server's cache", "an estimate"
	switch {
	case down != nil:
		s.BackendNote = fmt.Sprintf("%s cannot be used: %v", name, down)
		return
	case !server.Llama:
		s.BackendNote += " has none of llama.cpp's routes"
		return
	case !server.Counts() && server.Loaded:
		s.BackendNote += " is asked only for its window"
		return
	case server.Simulated:
		s.Backend, s.Tokenizer = "embedded", "the simulation's"
	default:
		s.Backend = "llama.cpp"
		if server.Counts() {
			s.Tokenizer = "the server's own"
		}
	}
	traits := server.Traits()
	advice := backend.Advise(traits, len(traits.Files) > 0, server.Slots, 0)
	able := []string{fmt.Sprintf("%d slots", server.Slots), "model kind: " + advice.Kind}
	for _, trait := range []struct {
		has  bool
		name string
	}{{traits.Shifts(), "shifting"}, {traits.Checkpoints, "checkpoints"}, {traits.RAMCache, "RAM cache"}} {
		if trait.has {
			able = append(able, trait.name)
		}
	}
	s.Capabilities, s.CacheCoherence = strings.Join(able, ", "), advice.Cuts
}

func (c *Call) statusText(ctx context.Context) (string, error) {
	s, err := c.status(ctx, struct{}{})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(s, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return string(text), err
}
