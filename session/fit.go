package session

import (
	"context"
	"math"

	"sakur4/chat"
	"sakur4/evict"
	"sakur4/receipt"
)

func (t *Turn) profile() evict.Profile {
	return t.config.Profile.Resolve(t.server.Traits().Resumes())
}

func (t *Turn) limits() evict.Limits {
	l := t.profile().Limits(t.server.Window, t.state.Pace, t.request.MaxTokens, t.config.Keep)
	l.Early = l.Early && !t.countsOnPauses()
	return l
}

// size returns the prompt's tokens under the current plan. Past two windows it stops counting.
func (t *Turn) size(p precision) int {
	t.conv.precision = p
	if last := t.last; p != exact && last != nil && last.measured && last.view == t.view && t.change(last).cause == "" {
		return last.prompt + t.tokensAfter(last.length())
	}
	limit := math.MaxInt
	if t.server.Window > 0 {
		limit = 2 * t.server.Window
	}
	return t.view.plan.Tokens(t.conv, limit) + t.state.Drift
}

// fit settles the plan: the one inherited, with the pins of the moment, a cut if one is due, and recalled text.
func (t *Turn) fit(ctx context.Context, overflow *chat.Error) error {
	refusedPlan := t.view.plan
	reason, err := t.inherit(ctx)
	if err != nil {
		return err
	}
	if reason != "" && overflow == nil {
		// A cut must not go by what a server said before it restarted.
		known := t.server.Facts
		if t.conv.ask(func() error { return t.server.Refresh(ctx) }) == nil && t.server.Facts != known {
			clear(t.conv.counts)
			if reason, err = t.inherit(ctx); err != nil {
				return err
			}
		}
	}
	if overflow != nil {
		t.conv.precision = exact
		counted := refusedPlan.Tokens(t.conv, 4*t.server.Window)
		if actual := max(overflow.PromptTokens, t.server.Window); actual > counted && counted < 4*t.server.Window {
			t.state.Drift = actual - counted
		}
		if t.size(exact) > t.limits().Trigger {
			reason = "the server found the prompt too large"
		}
	}
	if reason != "" {
		t.confirmKey(ctx)
		t.probe(ctx)
		if err := t.cutNow(reason); err != nil {
			return err
		}
		if err := t.syncAnchors(ctx); err != nil {
			return err
		}
	}
	t.recall(ctx)
	return ctx.Err()
}

// inherit takes over the previous turn's plan, and returns why it needs a cut, or "".
func (t *Turn) inherit(ctx context.Context) (string, error) {
	t.cut, t.offered, t.receipt.Recall = nil, nil, nil
	t.findView(ctx)
	// What followed a turn of this process's own was offered here too, so the store need not be asked.
	isOwn := t.last != nil && t.parent >= 0 && t.last.leaf == t.steps[t.parent]
	if t.server.Window > 0 && (!isOwn || t.marks.Contains(t.offerKey(t.parent))) {
		t.takeOffer(ctx, t.limits())
	}
	t.obey(ctx)
	if err := t.syncAnchors(ctx); err != nil || t.server.Window == 0 {
		return "", err
	}
	return t.due(), nil
}

// due waits for the server to count new text only when the prompt could be past the trigger.
func (t *Turn) due() string {
	l, plan := t.limits(), t.view.plan
	// A retry gets the very prompt that it got before, while that still has room.
	if t.parent >= 0 && t.parent == t.conv.Len()-1 {
		l.Trigger, l.Early = l.Ceiling, false
	}
	shift := t.mayShift(t.last)
	if t.state.Stopped && t.offered == nil {
		return "the window stopped the last reply"
	}
	if t.size(atMost) <= l.Trigger && evict.Due(t.conv, plan, l, t.size(estimated), shift) == "" {
		return ""
	}
	tokens := t.size(exact)
	reason := evict.Due(t.conv, plan, l, tokens, shift)
	if reason != "" && tokens < 2*l.Window && (!t.state.Measured || t.state.Pace.Reasons) && t.server.Counts() {
		// Rounds counted alone show reasoning that the template drops from the whole.
		if whole, err := t.conv.tokens(t.conv.prompt(plan), ""); err == nil {
			t.state.Drift += len(whole) - tokens
			return evict.Due(t.conv, plan, l, len(whole), shift)
		}
	}
	return reason
}

func (t *Turn) cutNow(reason string) error {
	c, err := t.makeCut(reason, t.last)
	if err != nil || c == nil {
		return err
	}
	t.cut, t.view, t.state.Drift = c, c.view, c.drift
	if len(c.plan.Folds) == len(t.from.view.plan.Folds) { // where a new fold ends depends on this request's own messages
		t.unsaved = t.offer(t.parent, c)
	}
	return nil
}

// probe learns how the model's cache works, if that is not known yet.
func (t *Turn) probe(ctx context.Context) {
	if t.accepted && t.config.Profile.NeedsTraits() {
		t.timed(&t.receipt.Timing.Priming, func() {
			if err := t.server.Probe(ctx, false); err != nil {
				t.fault(receipt.Cache, err)
			}
		})
	}
}
