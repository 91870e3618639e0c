package main

import (
	"errors"
	"fmt"
	"slices"

	"sakur4/fabric"
	"sakur4/receipt"
	"sakur4/session"
)

type receiptCmd struct {
	Session string `arg:"" optional:"" help:"The session. [default: the one used last]"`
	History bool   `help:"List the latest turns instead of explaining the last one."`
	Limit   int    `default:"20" placeholder:"N" help:"How many turns to list and sum."`
	jsonFlag
}

func (c *receiptCmd) Run(g *Globals) error {
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	store, _, err := g.readStore()
	if err != nil {
		return err
	}
	defer store.Close()
	latest, err := session.Receipts(g.ctx, store, fabric.TurnFilter{Limit: 1})
	if err != nil {
		return err
	}
	if len(latest) == 0 {
		return fmt.Errorf("no turns are recorded in %s yet", g.storePath())
	}
	if c.Session == "" {
		c.Session = latest[0].Session
	}
	receipts, err := session.Receipts(g.ctx, store, fabric.TurnFilter{Session: c.Session, Limit: c.Limit})
	if err != nil {
		return err
	}
	if len(receipts) == 0 {
		return fmt.Errorf("session %q has no turns; the one used last is %q", c.Session, latest[0].Session)
	}

	totals := receipt.Sum(receipts)
	if !c.History {
		receipts = receipts[:1]
	}
	slices.Reverse(receipts)
	if c.JSON {
		return g.printJSON(map[string]any{"receipts": receipts, "totals": totals})
	}
	for _, r := range receipts {
		if c.History {
			g.printf("%6d  %s  %s\n", r.ID, r.At.Local().Format("01-02 15:04:05"), r.Line())
		} else {
			g.printf("%s", &r)
		}
	}
	g.printf("latest %s\n", totals)
	return nil
}
