package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sakur4/atlas"
	"sakur4/backend"
	"sakur4/dream"
)

// upkeepCommands keep summaries current.
type upkeepCommands struct {
	Dream     dreamCmd     `cmd:"" help:"Summarise what is new in the store, and redo stale summaries."`
	Staleness stalenessCmd `cmd:"" help:"List the summaries whose source has changed."`
}

type dreamCmd struct {
	Force bool `help:"Look at every episode again, not only the new ones."`
	jsonFlag
}

func (c *dreamCmd) Run(g *Globals) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	config, word, err := g.backendConfig("")
	if err != nil {
		return err
	}
	var generating func(context.Context) bool
	if word != embeddedBackend {
		server, err := backend.New(config)
		if err != nil {
			return err
		}
		defer server.Close()
		generating = server.Generating
	}
	stop := g.spin("dreaming")
	report, err := dream.New(store, generating).Run(g.ctx, dream.Options{Force: c.Force})
	if stop(); err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(report)
	}
	for _, line := range append([]string{report.Summary}, report.Notes...) {
		g.printf("%s\n", line)
	}
	return nil
}

type stalenessCmd struct {
	Limit int `default:"20" placeholder:"N" help:"How many to list. All are counted."`
	projectFlag
	jsonFlag
}

func (c *stalenessCmd) Run(g *Globals) error {
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	s, err := atlas.Stale(g.ctx, store, g.project(c.Project), nil, c.Limit)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(s)
	}
	g.printf("%d of %d summaries are stale (%.1f%%); %d have a deleted source\n", s.Stale, s.Total, 100*s.Rate, s.Deleted)
	for _, e := range s.Entries {
		g.printf("%s of %s, %s: %s\n   %s\n", e.ID, e.AnchorID, e.Reason, e.Detail, strings.ReplaceAll(e.Current, "\n", "\n   "))
	}
	if s.Stale > 0 {
		more := ""
		if s.Stale > len(s.Entries) {
			more = fmt.Sprintf("%d more are not listed; ", s.Stale-len(s.Entries))
		}
		g.printf("%s`sakur4d dream` redoes them\n", more)
	}
	return nil
}
