package gateway

import (
	"context"
	"fmt"
	"strings"

	"sakur4/fabric"
	"sakur4/receipt"
	"sakur4/session"
)

type receiptArgs struct {
	SessionID string `json:"session_id,omitzero" jsonschema:"Leave out to mean this chat."`
	Assemble  bool   `json:"assemble" default:"false" jsonschema:"Add up what the session holds now, instead of reporting its last turn."`
}

type receiptResult struct {
	Session   string    `json:"session_id"`
	Breakdown breakdown `json:"breakdown"`
	Total     int       `json:"total_tokens"`
	Window    int       `json:"context_window"`
	// Estimated covers the breakdown, and the total too when the server reported none.
	Estimated bool `json:"estimated"`
	Simulated bool `json:"simulated"`

	Status    receipt.Status `json:"cache_status"`
	Detail    string         `json:"cache_detail"`
	PrefillMS *float64       `json:"prompt_eval_ms"`
	Reused    *int           `json:"tokens_reused"`
	Prefilled *int           `json:"tokens_prefilled"`
	Eviction  *eviction      `json:"eviction"`
	// Provider sums up what context.record_usage was told.
	Provider *session.UsageStats `json:"provider_cache"`

	Rendered string `json:"rendered"`
	Stats    string `json:"stats"`
}

type breakdown struct {
	System  int `json:"system_prompt"`
	Anchors int `json:"pinned_anchors"`
	Memory  int `json:"retrieved_memory"`
	RepoMap int `json:"repo_map"` // never added to a prompt unasked; as a tool's result it is history
	History int `json:"raw_recent_history"`
	Tools   int `json:"tool_schemas"`
	Folds   int `json:"fold_summaries"`
	Other   int `json:"other"` // the digests of cuts
}

type eviction struct {
	Applied  bool   `json:"applied"`
	Tokens   int    `json:"tokens_reclaimed"`
	Snapshot bool   `json:"snapshot_taken"`
	Boundary string `json:"boundary"`
}

// statsTurns is how many of a session's latest turns its statistics cover.
const statsTurns = 20

func (c *Call) receipts(ctx context.Context, name string, limit int) ([]receipt.Receipt, error) {
	return session.Receipts(ctx, c.Store, fabric.TurnFilter{Project: c.Project, Session: name, Tenants: c.Tenants, Limit: limit})
}

func (c *Call) receipt(ctx context.Context, in receiptArgs) (receiptResult, error) {
	scope, err := c.Scope(ctx, in.SessionID)
	if err != nil {
		return receiptResult{}, err
	}
	if strings.TrimSpace(in.SessionID) == "" && scope.Session == defaultSession {
		if scope.Session, err = c.usedLast(ctx); err != nil {
			return receiptResult{}, err
		}
	}
	turns, err := c.receipts(ctx, scope.Session, statsTurns)
	if err != nil {
		return receiptResult{}, err
	}
	usage, err := session.ProviderCache(ctx, c.Store, scope)
	if err != nil {
		return receiptResult{}, err
	}
	var result receiptResult
	if len(turns) == 0 || in.Assemble {
		result, err = c.assemble(ctx, scope, strings.TrimSpace(in.SessionID) == "" || scope.Session == defaultSession || usage != nil)
	} else {
		result, err = c.reportTurn(ctx, &turns[0])
	}
	if err != nil {
		return result, err
	}
	result.Session, result.Stats = scope.Session, "latest "+receipt.Sum(turns).String()
	if result.Provider = usage; usage != nil {
		result.Rendered += fmt.Sprintf("  %-9s %s\n", "provider", usage)
	}
	return result, nil
}

// usedLast is for a caller that no chat sent, such as a person: "default" if that is in use, or else the latest turn's session.
func (c *Call) usedLast(ctx context.Context) (string, error) {
	chats, err := c.Store.Chats(ctx, c.Project, defaultSession, c.Tenants)
	if err != nil || len(chats) > 0 {
		return defaultSession, err
	}
	latest, err := c.receipts(ctx, "", 1)
	if err != nil || len(latest) == 0 {
		return defaultSession, err
	}
	return latest[0].Session, nil
}

// split tells the summaries of folds from the other digests.
func split(b receipt.Breakdown, folds int) breakdown {
	return breakdown{System: b.System, Anchors: b.Anchors, Memory: b.Memory, History: b.History, Tools: b.Tools, Folds: folds, Other: b.Digests - folds}
}

func (c *Call) assemble(ctx context.Context, scope fabric.Scope, mayBeEmpty bool) (receiptResult, error) {
	planner, err := c.planner(ctx)
	if err != nil {
		return receiptResult{}, err
	}
	a, err := planner.Assemble(ctx, scope, mayBeEmpty)
	about := map[bool]string{true: "about "}[a.Estimated]
	return receiptResult{
		Breakdown: split(a.Breakdown, a.Folds), Total: a.Total(), Window: a.Window, Estimated: a.Estimated, Simulated: planner.Server.Simulated,
		Status: receipt.Unknown, Detail: "added up from the store; no server has reported on this prompt",
		Rendered: fmt.Sprintf("session %q holds %s%d tokens of a window of %d\n  system %d, tools %d, pins %d, memory %d, digests %d, history %d\n",
			scope.Session, about, a.Total(), a.Window, a.System, a.Tools, a.Anchors, a.Memory, a.Digests, a.History),
	}, err
}

func (c *Call) reportTurn(ctx context.Context, r *receipt.Receipt) (receiptResult, error) {
	folds, err := session.FoldTokens(ctx, c.Store, r.ID)
	result := receiptResult{
		Breakdown: split(r.Breakdown, folds), Total: r.Breakdown.Total(), Window: r.Window, Estimated: r.Estimated, Simulated: r.Simulated,
		Status: r.Status, Detail: r.Line(), PrefillMS: r.PrefillMS, Reused: r.Reused, Prefilled: r.Prefilled, Rendered: r.String(),
	}
	if r.Prompt != nil {
		result.Total = *r.Prompt
	}
	if r.Miss != nil {
		result.Detail += fmt.Sprintf(": %s; %s", r.Miss.Detail, r.Miss.Remedy)
	}
	if r.Cut != nil {
		result.Eviction = &eviction{Applied: true, Tokens: r.Cut.Tokens, Boundary: r.Cut.String()}
	}
	return result, err
}

func (c *Call) latestReceiptText(ctx context.Context) (string, error) {
	latest, err := c.receipts(ctx, c.caller.Session, 1)
	if err != nil || len(latest) == 0 {
		return "No turn of this project has gone through the proxy with your key.", err
	}
	return latest[0].String(), nil
}
