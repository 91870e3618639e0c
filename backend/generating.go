package backend

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"
)

// Generating reports whether a slot is at work, for the proxy or for anyone else. It never loads or wakes a
// model, though asking puts off a model's sleep. A server that is absent or does not say counts as idle.
func (b *Backend) Generating(ctx context.Context) bool {
	b.idle.mu.Lock()
	serving := b.idle.clients > 0 || b.idle.job != nil
	b.idle.mu.Unlock()
	if serving || b.config.Off {
		return serving
	}
	return b.generating(ctx, "")
}

func (b *Backend) generating(ctx context.Context, model string) bool {
	s, err := b.Server(ctx, model, "")
	if err != nil || s.Refresh(ctx) != nil { // the model may have fallen asleep since the facts were read
		return false
	}
	if s.router && model == "" {
		listed, _ := s.call(ctx, "/v1/models", nil, nil)
		return slices.ContainsFunc(gjson.GetBytes(listed, `data.#(status.value=="loaded")#.id`).Array(), func(id gjson.Result) bool {
			return id.Str != "" && b.generating(ctx, id.Str)
		})
	}
	if !s.Llama || !s.Loaded {
		return false
	}
	slots, err := s.call(ctx, "/slots", nil, nil)
	// The server answers between two batches, so one that is slow to do so is in the middle of a prompt.
	return err != nil && !Answered(err) || gjson.GetBytes(slots, `#(is_processing==true)`).Exists()
}
