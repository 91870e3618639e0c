package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sakur4/fabric"
	"sakur4/receipt"
)

// OpenedFold is the result of opening a fold.
type OpenedFold struct {
	FoldID string `json:"fold_id"`
	// Checkpoint is always null: the server's checkpoints have no names.
	Checkpoint    *string `json:"checkpoint"`
	TokenPosition int     `json:"token_position"`
	TokensAtOpen  int     `json:"tokens_at_open"`
	CacheNote     string  `json:"cache_note"`
	NextSteps     string  `json:"next_steps"`
}

// Fold opens a fold in the scope's session.
func (p Planner) Fold(ctx context.Context, scope fabric.Scope, description, goal string) (OpenedFold, error) {
	f := fabric.Fold{Scope: scope, Description: strings.TrimSpace(description), Goal: strings.TrimSpace(goal)}
	if f.Description == "" || f.Goal == "" {
		return OpenedFold{}, errors.New("a fold needs a description and a goal")
	}
	note := "If this chat goes through the proxy, the server resumes from here once the fold is closed."
	chat, err := p.find(ctx, scope, "")
	if err == nil {
		if f.TokensAtOpen, err = p.tokensNow(ctx, chat); !chat.Committed {
			note = "The server resumes from here once the fold is closed."
		}
	}
	if err != nil && !errors.Is(err, errNoChat) {
		return OpenedFold{}, err
	}
	f, err = p.Store.OpenFold(ctx, f)
	return OpenedFold{
		FoldID: f.ID.String(), TokenPosition: f.TokensAtOpen, TokensAtOpen: f.TokensAtOpen, CacheNote: note,
		NextSteps: "Do the subtask. Then call memory.unfold with this fold_id and a result_summary that holds all you will need later.",
	}, err
}

func (p Planner) tokensNow(ctx context.Context, chat fabric.Chat) (int, error) {
	if chat.Committed {
		s, err := p.read(ctx, chat)
		if err != nil {
			return 0, err
		}
		return s.live(), nil
	}
	turn, err := p.Store.LatestTurn(ctx, chat)
	if err != nil {
		return 0, err
	}
	r, err := receiptOf(turn)
	return valueOr(r.Prompt, r.Breakdown.Total()) + valueOr(r.Generated, 0), err
}

// ClosedFold is the result of closing a fold.
type ClosedFold struct {
	FoldID          string `json:"fold_id"`
	TokensReclaimed int    `json:"tokens_reclaimed"`
	EpisodesFolded  int    `json:"episodes_folded"`
	// RollbackPerformed says that a proxied chat's prompt goes back to the fold's start with its next request.
	RollbackPerformed bool   `json:"rollback_performed"`
	RollbackDetail    string `json:"rollback_detail"`
	TraceRetrievable  bool   `json:"trace_retrievable"`
}

// Unfold closes a fold, whose trace summary then replaces.
func (p Planner) Unfold(ctx context.Context, project, id, summary string) (ClosedFold, error) {
	f, err := p.fold(ctx, project, id)
	switch f.Summary = strings.TrimSpace(summary); {
	case err != nil:
		return ClosedFold{}, err
	case !f.IsOpen():
		return ClosedFold{}, fmt.Errorf("%s is closed already%s", f.ID, p.knownFolds(ctx, project))
	case f.Summary == "":
		return ClosedFold{}, errors.New("result_summary is empty, and it is all that would stay in the prompt")
	}
	traces, err := p.Store.Traces(ctx, f, p.Tenants)
	if err != nil {
		return ClosedFold{}, err
	}
	closed := ClosedFold{FoldID: f.ID.String(), TraceRetrievable: true, RollbackDetail: "No turn through the proxy joined this fold, so there is no prompt to take back."}
	for _, trace := range traces {
		s, err := p.read(ctx, trace.Chat)
		if err != nil {
			return ClosedFold{}, err
		}
		if !s.Committed && s.last.Mode != receipt.Managed {
			closed.RollbackDetail = "The proxy may not rewrite this chat's requests, so its prompt stays as it is."
			continue
		}
		if trace.End.Depth <= s.leaf {
			before := tokensOf(s, s.plan)
			f.TokensReclaimed = max(f.TokensReclaimed, before-tokensOf(s, s.closed(f, trace.Start, trace.End.Depth, p.limits(s))))
		}
		if !s.Committed {
			closed.RollbackPerformed, closed.RollbackDetail = true, "From the next request on, the summary replaces the fold's steps, and the server resumes from its start."
		}
	}
	traces, err = p.Store.CloseFold(ctx, f, p.Tenants)
	for _, trace := range traces {
		closed.EpisodesFolded += len(trace.Episodes)
		closed.TraceRetrievable = closed.TraceRetrievable && p.maySee(trace)
	}
	closed.TokensReclaimed = f.TokensReclaimed
	return closed, err
}

// FoldTrace is a fold with all that was said in it.
type FoldTrace struct {
	FoldID          string          `json:"fold_id"`
	Description     string          `json:"description"`
	Goal            string          `json:"goal"`
	Status          string          `json:"status"`
	ResultSummary   *string         `json:"result_summary"`
	TokensAtOpen    int             `json:"tokens_at_open"`
	TokensReclaimed int             `json:"tokens_reclaimed"`
	CreatedAt       string          `json:"created_at"`
	ClosedAt        *string         `json:"closed_at"`
	Episodes        []FoldedEpisode `json:"episodes"`
}

// FoldedEpisode is one message of a fold's trace.
type FoldedEpisode struct {
	EpisodeID  string  `json:"episode_id"`
	Seq        int     `json:"seq"`
	Role       string  `json:"role"`
	ToolName   *string `json:"tool_name"`
	TokenCount int     `json:"token_count"`
	Content    string  `json:"content"`
}

// RecallFold returns a fold's trace, so far if it is open.
func (p Planner) RecallFold(ctx context.Context, project, id string) (FoldTrace, error) {
	f, err := p.fold(ctx, project, id)
	if err != nil {
		return FoldTrace{}, err
	}
	result := FoldTrace{
		FoldID: f.ID.String(), Description: f.Description, Goal: f.Goal, Status: "open",
		TokensAtOpen: f.TokensAtOpen, TokensReclaimed: f.TokensReclaimed, CreatedAt: f.Opened.UTC().Format(time.RFC3339),
	}
	if !f.IsOpen() {
		result.Status, result.ResultSummary, result.ClosedAt = "closed", &f.Summary, new(f.Closed.UTC().Format(time.RFC3339))
	}
	traces, err := p.Store.Traces(ctx, f, p.Tenants)
	s := p.sizer(ctx)
	for _, trace := range traces {
		if !p.maySee(trace) {
			return FoldTrace{}, fmt.Errorf("the trace of %s is in a chat that sent another API key to the proxy: send that key here too", f.ID)
		}
		episodes, err := p.Store.Episodes(ctx, trace.Episodes)
		if err != nil {
			return FoldTrace{}, err
		}
		for n, e := range episodes {
			text := display(e, nil)
			folded := FoldedEpisode{EpisodeID: e.ID.String(), Seq: trace.Start + n + 1, Role: e.Role, TokenCount: s.size(text), Content: text}
			if e.Tool != "" {
				folded.ToolName = &e.Tool
			}
			result.Episodes = append(result.Episodes, folded)
		}
	}
	return result, err
}

func (p Planner) isTenant(tenant fabric.Hash) bool {
	return p.Tenants == nil || slices.Contains(p.Tenants, tenant)
}

func (p Planner) maySee(t fabric.Trace) bool { return t.Committed || p.isTenant(t.Scope.Tenant) }

// fold returns the fold that a user's id names.
func (p Planner) fold(ctx context.Context, project, typed string) (fabric.Fold, error) {
	id, _ := fabric.ParseFoldID(typed)
	f, err := p.Store.Fold(ctx, id)
	if errors.Is(err, fabric.ErrNotFound) || err == nil && !p.isTenant(f.Scope.Tenant) {
		return fabric.Fold{}, fmt.Errorf("unknown fold %.80q%s", typed, p.knownFolds(ctx, project))
	}
	return f, err
}

// mostListed bounds the valid names that an error offers.
const mostListed = 10

func (p Planner) knownFolds(ctx context.Context, project string) string {
	folds, _ := p.Store.Folds(ctx, project, p.Tenants, mostListed)
	if folds == nil {
		return ": this project has no folds; memory.fold opens one"
	}
	names := make([]string, len(folds))
	for i, f := range folds {
		if names[i] = fmt.Sprintf("%s (closed, %.40q)", f.ID, f.Description); f.IsOpen() {
			names[i] = fmt.Sprintf("%s (open, %.40q)", f.ID, f.Description)
		}
	}
	return ": the latest folds are " + strings.Join(names, ", ")
}
