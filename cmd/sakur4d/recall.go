package main

import (
	"errors"
	"strings"
	"time"

	"sakur4/fabric"
)

type recallCmd struct {
	Query   string `arg:"" help:"Any text."`
	K       int    `name:"k" short:"k" default:"8" placeholder:"N" help:"How many passages to return, up to 100."`
	Session string `placeholder:"NAME" help:"Search only this session. [default: the whole project]"`
	Folded  bool   `name:"include-folded" help:"Has no effect yet: nothing is folded, so every search covers all that was recorded."`
	projectFlag
	jsonFlag
}

type hitJSON struct {
	Kind       string    `json:"kind"`
	ID         string    `json:"id"`
	Score      float64   `json:"score"`
	Retrievers []string  `json:"retrievers"`
	Role       string    `json:"role"`
	Tool       string    `json:"tool_name,omitempty"`
	Session    string    `json:"session_id"`
	At         time.Time `json:"created_at"`
	Text       string    `json:"text"`
}

func (c *recallCmd) Run(g *Globals) error {
	if c.K < 1 || c.K > 100 {
		return errors.New("--k must be from 1 to 100")
	}
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	project := g.project(c.Project)
	found, err := store.Search(g.ctx, fabric.Query{Text: c.Query, Project: project, Session: c.Session, Limit: c.K})
	if err != nil {
		return err
	}
	if found.Degraded != nil {
		g.log().Warn("searched by keywords alone", "error", found.Degraded)
	}
	hits := make([]hitJSON, len(found.Hits))
	for i, h := range found.Hits {
		hits[i] = hitJSON{"episode", h.Episode.String(), h.Score, h.Retrievers, h.Role, h.Tool, h.Session, h.At, h.Text}
	}
	if c.JSON {
		return g.printJSON(map[string]any{"query": c.Query, "project_id": project, "results": hits})
	}
	if len(hits) == 0 {
		g.printf("nothing found in project %s; --project or --project-root names another\n", project)
	}
	for i, h := range hits {
		g.printf("%d. [%s] score %.3f (%s) %s, %s in %s, %s\n", i+1, h.Kind, h.Score, strings.Join(h.Retrievers, ", "),
			h.ID, strings.TrimSpace(h.Role+" "+h.Tool), h.Session, h.At.Local().Format("2006-01-02 15:04"))
		g.printf("   %s\n", strings.ReplaceAll(strings.TrimSpace(h.Text), "\n", "\n   "))
	}
	return nil
}
