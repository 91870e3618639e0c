package session

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"sakur4/evict"
	"sakur4/recall"
	"sakur4/receipt"
)

func (t *Turn) inject(n evict.Note) {
	n.Tokens = t.conv.Measure(n.Text)
	t.setPlan(t.view.plan.With(n))
	if t.receipt.Recall == nil {
		t.receipt.Recall = &receipt.Recall{}
	}
	if t.receipt.Recall.Tokens += n.Tokens; n.Kind == evict.Anchor {
		t.receipt.Recall.Anchors++
	} else {
		t.receipt.Recall.Passages += len(n.Refs)
	}
}

func (t *Turn) recallBudget() int {
	if t.server.Window == 0 {
		return t.config.RecallBudget
	}
	return min(t.config.RecallBudget, t.server.Window/6)
}

func (t *Turn) withinWindow(tokens int) int {
	if t.server.Window == 0 {
		return tokens
	}
	return min(tokens, t.limits().Ceiling-t.size(estimated))
}

// correct appends the corrections of recalled text that the prompt still shows, which itself must not
// change. One that has no room waits for the cut, which is then near.
func (t *Turn) correct(ctx context.Context) {
	var shown []string
	for _, n := range t.view.plan.Notes {
		if n.Kind == evict.Memory {
			shown = append(shown, n.Refs...)
		}
	}
	carrier := evict.Carrier(t.conv)
	if len(shown) == 0 || !t.trusted || carrier <= t.parent {
		return
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	corrections, err := recall.Corrections(ctx, t.store, shown)
	if err != nil {
		t.fault(receipt.Store, err)
	}
	for _, c := range corrections {
		room := t.withinWindow(math.MaxInt)
		if t.conv.precision = exact; t.conv.Measure(c.Text) <= room {
			t.inject(evict.Note{Kind: evict.Memory, At: carrier, Text: c.Text, Refs: c.Refs})
		}
	}
}

// wantsRecall is false for a retry, which must get the very prompt that it got before.
func (t *Turn) wantsRecall() bool {
	return t.config.RecallBudget > 0 && !t.request.Constrained && t.mayStore() &&
		evict.Carrier(t.conv) > t.parent && recall.Wanted(t.newest())
}

// newest returns the latest round.
func (t *Turn) newest() []recall.Message {
	var messages []recall.Message
	for i := evict.RoundAt(t.conv, evict.Carrier(t.conv)).From; i < t.conv.Len(); i++ {
		content := t.conv.content(i)
		m := recall.Message{Role: string(t.conv.Role(i)), Text: content.Text, Tool: t.conv.toolOf(i), Output: evict.IsOutput(t.conv, i)}
		for _, call := range content.Calls {
			m.Calls = append(m.Calls, call.Name+" "+call.Arguments)
		}
		messages = append(messages, m)
	}
	return messages
}

// recall adds to the newest message what bears on it and is not in the prompt.
func (t *Turn) recall(ctx context.Context) {
	t.correct(ctx)
	plan := t.view.plan
	evicted := plan.Gap.To > 0 || len(plan.Clips) > 0 || t.state.Shrunk || t.state.Lineage.Earlier != nil
	elsewhere := t.trusted && (t.caller.Session != "" || t.config.RecallProject)
	if !evicted && !elsewhere || !t.wantsRecall() {
		return
	}
	budget := t.withinWindow(t.recallBudget())
	r := recall.Request{
		Scope: t.scope, Named: t.caller.Session != "", Project: t.config.RecallProject, Trusted: t.trusted,
		Root: t.steps[0].node, Shrunk: t.state.Shrunk, Newest: t.newest(), Injected: map[string]bool{},
		InPrompt: func(i int) bool {
			return plan.Shows(i) && !slices.ContainsFunc(plan.Clips, func(c evict.Clip) bool { return c.At == i })
		},
		Shown: func(text string) bool {
			return slices.ContainsFunc(plan.Notes, func(n evict.Note) bool { return strings.Contains(n.Text, text) })
		},
		Earlier: func() string {
			var text strings.Builder
			for i := range evict.Carrier(t.conv) {
				if plan.Shows(i) {
					text.WriteString(t.conv.content(i).Text + "\n")
				}
			}
			return text.String()
		},
		Debt: t.state.Debt, Budget: budget, TokensPerByte: t.density(),
	}
	for _, n := range plan.Notes {
		for _, ref := range n.Refs {
			r.Injected[ref] = true
		}
	}
	// The search reads the store, so this request's own history must be there first.
	if evicted {
		if t.confirmKey(ctx); !t.mayStore() {
			return
		}
		if err := t.journal.record(t.newPath()); err != nil {
			t.fault(receipt.Store, fmt.Errorf("recording the history for recall: %w", err))
			return
		}
		for _, s := range t.steps {
			r.Path = append(r.Path, s.id())
		}
	}
	for _, s := range t.steps[max(0, len(r.Path)-len(r.Newest)):] {
		r.Recent = append(r.Recent, s.id())
	}
	t.reachEarlier(ctx, &r)
	t.conv.precision = exact
	for try := 0; try < 3 && r.Budget > 0; try++ {
		found, err := t.search(ctx, r)
		if err != nil || found.Text == "" {
			return
		}
		tokens := t.conv.Measure(found.Text)
		if tokens <= budget {
			t.inject(evict.Note{Kind: evict.Memory, At: evict.Carrier(t.conv), Text: found.Text, Refs: found.Refs})
			t.state.Debt = min(t.state.Debt+tokens, t.config.RecallBudget)
			return
		}
		r.TokensPerByte = max(r.TokensPerByte, float64(tokens)/float64(len(found.Text))) * 1.03
	}
}

func (t *Turn) search(ctx context.Context, r recall.Request) (recall.Result, error) {
	ctx, cancel := reading(ctx)
	defer cancel()
	found, err := recall.Select(ctx, t.store, r)
	if err != nil {
		t.fault(receipt.Store, fmt.Errorf("recalling: %w", err))
	} else if found.Degraded != nil {
		t.fault(receipt.Embedder, found.Degraded)
	}
	return found, err
}

// density returns the tokens per byte of this chat's text, going by its digests if it has any.
func (t *Turn) density() float64 {
	bytes, tokens := 0, 0
	for _, n := range t.view.plan.Notes {
		bytes, tokens = bytes+len(n.Text), tokens+n.Tokens
	}
	if bytes < 500 {
		return float64(t.server.Estimate(1000)) / 1000
	}
	return float64(tokens) / float64(bytes)
}
