package main

import (
	"strings"

	"sakur4/fabric"
	"sakur4/session"
)

// contextCommands work on one session's window and cache.
type contextCommands struct {
	Plan     planCmd     `cmd:"" help:"Show what would leave a session's window, and why."`
	Snapshot snapshotCmd `cmd:"" help:"Save the server's cache of a session to a file."`
	Restore  restoreCmd  `cmd:"" help:"Load a snapshot into the server's cache."`
}

type planCmd struct {
	Session string `arg:"" help:"The session."`
	Apply   bool   `help:"Make the cut."`
	Force   bool   `help:"Cut even below the trigger."`
	Source  string `placeholder:"NAME" help:"proxy or committed, for a session that has both. [default: the proxy's chat]"`
	Slot    uint   `default:"0" placeholder:"N" help:"Has no effect: a plan belongs to its session."`
	projectFlag
	jsonFlag
}

// shownMoves bounds the moves that are printed for people.
const shownMoves = 200

func (c *planCmd) Run(g *Globals) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	server, err := g.connect(store, "")
	if err != nil {
		return err
	}
	defer server.close()
	planner := session.Planner{Store: store, Server: server.Server, Profile: g.Profile, Window: g.ContextWindow}
	scope := fabric.Scope{Project: g.project(c.Project), Session: strings.TrimSpace(c.Session)}
	plan, err := planner.Plan(g.ctx, session.PlanRequest{Scope: scope, Source: c.Source, Force: c.Force, Apply: c.Apply})
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(plan)
	}
	g.printf("pressure: %s (%s)\nbudget %d · trigger %d · target %d · live %d, of which pins %d", plan.Pressure, plan.Source,
		plan.Budget, plan.TriggerAt, plan.Target, plan.LiveTokens, plan.AnchorTokens)
	if plan.Estimated {
		g.printf(" (estimated)")
	}
	g.printf("\n")
	for i, m := range plan.Updates {
		if i == shownMoves {
			g.printf("  and %d more; --json lists all\n", len(plan.Updates)-i)
			break
		}
		g.printf("  %-8s %s -> %s  %d -> %d tokens: %s\n", m.EpisodeID, m.FromTier, m.ToTier, m.TokensBefore, m.TokensAfter, m.Reason)
	}
	for _, note := range plan.Notes {
		g.printf("note: %s\n", note)
	}
	if plan.CacheStatus != nil {
		g.printf("cache: %s, with a prefix of %d tokens; %s\n", *plan.CacheStatus, plan.RetainedPrefixTokens, *plan.CacheReason)
	}
	g.printf("%s\n", plan.Summary)
	return nil
}
