package embedded

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded/chatml"
)

var endOfTurn = tokenID(chatml.End)

// task is one request for text, from its wait for a slot to its last token.
type task struct {
	prompt      []int32
	userStarts  []int // where user messages begin; for chats on later builds only
	pin         int   // id_slot, or negative
	minRun      int   // n_cache_reuse
	limit       int   // tokens to generate, or negative
	ignoreCache bool

	// progress is told how far the prefill is, at its start and after each batch.
	progress func(processed int)
	// script returns the tokens that the model will say, and emit is told of each by its index.
	script func() []int32
	emit   func(index int)

	id        int
	slot      *slot
	cached    int
	generated int  // counting the end of the turn
	finished  bool // the model ended its turn before any limit
}

// newTask reads the options that all completion routes share.
func newTask(body gjson.Result, prompt []int32) *task {
	options := body.Map()
	number := func(keys ...string) int {
		for _, key := range keys {
			if options[key].Type == gjson.Number {
				return int(options[key].Int())
			}
		}
		return -1
	}
	return &task{
		prompt:      prompt,
		pin:         number("id_slot"),
		minRun:      number("n_cache_reuse"),
		limit:       number("n_predict", "max_completion_tokens", "max_tokens"),
		ignoreCache: options["cache_prompt"].Type == gjson.False,
		progress:    func(int) {},
	}
}

func (s *Server) run(ctx context.Context, t *task) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer s.release(t)
	if err := s.locked(ctx, func() error { return s.launch(ctx, t, fail) }); err != nil || len(t.prompt) == 0 {
		return err
	}
	if err := s.prefill(ctx, t); err != nil {
		return err
	}
	return s.generate(ctx, t)
}

// locked runs one step of a task, unless the task was cancelled or has failed.
func (s *Server) locked(ctx context.Context, step func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return step()
}

// launch keeps the server's order of events. A prompt with an invalid token has
// already moved prompts to and from RAM, and one that is too long has also
// parked the idle slots.
func (s *Server) launch(ctx context.Context, t *task, fail context.CancelCauseFunc) error {
	sl, err := s.await(ctx, func() *slot { return s.choose(t) })
	if err != nil {
		return err
	}
	if slices.ContainsFunc(t.prompt, func(token int32) bool { return token < 0 || token >= vocabularySize }) {
		return invalid("Prompt contains invalid tokens")
	}
	s.clock++
	t.id, t.slot, sl.fail = s.clock, sl, fail
	s.parkIdle()
	switch {
	case len(t.prompt) == 0:
		return nil
	case len(t.prompt) >= s.config.Window:
		return overflow(len(t.prompt), s.config.Window)
	}
	if err := sl.resume(t); err != nil {
		s.aborted = true
		s.reset()
		return err
	}
	t.cached = len(sl.tokens)
	return nil
}

func (s *Server) release(t *task) {
	if t.slot == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	t.slot.fail, t.slot.lastUsed = nil, s.clock
	s.announce()
}

func (s *Server) prefill(ctx context.Context, t *task) error {
	var delay time.Duration
	if s.config.Delay != nil {
		delay = s.config.Delay(t.prefilled())
	}
	t.progress(t.cached)
	for done := t.cached; done < len(t.prompt); t.progress(done) {
		var batch []int32
		err := s.locked(ctx, func() error {
			batch = t.slot.nextBatch(t)
			if err := s.decode(t.slot, batch); err != nil {
				return err
			}
			s.prefilled += len(batch)
			return nil
		})
		if err != nil {
			return err
		}
		share := time.Duration(float64(delay) * float64(len(batch)) / float64(len(t.prompt)-done))
		if share > 0 {
			select {
			case <-time.After(share):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		delay -= share
		done += len(batch)
	}
	return nil
}

// generate says at least one token. The last one is never decoded, so it is not cached.
func (s *Server) generate(ctx context.Context, t *task) error {
	tokens := append(t.script(), endOfTurn)
	count := min(len(tokens), s.config.Window-len(t.prompt))
	if t.limit >= 0 {
		count = min(count, max(t.limit, 1))
	}
	for i := range count {
		if err := s.locked(ctx, func() error {
			if i == 0 {
				return nil
			}
			return s.decode(t.slot, tokens[i-1:i])
		}); err != nil {
			return err
		}
		t.generated++
		if t.finished = i == len(tokens)-1; !t.finished {
			t.emit(i)
		}
	}
	return nil
}

func (t *task) prefilled() int { return len(t.prompt) - t.cached }

// timings charges a simulated millisecond for each token.
func (t *task) timings() object {
	return object{
		"cache_n":  t.cached,
		"prompt_n": t.prefilled(), "prompt_ms": t.prefilled(), "prompt_per_token_ms": 1, "prompt_per_second": 1000,
		"predicted_n": t.generated, "predicted_ms": t.generated, "predicted_per_token_ms": 1, "predicted_per_second": 1000,
	}
}
