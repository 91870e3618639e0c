package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sakur4/bench/internal/api"
)

const (
	answerTokens = 12
	topTokens    = 100
)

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
	Content string `json:"content"`
	Tokens  []struct {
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

// An answer is how one cache responded to one question.
type answer struct {
	right   bool        // the greedy reply holds the right word
	logprob float64     // of the right word's first token, after the fact's own cue
	top     []candidate // the likeliest tokens at that point
}

// ask appends a question to the messages, whose cached tokens it leaves as they are.
func (s slot) ask(ctx context.Context, messages []message, cached int, f fact) (answer, error) {
	asked := slices.Concat(messages, []message{{"user", f.question}})
	var prompts [3][]int
	for i, opening := range [][]message{nil, {{"assistant", f.cue}}, {{"assistant", f.String()}}} {
		var err error
		if prompts[i], err = s.render(ctx, slices.Concat(asked, opening)); err != nil {
			return answer{}, err
		}
	}
	open, cued, told := prompts[0], prompts[1], prompts[2]

	free, err := s.complete(ctx, open, cached, map[string]any{"n_predict": answerTokens})
	if err != nil {
		return answer{}, err
	}
	// The bias forces the right token, and the server reports probabilities from before the bias.
	forced, err := s.complete(ctx, cued, cached, map[string]any{
		"n_predict": 1, "n_probs": topTokens, "logit_bias": [][]int{{told[len(cued)], 1000}},
	})
	if err != nil {
		return answer{}, err
	}
	if len(forced.Tokens) == 0 {
		return answer{}, fmt.Errorf("no probabilities for %q", f)
	}
	return answer{strings.Contains(free.Content, f.answer), forced.Tokens[0].Logprob, forced.Tokens[0].Top}, nil
}
