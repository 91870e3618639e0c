package main

import (
	"errors"
	"slices"
	"strings"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

type pinCmd struct {
	Content string `arg:"" help:"The text."`
	Kind    string `default:"task_contract" placeholder:"KIND" help:"safety_constraint, user_correction or task_contract."`
	Session string `placeholder:"NAME" help:"Reach only this session. [default: every one]"`
	Project string `placeholder:"NAME" help:"Reach only this project; . is the one that --project-root names. [default: every one]"`
	jsonFlag
}

// pinProject is for flags whose default is every project.
func (g *Globals) pinProject(name string) string {
	if name = strings.TrimSpace(name); name == "." {
		return g.project("")
	}
	return name
}

func (c *pinCmd) Run(g *Globals) error {
	anchor, err := session.NewAnchor(c.Kind, c.Content, g.pinProject(c.Project), c.Session, "cli")
	if err != nil {
		return err
	}
	if err := errors.Join(access.CheckName("--project", anchor.Project), access.CheckName("--session", anchor.Session)); err != nil {
		return err
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	sizer, done, err := g.pinSizer(store)
	if err != nil {
		return err
	}
	defer done()
	pinned, err := sizer.Pin(anchor)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(pinned)
	}
	g.printf("pinned %s as %s; it reaches %s\n", pinned.ID, pinned.Kind, pinned.Reaches)
	return nil
}

func (g *Globals) pinSizer(store *fabric.Store) (sizer *session.PinSizer, done func(), err error) {
	server, err := g.connect(store, "")
	if err != nil {
		return nil, nil, err
	}
	return session.NewPinSizer(g.ctx, store, server.Server, g.ContextWindow), server.close, nil
}

type anchorsCmd struct {
	Session string `placeholder:"NAME" help:"List only the pins that reach this session."`
	Project string `placeholder:"NAME" help:"List only the pins that reach this project; . is the one that --project-root names."`
	jsonFlag
}

func (c *anchorsCmd) Run(g *Globals) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	anchors, err := store.AllAnchors(g.ctx)
	if err != nil {
		return err
	}
	sizer, done, err := g.pinSizer(store)
	if err != nil {
		return err
	}
	defer done()
	reach := fabric.Anchor{Project: g.pinProject(c.Project), Session: strings.TrimSpace(c.Session)}
	listed, total := sizer.List(slices.DeleteFunc(anchors, func(a fabric.Anchor) bool { return !session.Overlap(a, reach) }))
	if c.JSON {
		return g.printJSON(map[string]any{"anchors": listed, "total_tokens": total, "estimated": sizer.Estimated()})
	}
	about := ""
	if sizer.Estimated() {
		about = "about "
	}
	for _, a := range listed {
		g.printf("%s [%s] %s (%s%d tokens, pinned by %s, for %s)\n", a.ID, a.Kind, a.Text, about, a.Tokens, a.By, a.Reaches)
	}
	g.printf("%d pins, %s%d tokens\n", len(listed), about, total)
	return nil
}

type unpinCmd struct {
	ID string `arg:"" help:"The pin's id, such as anc_3."`
	jsonFlag
}

func (c *unpinCmd) Run(g *Globals) error {
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	result, err := session.Unpin(g.ctx, store, c.ID, "")
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(result)
	}
	g.printf("unpinned %s; it leaves each prompt with the next request\n", result.ID)
	return nil
}
