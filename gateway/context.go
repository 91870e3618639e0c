package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"sakur4/fabric"
	"sakur4/session"
)

// contextTools fold subtasks, plan cuts and save the server's cache.
var contextTools = []tool{
	newTool("memory.fold", adds,
		"Start a subtask with many steps, such as a search or a debugging run. memory.unfold later replaces those steps with your summary.", (*Call).fold),
	newTool("memory.unfold", adds, "End a subtask. Its steps leave the prompt, and only your summary stays.", (*Call).unfold),
	newTool("memory.recall_fold", reads, "Read all the steps of a subtask again.", (*Call).recallFold),
	newTool("context.plan_eviction", adds,
		"Show which episodes would leave a full context window, and the digest that replaces them. The proxy does this by itself.", (*Call).planEviction),
	newTool("session.snapshot", adds, "Save the server's cache of a chat to a file, so that it need not be read again after a restart.", (*Call).snapshot),
	newTool("session.restore", removes, "Load a file from session.snapshot into the server's cache.", (*Call).restore),
}

// planner works with estimates while the server is down.
func (c *Call) planner(ctx context.Context) (session.Planner, error) {
	server, err := c.Model(ctx)
	if server != nil {
		err = nil
	}
	return session.Planner{Store: c.Store, Server: server, Profile: c.Profile, Window: c.Window, Tenants: c.Tenants}, err
}

func (c *Call) place(ctx context.Context, in sessionArgs) (scope fabric.Scope, slot int, err error) {
	if slot, err = strconv.Atoi(cmp.Or(strings.TrimSpace(in.SlotID), "0")); err != nil || slot < 0 {
		return scope, 0, fmt.Errorf("slot_id must be a slot's number, from 0, and not %.40q", in.SlotID)
	}
	scope, err = c.Scope(ctx, in.SessionID)
	return scope, slot, err
}

type foldArgs struct {
	Description string `json:"description" jsonschema:"The subtask, in a few words."`
	Goal        string `json:"goal" jsonschema:"What it must find out or achieve."`
	sessionArgs
}

func (c *Call) fold(ctx context.Context, in foldArgs) (session.OpenedFold, error) {
	scope, _, err := c.place(ctx, in.sessionArgs)
	if err != nil {
		return session.OpenedFold{}, err
	}
	planner, err := c.planner(ctx)
	if err != nil {
		return session.OpenedFold{}, err
	}
	return planner.Fold(ctx, scope, in.Description, in.Goal)
}

type foldID struct {
	FoldID string `json:"fold_id" jsonschema:"As memory.fold returned it."`
}

// unfoldArgs takes a session like the other tools, though the fold knows its own.
type unfoldArgs struct {
	foldID
	ResultSummary string `json:"result_summary" jsonschema:"All that you will need later: findings, paths, names, what changed."`
	sessionArgs
}

func (c *Call) unfold(ctx context.Context, in unfoldArgs) (session.ClosedFold, error) {
	planner, err := c.planner(ctx)
	if err != nil {
		return session.ClosedFold{}, err
	}
	return planner.Unfold(ctx, c.Project, in.FoldID, in.ResultSummary)
}

func (c *Call) recallFold(ctx context.Context, in foldID) (session.FoldTrace, error) {
	planner, err := c.planner(ctx)
	if err != nil {
		return session.FoldTrace{}, err
	}
	return planner.RecallFold(ctx, c.Project, in.FoldID)
}

type planArgs struct {
	SessionID     string `json:"session_id" jsonschema:"The session; default means this chat."`
	SlotID        string `json:"slot_id" default:"0" jsonschema:"Has no effect."`
	Apply         bool   `json:"apply,omitzero" jsonschema:"Make the cut."`
	PendingRecall string `json:"pending_recall,omitzero" jsonschema:"Text that is about to join the prompt, and needs room."`
	Force         bool   `json:"force,omitzero" jsonschema:"Cut even below the trigger."`
	ContextWindow int    `json:"context_window,omitzero" min:"256" max:"1073741824" jsonschema:"The window to plan against, if not the server's."`
	Source        string `json:"source,omitzero" jsonschema:"proxy or committed, for a session that has both."`
}

func (c *Call) planEviction(ctx context.Context, in planArgs) (session.Eviction, error) {
	scope, _, err := c.place(ctx, sessionArgs{in.SessionID, in.SlotID})
	if err != nil {
		return session.Eviction{}, err
	}
	planner, err := c.planner(ctx)
	if err != nil {
		return session.Eviction{}, err
	}
	planner.Window = cmp.Or(in.ContextWindow, planner.Window)
	return planner.Plan(ctx, session.PlanRequest{Scope: scope, Source: in.Source, Pending: in.PendingRecall, Force: in.Force, Apply: in.Apply})
}

func (c *Call) snapshots(ctx context.Context) (session.Snapshots, error) {
	server, err := c.Model(ctx)
	return session.Snapshots{Store: c.Store, Server: server, Dir: c.SnapshotDir, Tenants: c.Tenants}, err
}

func (c *Call) snapshot(ctx context.Context, in sessionArgs) (session.Snapshot, error) {
	scope, slot, err := c.place(ctx, in)
	if err != nil {
		return session.Snapshot{}, err
	}
	snapshots, err := c.snapshots(ctx)
	if err != nil {
		return session.Snapshot{}, err
	}
	return snapshots.Save(ctx, scope, slot)
}

type restoreArgs struct {
	Path string `json:"path" jsonschema:"The file_path or snapshot_id that session.snapshot returned."`
	sessionArgs
}

func (c *Call) restore(ctx context.Context, in restoreArgs) (session.Restored, error) {
	scope, slot, err := c.place(ctx, in.sessionArgs)
	if err != nil {
		return session.Restored{}, err
	}
	snapshots, err := c.snapshots(ctx)
	if err != nil {
		return session.Restored{}, err
	}
	return snapshots.Restore(ctx, scope, in.Path, slot)
}
