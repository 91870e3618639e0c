package main

import (
	"errors"
	"strings"

	"sakur4/fabric"
	"sakur4/session"
)

type sessionsCmd struct {
	List   sessionsListCmd   `cmd:"" default:"withargs" help:"List the sessions, most recently used first."`
	Show   sessionsShowCmd   `cmd:"" help:"Show a session's latest messages."`
	Export sessionsExportCmd `cmd:"" help:"Print all of a session as JSON."`
}

// anyProjectFlag is for commands that cover the whole store unless it is given.
type anyProjectFlag struct {
	Project string `placeholder:"NAME" help:"Only this project. [default: every project]"`
}

func (f anyProjectFlag) project() string { return strings.TrimSpace(f.Project) }

const minutes = "2006-01-02 15:04"

type sessionsListCmd struct {
	anyProjectFlag
	jsonFlag
}

func (c *sessionsListCmd) Run(g *Globals) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	list, err := session.List(g.ctx, store, c.project())
	switch {
	case err != nil:
		return err
	case c.JSON:
		return g.printJSON(map[string]any{"sessions": list})
	case len(list) == 0:
		g.printf("no sessions in %s\n", g.storePath())
		return nil
	}
	g.printf("%-16s  %6s  %8s  %-17s  %s\n", "LAST USED", "TURNS", "MESSAGES", "PROJECT", "SESSION")
	for _, s := range list {
		g.printf("%s  %6d  %8d  %-17s  %s\n", s.Last.Format(minutes), s.Turns, s.Messages, s.Project, s.Name)
	}
	return nil
}

type sessionArg struct {
	Session string `arg:"" help:"The session."`
	anyProjectFlag
	jsonFlag
}

func (a sessionArg) with(g *Globals, use func(*fabric.Store, session.Summary) error) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	found, err := session.Find(g.ctx, store, a.project(), strings.TrimSpace(a.Session))
	if err != nil {
		return err
	}
	return use(store, found)
}

type sessionsShowCmd struct {
	sessionArg
	Limit int `default:"20" placeholder:"N" help:"How many messages to show; 0 for all."`
}

func (c *sessionsShowCmd) Run(g *Globals) error {
	if c.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	return c.with(g, func(store *fabric.Store, s session.Summary) error {
		episodes, err := session.Episodes(g.ctx, store, s)
		if err != nil {
			return err
		}
		earlier := 0
		if c.Limit > 0 {
			earlier = max(0, len(episodes)-c.Limit)
		}
		if c.JSON {
			return g.printJSON(map[string]any{"session": s, "episodes": episodes[earlier:], "earlier_episodes": earlier})
		}
		g.printf("session %q of project %s: %d turns from %s to %s\n", s.Name, s.Project, s.Turns, s.First.Format(minutes), s.Last.Format(minutes))
		if earlier > 0 {
			g.printf("%d earlier messages are left out; --limit 0 shows them\n", earlier)
		}
		for _, e := range episodes[earlier:] {
			g.printEpisode(e)
		}
		return nil
	})
}

func (g *Globals) printEpisode(e session.ExportedEpisode) {
	g.printf("\n%s  %s  %s\n", e.ID, e.At.Format(minutes), strings.TrimSpace(e.Role+" "+e.Tool))
	for line := range strings.Lines(e.Content) {
		g.printf("  %s\n", strings.TrimSuffix(line, "\n"))
	}
	for _, call := range e.Calls {
		g.printf("  calls %s %s\n", call.Name, call.Arguments)
	}
	for _, media := range e.Media {
		g.printf("  (media, %d bytes)\n", len(media))
	}
}

type sessionsExportCmd struct{ sessionArg }

func (c *sessionsExportCmd) Run(g *Globals) error {
	return c.with(g, func(store *fabric.Store, s session.Summary) error {
		export, err := session.ExportOf(g.ctx, store, s)
		if err != nil {
			return err
		}
		return g.printJSON(export)
	})
}
