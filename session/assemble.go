package session

import (
	"context"
	"errors"
	"slices"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// Assembled is what a session's window holds now, by category.
type Assembled struct {
	receipt.Breakdown
	// Folds is the part of the digests that is summaries of folds.
	Folds, Window int
	Estimated     bool
}

// Assemble sizes a session from the store: its chat after the cuts and folds so far, and its pins as they are now.
// A session with no episodes is an error, unless mayBeEmpty.
func (p Planner) Assemble(ctx context.Context, scope fabric.Scope, mayBeEmpty bool) (Assembled, error) {
	s, err := p.session(ctx, PlanRequest{Scope: scope})
	if errors.Is(err, errNoChat) && mayBeEmpty {
		s, err = p.sizer(ctx), nil
	}
	if err != nil {
		return Assembled{}, err
	}
	defer s.useKnownSizes()()
	anchors, err := p.Store.Anchors(ctx, scope.Project, scope.Session)
	if err != nil {
		return Assembled{}, err
	}
	a := Assembled{Folds: foldTokens(s.plan), Window: s.window}
	a.System, a.Tools = s.last.Breakdown.System, s.last.Breakdown.Tools
	a.Memory, a.Digests = s.plan.NoteTokens(evict.Memory), s.plan.NoteTokens(evict.Digest)
	if len(s.episodes) > 0 {
		a.History = max(0, s.live()-a.Total()-s.plan.NoteTokens(evict.Anchor))
	}
	_, a.Anchors = s.List(anchors)
	a.Estimated = s.Estimated()
	return a, nil
}

// FoldTokens returns how much of a stored turn's digests was summaries of folds.
func FoldTokens(ctx context.Context, store *fabric.Store, turn int64) (int, error) {
	turns, err := store.Turns(ctx, fabric.TurnFilter{ID: turn})
	if err != nil || len(turns) == 0 {
		return 0, err
	}
	plan, err := loadPlan(ctx, store, turns[0].Plan)
	return foldTokens(plan), err
}

func foldTokens(p evict.Plan) (tokens int) {
	for _, n := range p.Notes {
		if n.Kind == evict.Digest && slices.ContainsFunc(n.Refs, p.HasFold) {
			tokens += n.Tokens
		}
	}
	return tokens
}
