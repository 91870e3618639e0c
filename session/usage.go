package session

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"

	"sakur4/fabric"
)

// Usage is what a provider said of one turn's tokens. A count that it did not give is nil, which is not 0.
type Usage struct {
	Prompt     int    `json:"prompt_tokens" min:"0" max:"1000000000" jsonschema:"The whole prompt, cached or not."`
	Completion int    `json:"completion_tokens" default:"0" min:"0" max:"1000000000"`
	Total      *int   `json:"total_tokens,omitzero" min:"0" max:"2000000000"`
	CacheRead  *int   `json:"cache_read_tokens,omitzero" min:"0" max:"1000000000" jsonschema:"Leave out if the provider gave none; 0 means a miss."`
	CacheWrite *int   `json:"cache_write_tokens,omitzero" min:"0" max:"1000000000"`
	Reasoning  *int   `json:"reasoning_tokens,omitzero" min:"0" max:"1000000000"`
	Provider   string `json:"provider,omitzero"`
	Model      string `json:"model,omitzero"`
}

// wholePrompt allows for providers, such as Anthropic, whose prompt count leaves out the cache's share.
// That shows when the cache's counts exceed it.
func (u Usage) wholePrompt() int {
	cache := 0
	for _, tokens := range []*int{u.CacheRead, u.CacheWrite} {
		if tokens != nil {
			cache += *tokens
		}
	}
	if cache > u.Prompt {
		return u.Prompt + cache
	}
	return u.Prompt
}

// Verdict says how a provider's cache served a turn.
type Verdict string

// The verdicts.
const (
	NotReported  Verdict = "not-reported"
	CacheMiss    Verdict = "cache-miss"
	PartialReuse Verdict = "partial-reuse"
	FullReuse    Verdict = "full-reuse"
	PrefixBroken Verdict = "PREFIX-BROKEN"
)

// UsageVerdict judges one reported turn.
type UsageVerdict struct {
	Turn       int     `json:"turn"`
	Verdict    Verdict `json:"verdict"`
	Headline   string  `json:"headline"`
	Detail     string  `json:"detail"`
	Regression bool    `json:"regression"`
	Cached     *int    `json:"cached_tokens"`
	Uncached   *int    `json:"uncached_tokens"`
	Stats      string  `json:"session_stats"`
}

// UsageStats sums up a session's reported turns.
type UsageStats struct {
	Turns int `json:"turns"`
	// Reported counts the turns that came with a cache figure. Prompt and Cached are the tokens of those alone.
	Reported   int     `json:"turns_reported"`
	Prompt     int     `json:"prompt_tokens"`
	Cached     int     `json:"cached_tokens"`
	Completion int     `json:"completion_tokens"`
	Breaks     int     `json:"prefix_breaks"`
	Last       Verdict `json:"last_verdict"`
}

func (s UsageStats) String() string {
	if s.Reported == 0 {
		return fmt.Sprintf("turns: %d; none came with a cache figure", s.Turns)
	}
	return fmt.Sprintf("turns: %d (%d with a cache figure); cached: %d of %d prompt tokens (%d%%); prefix breaks: %d",
		s.Turns, s.Reported, s.Cached, s.Prompt, percentOf(s.Cached, s.Prompt), s.Breaks)
}

func percentOf(part, whole int) int { return int(100 * int64(part) / int64(max(whole, 1))) }

// A usageRecord carries the session's state, so that a new turn needs only the one before it.
type usageRecord struct {
	Usage Usage
	Stats UsageStats
	// Compared is the latest turn that had a cache figure.
	Compared *Usage
}

// RecordUsage stores a turn that a harness sent to its provider without the proxy, and judges it.
func RecordUsage(ctx context.Context, store *fabric.Store, scope fabric.Scope, u Usage) (v UsageVerdict, err error) {
	const longestName = 256
	if len(u.Provider) > longestName || len(u.Model) > longestName {
		return v, errors.New("provider and model must be names of at most 256 bytes")
	}
	err = store.AppendUsage(ctx, scope, func(latest []byte) ([]byte, error) {
		var r usageRecord
		if latest != nil {
			if err := json.Unmarshal(latest, &r); err != nil {
				return nil, err
			}
		}
		v = judge(u, r.Compared)
		r.add(u, v)
		v.Turn, v.Stats = r.Stats.Turns, r.Stats.String()
		return json.Marshal(r)
	})
	return v, err
}

func (r *usageRecord) add(u Usage, v UsageVerdict) {
	s := &r.Stats
	r.Usage, s.Turns, s.Completion, s.Last = u, s.Turns+1, s.Completion+u.Completion, v.Verdict
	if u.CacheRead != nil {
		r.Compared, s.Reported, s.Prompt, s.Cached = &u, s.Reported+1, s.Prompt+u.wholePrompt(), s.Cached+*u.CacheRead
	}
	if v.Regression {
		s.Breaks++
	}
}

func judge(u Usage, before *Usage) UsageVerdict {
	if u.CacheRead == nil {
		return UsageVerdict{Verdict: NotReported, Headline: "The provider gave no cache figure",
			Detail: fmt.Sprintf("The prompt had %d tokens. How many were cached is unknown, which is not a miss.", u.wholePrompt())}
	}
	prompt, cached := u.wholePrompt(), *u.CacheRead
	v := UsageVerdict{
		Cached: &cached, Uncached: new(prompt - cached),
		Headline: fmt.Sprintf("%d of %d prompt tokens were cached (%d%%)", cached, prompt, percentOf(cached, prompt)),
		Detail:   fmt.Sprintf("The provider read %d tokens anew.", prompt-cached),
	}
	// Another model has a cache of its own.
	comparable := before != nil && before.Provider == u.Provider && before.Model == u.Model
	switch {
	case comparable && fell(*before.CacheRead, cached) && !fell(before.wholePrompt(), prompt):
		v.Verdict, v.Regression = PrefixBroken, true
		v.Detail = fmt.Sprintf("Cached tokens fell from %d to %d, while the prompt went from %d to %d: something early in the prompt changed, "+
			"or the provider's cache expired.", *before.CacheRead, cached, before.wholePrompt(), prompt)
	case cached == 0:
		v.Verdict = CacheMiss
	case percentOf(cached, prompt) >= 95:
		v.Verdict = FullReuse
	default:
		v.Verdict = PartialReuse
	}
	return v
}

// fell reports a drop of over a quarter.
func fell(from, to int) bool { return 4*int64(to) < 3*int64(from) }

// ProviderCache sums up the turns that were reported for a session. It returns nil if there are none.
func ProviderCache(ctx context.Context, store *fabric.Store, scope fabric.Scope) (*UsageStats, error) {
	latest, err := store.LatestUsage(ctx, scope)
	if latest == nil {
		return nil, err
	}
	var r usageRecord
	return &r.Stats, json.Unmarshal(latest, &r)
}
