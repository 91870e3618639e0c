package embedded

import (
	"context"
	"slices"
)

// minSimilarity is the default of -sps.
const minSimilarity = 0.1

// await calls pick, with the lock held, until it returns an idle slot. The lock
// is held again when await returns.
func (s *Server) await(ctx context.Context, pick func() *slot) (*slot, error) {
	for ctx.Err() == nil {
		if sl := pick(); sl != nil && !sl.busy() {
			return sl, nil
		}
		released := s.released
		s.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return nil, context.Cause(ctx)
}

func (s *Server) announce() {
	close(s.released)
	s.released = make(chan struct{})
}

// slotAt wraps around, as the server does with an id that is too large.
func (s *Server) slotAt(id int) *slot { return s.slots[id%len(s.slots)] }

// choose returns the task's slot, swapped with the RAM cache when the task
// would waste most of it, or nil when the task must wait.
func (s *Server) choose(t *task) *slot {
	candidates := s.slots
	if t.pin >= 0 {
		candidates = []*slot{s.slotAt(t.pin)}
	}
	idle := slices.DeleteFunc(slices.Clone(candidates), (*slot).busy)
	if len(idle) == 0 {
		return nil
	}
	if t.pin >= 0 && (s.config.Rules == B9222 || len(idle[0].tokens) == 0) {
		return idle[0]
	}
	var chosen *slot
	best := likeness{similarity: minSimilarity}
	for _, sl := range idle {
		// A slot that a pin reaches by wrapping around never counts as similar.
		if l := compare(sl.tokens, t.prompt); l.similarity > best.similarity && t.pin < len(s.slots) {
			chosen, best = sl, l
		}
	}
	if chosen == nil {
		chosen = s.leastUsed(idle)
	}
	if best.keep < 0.5 && !s.config.NoRAMCache {
		s.ram.store(chosen)
		s.ram.fetch(chosen, t.prompt)
	}
	return chosen
}

// leastUsed breaks ties towards the last slot on b9222. Later builds prefer
// an empty slot, and the first.
func (s *Server) leastUsed(idle []*slot) *slot {
	if s.config.Rules == B9222 {
		slices.Reverse(idle)
	} else if empty := slices.DeleteFunc(slices.Clone(idle), func(sl *slot) bool { return len(sl.tokens) > 0 }); len(empty) > 0 {
		idle = empty
	}
	return slices.MinFunc(idle, func(a, b *slot) int { return a.lastUsed - b.lastUsed })
}

// parkIdle moves idle slots to the RAM cache, which the server does whenever a
// task starts. Slots with pools of their own are left alone, or by later builds copied.
func (s *Server) parkIdle() {
	if s.config.NoRAMCache || !s.config.unified() && s.config.Rules == B9222 {
		return
	}
	for _, sl := range s.slots {
		if sl.resting() {
			s.ram.store(sl)
			if s.config.unified() {
				sl.clear()
			}
		}
	}
}

// decode adds a batch to the slot. A full pool costs first the idle slots their
// cache, unsaved, and then every running request its answer.
func (s *Server) decode(sl *slot, batch []int32) error {
	for _, other := range sl.pool {
		if other.resting() && sl.room() < len(batch) {
			other.clear()
		}
	}
	if sl.room() < len(batch) {
		s.failRunning(errPoolFull)
		return errPoolFull
	}
	sl.decode(batch)
	return nil
}

func (s *Server) failRunning(cause error) {
	for _, sl := range s.slots {
		if sl.busy() {
			sl.fail(cause)
			sl.clear()
		}
	}
}
