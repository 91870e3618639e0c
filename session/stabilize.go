package session

import (
	"bytes"
	"context"
	"fmt"

	"sakur4/fabric"
	"sakur4/receipt"
)

// longestSpelling bounds the tools whose spelling is remembered.
const longestSpelling = 1 << 20

// Stabilize undoes the client's changes that carry no meaning, if the user asked for that. Call it before Prepare.
func (t *Turn) Stabilize(ctx context.Context) {
	if !t.config.Stabilize || !t.caller.Rewrites() {
		return
	}
	t.survive(func() {
		r := t.request
		if stable, err := r.Dialect.Parse(r.Stable(t.firstSpelling(ctx))); err == nil {
			t.request = stable
		}
	})
}

func (t *Turn) spellingKey(kind string, tools []byte) fabric.Hash {
	return fabric.Sum(t.scope.Tenant[:], []byte(t.scope.Project), []byte(t.request.Dialect.Name), []byte(kind), tools)
}

func (t *Turn) hasSpelling() bool {
	return t.request.Tools != nil && len(t.request.Tools) <= longestSpelling
}

// firstSpelling returns the request's tools as they were first sent. Sorting them would need
// no memory, but a model must write a call's arguments in the order that their schema has.
func (t *Turn) firstSpelling(ctx context.Context) []byte {
	if !t.hasSpelling() {
		return t.request.Tools
	}
	if first, ok := t.spellings.Get(t.spellingKey("stored", t.request.Tools)); ok {
		return first
	}
	key := t.spellingKey("meaning", t.request.ToolsMeaning())
	first, ok := t.spellings.Get(key)
	if !ok {
		first = t.storedSpelling(ctx, key)
		t.spellings.Add(key, first)
	}
	return first
}

func (t *Turn) storedSpelling(ctx context.Context, key fabric.Hash) []byte {
	ctx, cancel := reading(ctx)
	defer cancel()
	var parts []string
	n, m, err := t.store.FindMark(ctx, []fabric.Hash{key})
	if err == nil && n >= 0 {
		parts, err = t.store.Plan(ctx, m.Plan)
	}
	if err != nil {
		t.fault(receipt.Store, fmt.Errorf("reading the order of the tools: %w", err))
	}
	if len(parts) != 1 {
		return bytes.Clone(t.request.Tools)
	}
	return []byte(parts[0])
}

// storeSpelling lets a restarted proxy forward the same tools. If the store fails, the next turn tries again.
func (t *Turn) storeSpelling() {
	if !t.config.Stabilize || !t.caller.Rewrites() || !t.hasSpelling() {
		return
	}
	tools := t.request.Tools
	stored := t.spellingKey("stored", tools)
	if _, ok := t.spellings.Get(stored); ok {
		return
	}
	ctx, cancel := t.journal.writing(len(tools))
	defer cancel()
	if _, err := t.store.SavePlan(ctx, t.scope, []string{string(tools)}, fabric.Mark{Key: t.spellingKey("meaning", t.request.ToolsMeaning())}); err == nil {
		t.spellings.Add(stored, bytes.Clone(tools))
	}
}
