package session

import (
	"cmp"
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// resetCaches drops all that stands for rows of the store.
func (m *Manager) resetCaches() {
	m.paths, _ = lru.New[pathKey, *step](2048)
	m.marks, _ = lru.New[fabric.Hash, *mark](2048)
	m.shadows, _ = lru.New[fabric.Hash, *shadow](256)
}

// current returns the Manager for the store's present era. After a forget, by any process, that is a copy
// with empty caches. Turns that are still running keep the old one, so they cannot bring anything back.
func (m *Manager) current() (*Manager, fabric.Glance) {
	ctx, cancel := reading(context.Background())
	defer cancel()
	// If the store cannot be read, cutting goes on from memory, and the turn's own reads report the fault.
	glance, _ := m.store.Glance(ctx)
	for {
		stored := m.journal.latest.Load()
		latest := cmp.Or(stored, m)
		if glance.Era <= latest.journal.era {
			return latest, glance
		}
		next := *latest
		next.journal = &journal{glance.Era, m.journal.backlog}
		next.resetCaches()
		m.journal.latest.CompareAndSwap(stored, &next)
	}
}

// forgottenCut describes the recalled text that a forget took out of the previous turn's plan, if there is any.
func (t *Turn) forgottenCut() *receipt.Cut {
	if t.last == nil || t.parent < 0 || t.parent != t.last.length()-1 || t.change(t.last).cause != "" {
		return nil
	}
	tokens := t.last.plan.NoteTokens(evict.Memory) - t.from.view.plan.NoteTokens(evict.Memory)
	if tokens <= 0 {
		return nil
	}
	return &receipt.Cut{Method: "retraction", Reason: "recalled text was forgotten", Tokens: tokens}
}
