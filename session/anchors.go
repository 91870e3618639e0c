package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// anchorBudget returns how many tokens the pins of one chat may take.
func anchorBudget(window int) int { return window / 4 }

// anchorText returns a pin as the model sees it.
func anchorText(a fabric.Anchor) string {
	return fmt.Sprintf("\n\n[%s] %s", strings.ToUpper(strings.ReplaceAll(string(a.Kind), "_", " ")), a.Text)
}

// syncAnchors takes back what was unpinned, and adds to the newest message each pin that the prompt lacks.
func (t *Turn) syncAnchors(ctx context.Context) error {
	carrier := evict.Carrier(t.conv)
	if !t.trusted || carrier < 0 || t.glance.NoAnchors && t.view.plan.NoteTokens(evict.Anchor) == 0 {
		return nil
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	anchors, err := t.store.Anchors(ctx, t.scope.Project, t.scope.Session)
	if err != nil {
		t.fault(receipt.Store, fmt.Errorf("reading the pins: %w", err))
		return nil
	}
	isNoteOf := func(a fabric.Anchor, n evict.Note) bool { return n.Kind == evict.Anchor && n.Refs[0] == a.ID.String() }
	unpinned := func(n evict.Note) bool {
		return n.Kind == evict.Anchor && !slices.ContainsFunc(anchors, func(a fabric.Anchor) bool { return isNoteOf(a, n) })
	}
	if before := t.view.plan; slices.ContainsFunc(before.Notes, unpinned) {
		t.setPlan(before.Without(unpinned))
		t.receipt.Cut = &receipt.Cut{
			Method: "retraction", Reason: "a pin was removed", Tokens: before.NoteTokens(evict.Anchor) - t.view.plan.NoteTokens(evict.Anchor),
		}
	}
	t.conv.precision = exact
	for _, a := range anchors {
		if !slices.ContainsFunc(t.view.plan.Notes, func(n evict.Note) bool { return isNoteOf(a, n) }) {
			t.inject(evict.Note{Kind: evict.Anchor, At: carrier, Text: anchorText(a), Refs: []string{a.ID.String()}})
		}
	}
	if tokens, window := t.view.plan.NoteTokens(evict.Anchor), t.server.Window; window > 0 && tokens > anchorBudget(window) {
		return chat.Overflow(fmt.Sprintf("the pins for this chat take %d tokens, and may take %d, a quarter of the window: "+
			"list them with `sakur4d anchors` and remove some with `sakur4d unpin`", tokens, anchorBudget(window)), tokens, window)
	}
	return nil
}
