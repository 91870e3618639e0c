package backend

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

const anySlot = -1

// prime is a request that prefills tokens and generates nothing.
type prime struct {
	Prompt any `json:"prompt"` // tokens, or an empty string
	Slot   int `json:"id_slot"`
	// MinRun asks the server to shift runs of at least this many cached tokens into place.
	MinRun int  `json:"n_cache_reuse"`
	Cached bool `json:"cache_prompt"`

	Predict int      `json:"n_predict"`
	Fields  []string `json:"response_fields"`
}

// primed is the server's account of a prime.
type primed struct{ slot, reused, prefilled int }

// send makes the request through net/http, which can cancel it.
func (l *Lease) send(ctx context.Context, p prime) (primed, error) {
	if l.unattended && l.SwappedOut(ctx) {
		return primed{}, ErrInterrupted
	}
	p.Fields = []string{"id_slot", "timings"}
	request, _ := json.Marshal(p)
	query, request := l.routed(nil, request)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.backend.address("/completion", query), bytes.NewReader(request))
	if err != nil {
		return primed{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	if l.key != "" {
		req.Header.Set("Authorization", "Bearer "+l.key)
	}
	resp, err := l.backend.transport.RoundTrip(req)
	if err != nil {
		return primed{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err = errors.Join(err, statusError("/completion", resp.StatusCode, body)); err != nil {
		return primed{}, err
	}
	if p.Prompt == "" {
		return primed{}, nil
	}
	figures := gjson.GetManyBytes(body, "id_slot", "timings.cache_n", "timings.prompt_n")
	if slices.ContainsFunc(figures, func(r gjson.Result) bool { return r.Type != gjson.Number }) {
		return primed{}, errors.New("/completion did not report its slot and cache")
	}
	return primed{int(figures[0].Int()), int(figures[1].Int()), int(figures[2].Int())}, nil
}

// run sends a prime as one step of the lease, and keeps the books.
func (l *Lease) run(ctx context.Context, p prime) (result primed, err error) {
	err = l.Step(ctx, func() error {
		l.state(func(c *cacheState) { c.primed = nil })
		if result, err = l.send(ctx, p); err != nil {
			return err
		}
		l.Prefilled += result.prefilled
		if report := l.backend.config.Prefilled; report != nil && l.unattended {
			report(result.prefilled)
		}
		l.state(func(c *cacheState) {
			c.launched(l.chat, p.Cached, l.sharesSlots())
			if tokens, ok := p.Prompt.([]int32); ok && p.Cached {
				c.primed, c.primedSlot = tokens, result.slot
			}
		})
		return nil
	})
	return result, err
}

// prime brings a slot to hold tokens. A build before b9231 aborts when a
// recurrent model's usable state already ends exactly where the prompt does, so
// tokens must end with a nonce unless the caller knows that it does not.
func (l *Lease) prime(ctx context.Context, tokens []int32, slot int) (primed, error) {
	return l.run(ctx, prime{Prompt: tokens, Slot: slot, Cached: true})
}

// wipe replaces a slot's state and checkpoints with one token, and returns the
// slot. Unless it is pinned, the server first saves that slot to its RAM cache.
func (l *Lease) wipe(ctx context.Context, slot int) (int, error) {
	// Always the same prompt, so that the RAM cache holds at most one of them.
	result, err := l.run(ctx, prime{Prompt: []int32{firstID}, Slot: slot})
	return result.slot, err
}

// flush moves the idle chats to the RAM cache, where the server then looks for
// the next prompt. Slots with windows of their own stay as they are.
func (l *Lease) flush(ctx context.Context) error {
	traits := l.Traits()
	if l.Slots > 1 && !traits.SharedPool {
		return nil
	}
	slot, err := l.wipe(ctx, anySlot)
	if err != nil || l.Slots == 1 || traits.Kind != Windowed || !l.alone() {
		return err
	}
	// On b9222 even that one token keeps a sliding window from loading into another
	// slot. An empty prompt clears the other slots and leaves nothing, but repeats its
	// slot's last figures as if it had read them, so it runs where the wipe just did.
	if _, err = l.wipe(ctx, (slot+1)%l.Slots); err == nil {
		_, err = l.run(ctx, prime{Prompt: "", Slot: slot})
	}
	return err
}

// touch makes the server choose a slot for tokens and consult its RAM cache as
// it would for a real prompt, and no more: the ids that pad the prompt are in
// no vocabulary, so it is refused before anything is computed. llama-server has
// no other way to copy a slot to that cache, or to load from it without a prefill.
func (l *Lease) touch(ctx context.Context, tokens []int32, padding int) error {
	return l.Step(ctx, func() error {
		_, err := l.send(ctx, prime{Prompt: slices.Concat(tokens, slices.Repeat([]int32{math.MaxInt32}, padding)), Slot: anySlot, Cached: true})
		if statusOf(err) == http.StatusBadRequest {
			return nil
		}
		return errors.Join(errors.New("/completion did not refuse an unknown token"), err)
	})
}

// copyToRAM copies the slot that starts with tokens and leaves it as it is. The
// server saves a slot when a prompt shares less than half of it.
func (l *Lease) copyToRAM(ctx context.Context, tokens []int32) error {
	return l.touch(ctx, tokens[:len(tokens)*2/5], 1)
}

// fetch loads the RAM cache's best match for tokens into the least recently used
// slot. The server looks there when no slot shares a tenth of the prompt.
func (l *Lease) fetch(ctx context.Context, tokens []int32) error {
	return l.touch(ctx, tokens, 10*len(tokens))
}

// Ids in this range are in every vocabulary.
const firstID, idCount = 4, 250

var nonces = func() *atomic.Uint32 {
	var counter atomic.Uint32
	counter.Store(rand.Uint32())
	return &counter
}()

// withNonce returns tokens and two more that no cached prompt has there.
func withNonce(tokens []int32) []int32 {
	n := nonces.Add(1)
	return append(slices.Clip(tokens), int32(firstID+n%idCount), int32(firstID+n/idCount%idCount))
}
