package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sakur4/bench/internal/api"
)

const topTokens = 100

// A slot is one of the server's caches.
type slot struct {
	server api.Server
	id     int
}

type candidate struct {
	ID      int     `json:"id"`
	Logprob float64 `json:"logprob"`
}

type completion struct {
	Tokens []struct {
		Logprob float64     `json:"logprob"`
		Top     []candidate `json:"top_logprobs"`
	} `json:"completion_probabilities"`
	Timings struct {
		Cached int `json:"cache_n"`
	} `json:"timings"`
}

// complete fails unless at least cached tokens came from the cache, which is how the experiment
// knows that a cut was shifted and that no later request replaced the shifted tokens.
func (s slot) complete(ctx context.Context, prompt []int, cached int, options map[string]any) (completion, error) {
	request := map[string]any{"prompt": prompt, "id_slot": s.id, "n_predict": 0, "temperature": 0}
	maps.Copy(request, options)
	var c completion
	if err := s.server.Call(ctx, "/completion", request, &c); err != nil {
		return c, err
	}
	if c.Timings.Cached < cached {
		return c, fmt.Errorf("the server reused %d of %d tokens, not %d: can this model shift its cache?", c.Timings.Cached, len(prompt), cached)
	}
	return c, nil
}

// render returns the messages' tokens. A final assistant message is left open, to be continued.
func (s slot) render(ctx context.Context, messages []message) ([]int, error) {
	return s.server.Prompt(ctx, map[string]any{"messages": messages})
}

// An answer is how one cache continued a reply that stops just before the right word. A small model
// needs that cue: left to itself, it seldom answers the question with either cache.
type answer struct {
	right   bool        // the right word's first token is the likeliest
	logprob float64     // of that token
	top     []candidate // the likeliest tokens, best first
}

// ask appends a question to the messages, whose cached tokens it leaves as they are.
func (s slot) ask(ctx context.Context, messages []message, cached int, f fact) (answer, error) {
	replying := func(reply string) ([]int, error) {
		return s.render(ctx, slices.Concat(messages, []message{{"user", f.question}, {"assistant", reply}}))
	}
	cued, err := replying(f.cue)
	if err != nil {
		return answer{}, err
	}
	told, err := replying(f.String())
	if err != nil {
		return answer{}, err
	}
	word := told[len(cued)]

	// The bias forces the right token, and the server reports probabilities from before the bias.
	c, err := s.complete(ctx, cued, cached, map[string]any{"n_predict": 1, "n_probs": topTokens, "logit_bias": [][]int{{word, 1000}}})
	if err != nil {
		return answer{}, err
	}
	if len(c.Tokens) == 0 || len(c.Tokens[0].Top) == 0 {
		return answer{}, fmt.Errorf("no probabilities for %q", f)
	}
	next := c.Tokens[0]
	return answer{next.Top[0].ID == word, next.Logprob, next.Top}, nil
}
