package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sakur4/fabric"
	"sakur4/session"
)

type forgetCmd struct {
	Session string `arg:"" optional:"" help:"The session to erase."`
	Before  string `aliases:"older-than" placeholder:"DATE" help:"Erase what is older than a date (2026-01-31), a time (2026-01-31T14:00) or an age (30d, 12h)."`
	DryRun  bool   `help:"Only count what would be erased."`
	anyProjectFlag
	jsonFlag
}

type forgetResult struct {
	DryRun    bool     `json:"dry_run"`
	Episodes  int      `json:"episodes"`
	Turns     int      `json:"turns"`
	Anchors   int      `json:"anchors"`
	Spared    int      `json:"episodes_spared"`
	Redacted  int      `json:"plans_redacted"`
	SlotFiles []string `json:"slot_files"`
	Left      []string `json:"slot_files_left"`
	Missing   []string `json:"slot_files_missing"`
	Note      string   `json:"note"`
}

func (c *forgetCmd) Run(g *Globals) (err error) {
	choice := fabric.Choice{Project: c.project(), Session: strings.TrimSpace(c.Session)}
	if c.Before != "" {
		if choice.Before, err = parseMoment(c.Before, time.Now()); err != nil {
			return err
		}
	} else if choice.Session == "" {
		return errors.New("name a session, or give --before; `sakur4d sessions` lists them")
	}
	store, err := g.openStore(false)
	if err != nil {
		return err
	}
	defer store.Close()
	var unknown error
	if choice.Session != "" {
		// A session with no chat may still have pins, or slot files that an earlier forget could not reach.
		var found session.Summary
		if found, unknown = session.Find(g.ctx, store, choice.Project, choice.Session); unknown != nil && !errors.Is(unknown, fabric.ErrNotFound) {
			return unknown
		}
		// Another project may have pins or folds under the same name.
		choice.Project = cmp.Or(found.Project, choice.Project)
	}

	stop := g.spin("forgetting")
	done, err := session.Forget(g.ctx, store, choice, c.DryRun)
	r := forgetResult{
		DryRun: c.DryRun, Episodes: done.Rows["episodes"], Turns: done.Rows["turns"], Anchors: done.Rows["anchors"],
		Spared: done.Spared, Redacted: done.Redacted, SlotFiles: done.SlotFiles,
		Note: "History that a client sends again is recorded anew. Backups are not changed.",
	}
	if err == nil && !c.DryRun && len(r.SlotFiles) > 0 {
		if r.Left, err = g.removeSlotFiles(store, r.SlotFiles); err == nil {
			r.Left, r.Missing, err = g.dropMissing(store, r.Left)
		}
	}
	stop()
	switch {
	case err != nil:
		return err
	case unknown != nil && len(done.Rows)+len(done.SlotFiles) == 0:
		return unknown
	case c.JSON:
		err = g.printJSON(r)
	default:
		r.print(g)
	}
	if len(r.Left) > 0 {
		return fmt.Errorf("these slot files were not reached: %s\nSet SAKUR4_SNAPSHOT_DIR to the server's --slot-save-path, or start the server, and run this again", strings.Join(r.Left, ", "))
	}
	return err
}

func (r forgetResult) print(g *Globals) {
	verb := "forgot"
	if r.DryRun {
		verb = "would forget"
	}
	g.printf("%s %d episodes, %d turns, %d pins and %d slot files\n", verb, r.Episodes, r.Turns, r.Anchors, len(r.SlotFiles)-len(r.Left)-len(r.Missing))
	if len(r.Missing) > 0 {
		g.printf("these slot files are not in %s, and count as deleted: %s\n", g.snapshotDir(), strings.Join(r.Missing, ", "))
	}
	if r.Spared > 0 {
		g.printf("%d episodes stay, because other sessions have them too\n", r.Spared)
	}
	if r.Redacted > 0 {
		g.printf("%d prompts of other sessions lose what they recalled of it\n", r.Redacted)
	}
	g.printf("%s\n", r.Note)
}

// parseMoment reads a date or time, which is local unless it names a zone, or an age.
func parseMoment(text string, now time.Time) (time.Time, error) {
	clean := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, clean, now.Location()); err == nil {
			return t, nil
		}
	}
	// Minutes are left out, since "6m" could be meant as months.
	for suffix, unit := range map[string]time.Duration{"H": time.Hour, "D": 24 * time.Hour, "W": 7 * 24 * time.Hour} {
		number, found := strings.CutSuffix(clean, suffix)
		if n, err := strconv.ParseUint(number, 10, 13); found && err == nil {
			return now.Add(-time.Duration(n) * unit), nil
		}
	}
	return time.Time{}, fmt.Errorf("--before: %q is not a date (2026-01-31), a time (2026-01-31T14:00) or an age (12h, 30d, 4w)", text)
}
