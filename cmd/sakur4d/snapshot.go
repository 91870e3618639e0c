package main

import (
	"fmt"
	"strings"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

// snapshotDir returns the server's --slot-save-path as seen from here, or "" if that is not known.
func (g *Globals) snapshotDir() string {
	if dir := variable("SAKUR4_SNAPSHOT_DIR"); dir != "" {
		return expand(dir)
	}
	return ""
}

// slotFlags are for the commands that work on slot files.
type slotFlags struct {
	Session string `default:"default" placeholder:"NAME" help:"The session."`
	Model   string `placeholder:"NAME" help:"The model, behind a router."`
	projectFlag
	jsonFlag
}

func (f slotFlags) with(g *Globals, use func(session.Snapshots, fabric.Scope) error) error {
	scope := fabric.Scope{Project: g.project(f.Project), Session: strings.TrimSpace(f.Session)}
	if scope.Session == "" || !access.ValidName(scope.Session) {
		return fmt.Errorf("--session must be UTF-8, from 1 to %d bytes", access.LongestName)
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	server, err := g.connect(store, f.Model)
	if err != nil {
		return err
	}
	defer server.close()
	if server.err != nil {
		return fmt.Errorf("the server at %s: %w", server.name, server.err)
	}
	return use(session.Snapshots{Store: store, Server: server.Server, Dir: g.snapshotDir()}, scope)
}

type snapshotCmd struct {
	Slot int `default:"0" placeholder:"N" help:"The slot to save; 0 finds the session's chat, or else the slot that ran last."`
	slotFlags
}

func (c *snapshotCmd) Run(g *Globals) error {
	return c.with(g, func(snapshots session.Snapshots, scope fabric.Scope) error {
		done, err := snapshots.Save(g.ctx, scope, c.Slot)
		if err != nil {
			return err
		}
		if c.JSON {
			return g.printJSON(done)
		}
		size := ""
		if done.SizeBytes != nil {
			size = fmt.Sprintf(", %d bytes", *done.SizeBytes)
		}
		g.printf("snapshot %s: %d tokens of slot %d%s, in %.0f ms\n  file     %s\n  restore  sakur4d restore %[1]s\n",
			done.SnapshotID, done.Tokens, done.Slot, size, done.ElapsedMS, done.FilePath)
		if done.Note != "" {
			g.printf("note: %s\n", done.Note)
		}
		return nil
	})
}

type restoreCmd struct {
	Path string `arg:"" help:"The snapshot's file or id."`
	Slot int    `default:"0" placeholder:"N" help:"The slot to load it into."`
	slotFlags
}

func (c *restoreCmd) Run(g *Globals) error {
	return c.with(g, func(snapshots session.Snapshots, scope fabric.Scope) error {
		done, err := snapshots.Restore(g.ctx, scope, c.Path, c.Slot)
		if err != nil {
			return err
		}
		if c.JSON {
			return g.printJSON(done)
		}
		g.printf("restored=%t in %.0f ms\n%s\n", done.Restored, done.RestoreTimeMS, done.Detail)
		return nil
	})
}
