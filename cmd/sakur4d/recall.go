package main

import (
	"errors"
	"strings"

	"sakur4/atlas"
	"sakur4/fabric"
)

type recallCmd struct {
	Query   string `arg:"" help:"Any text."`
	K       int    `name:"k" short:"k" default:"8" placeholder:"N" help:"How many passages to return, up to 100."`
	Session string `placeholder:"NAME" help:"Search only this session. [default: the whole project]"`
	File    string `placeholder:"PATH" help:"Search only what showed this file."`
	Folded  bool   `name:"include-folded" help:"Also search inside closed folds."`
	projectFlag
	jsonFlag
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
	// A search reads what a bulk write left unindexed in about the time that indexing it takes, but keeps nothing.
	if err := store.Index(g.ctx); err != nil {
		g.log().Warn("indexing failed; search is slower until it succeeds", "error", err)
	}
	report, err := atlas.Recall(g.ctx, store, fabric.Query{
		Text: c.Query, Project: g.project(c.Project), Session: strings.TrimSpace(c.Session), File: c.File, Limit: c.K, IncludeFolded: c.Folded,
	}, nil)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(report)
	}
	for _, note := range report.Notes {
		g.log().Warn(note)
	}
	g.printf("%s", report.Rendered)
	if len(report.Results) == 0 {
		g.printf("--project or --project-root names another project\n")
	}
	return nil
}
