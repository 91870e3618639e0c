package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sakur4/fabric"
	"sakur4/session"
)

type pinCmd struct {
	Content string `arg:"" help:"The text."`
	Kind    string `default:"task_contract" placeholder:"KIND" help:"safety_constraint, user_correction or task_contract."`
	Session string `placeholder:"NAME" help:"Reach only this session. [default: every one]"`
	Project string `placeholder:"NAME" help:"Reach only this project; . is the one that --project-root names. [default: every one]"`
	jsonFlag
}

type anchorJSON struct {
	ID      string            `json:"anchor_id"`
	Kind    fabric.AnchorKind `json:"kind"`
	Text    string            `json:"content"`
	Tokens  int               `json:"token_cost"`
	Reaches string            `json:"reaches"`
	By      string            `json:"pinned_by"`
}

func describeAnchor(a fabric.Anchor, sizer *session.PinSizer) anchorJSON {
	reach := "every chat"
	if a.Session != "" {
		reach = fmt.Sprintf("the chats of session %q", a.Session)
	}
	if a.Project != "" {
		reach += fmt.Sprintf(" in project %q", a.Project)
	} else {
		reach += " in every project"
	}
	return anchorJSON{a.ID.String(), a.Kind, a.Text, sizer.Tokens(a), reach, a.By}
}

// pinProject is for flags whose default is every project.
func (g *Globals) pinProject(name string) string {
	if name = strings.TrimSpace(name); name == "." {
		return g.project("")
	}
	return name
}

func (c *pinCmd) Run(g *Globals) error {
	kind, err := fabric.ParseAnchorKind(c.Kind)
	if err != nil {
		return err
	}
	anchor := fabric.Anchor{Kind: kind, Text: strings.TrimSpace(c.Content), Project: g.pinProject(c.Project), Session: strings.TrimSpace(c.Session), By: "cli"}
	if anchor.Text == "" {
		return errors.New("the text cannot be empty")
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
	if anchor, err = sizer.Pin(anchor); err != nil {
		return err
	}
	pinned := describeAnchor(anchor, sizer)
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
	slices.SortStableFunc(anchors, func(a, b fabric.Anchor) int {
		return cmp.Compare(slices.Index(fabric.AnchorKinds, a.Kind), slices.Index(fabric.AnchorKinds, b.Kind))
	})
	listed, total := []anchorJSON{}, 0
	for _, a := range anchors {
		if session.Overlap(a, fabric.Anchor{Project: g.pinProject(c.Project), Session: strings.TrimSpace(c.Session)}) {
			listed = append(listed, describeAnchor(a, sizer))
			total += listed[len(listed)-1].Tokens
		}
	}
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
	id, err := fabric.ParseAnchorID(c.ID)
	if err != nil {
		return err
	}
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	if err := store.Unpin(g.ctx, id); errors.Is(err, fabric.ErrNotFound) {
		return fmt.Errorf("there is no pin %s; `sakur4d anchors` lists them", id)
	} else if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(map[string]any{"anchor_id": id.String(), "unpinned": true})
	}
	g.printf("unpinned %s; it leaves each prompt with the next request\n", id)
	return nil
}
