package backend

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// Probe learns the model's traits, unless they are known and again is false.
// It prefills about 500 tokens, and only on an idle server that has the model loaded.
func (s *Server) Probe(ctx context.Context, again bool) error {
	wanted := func() bool {
		s.model.mu.Lock()
		defer s.model.mu.Unlock()
		return s.Counts() && s.Loaded && (again || s.model.traits.Kind == "" && !s.model.unprobed)
	}
	if !wanted() {
		return nil
	}
	l := &Lease{Server: s, unattended: true}
	if !l.tryAlone() {
		return nil
	}
	defer l.Release()
	if !wanted() || s.busy(ctx, anySlot) {
		return nil
	}
	// A probe that is cut short would have to be paid for twice.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	traits, err := l.probe(ctx)
	if err != nil {
		s.model.mu.Lock()
		defer s.model.mu.Unlock()
		s.model.unprobed = !unauthorized(err)
		return err
	}
	s.learn(func(t *Traits) { *t = traits })
	s.backend.config.Log.Info("probed the server's cache", "model", s.Model, "kind", traits.Kind, "tokens", l.Prefilled)
	return nil
}

// busy reports whether the server says that a slot, or any, is at work.
func (s *Server) busy(ctx context.Context, slot int) bool {
	body, _ := s.call(ctx, "/slots", nil, nil)
	return slices.ContainsFunc(gjson.ParseBytes(body).Array(), func(r gjson.Result) bool {
		return r.Get("is_processing").Bool() && (slot == anySlot || int(r.Get("id").Int()) == slot)
	})
}

func (l *Lease) probe(ctx context.Context) (Traits, error) {
	var failed error
	slot := anySlot
	// reused sends a prompt to the probe's slot and returns how much of it was cached.
	reused := func(p prime) int {
		if failed != nil {
			return 0
		}
		p.Cached = true
		var result primed
		result, failed = l.run(ctx, p)
		slot = result.slot
		return result.reused
	}
	text := make([]int32, 100)
	for i := range text {
		text[i] = firstID + 1 + rand.Int32N(idCount-1)
	}
	differing := func(n int) []int32 { return withNonce(append(slices.Clip(text[:n]), firstID)) }

	t := Traits{Kind: Recurrent}
	reused(prime{Prompt: text, Slot: anySlot})
	t.Checkpoints = reused(prime{Prompt: differing(98), Slot: slot}) > 0
	held := differing(70)
	if reused(prime{Prompt: held, Slot: slot}) == 70 {
		// Only now is a shift safe to try: a hybrid accepts one, and keeps the deleted text in its state.
		t.Kind, held = Windowed, withNonce(slices.Concat(text[:20], text[30:70]))
		if reused(prime{Prompt: held, Slot: slot, MinRun: 16}) >= 60 {
			t.Kind = Plain
		}
	}

	// Copy the slot, spoil its end, empty it, and see whether the copy comes back whole.
	if failed == nil && l.copyToRAM(ctx, held) == nil {
		reused(prime{Prompt: withNonce(held[:len(held)-20]), Slot: slot})
		_, err := l.wipe(ctx, slot)
		failed = errors.Join(failed, err)
		t.RAMCache = reused(prime{Prompt: withNonce(held), Slot: anySlot}) > len(held)-20
	}
	if l.Slots > 1 && failed == nil {
		// A shared pool empties idle slots when another starts, but only into a RAM cache. Without one, assume it.
		_, failed = l.wipe(ctx, anySlot)
		t.SharedPool = !t.RAMCache || reused(prime{Prompt: withNonce(held), Slot: slot}) == 0
	}
	return t, failed
}
