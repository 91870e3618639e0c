package session

import (
	"math"
	"reflect"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/receipt"
)

// cut is a planned cut with what it takes to carry it out on the server.
type cut struct {
	*view
	report  evict.Report
	receipt *receipt.Cut
	drift   int
	// tokens is the new prompt, if the server could give it.
	tokens   []int32
	deletion *backend.Deletion // set for a shifted cut
}

// mayShift reports whether the server holds last, and could shift it into this request.
func (t *Turn) mayShift(last *sent) bool {
	return t.accepted && !t.config.NoShift && t.profile().Aligned && t.server.Traits().Shifts() && !t.request.CacheOff &&
		last != nil && t.change(last).cause == "" && t.server.Warm(t.chat)
}

// makeCut plans the cheapest cut. last is the prompt that the server has cached. It returns nil if there is nothing to cut.
func (t *Turn) makeCut(reason string, last *sent) (*cut, error) {
	before := t.size(exact)
	l := t.limits()
	if drift := t.state.Drift; drift > 0 {
		// The planner sees the sum of the rounds, and the server a prompt larger by this share.
		l.Trigger, l.Ceiling = l.Trigger*(before-drift)/before, l.Ceiling*(before-drift)/before
	}
	// A digest that closes up to a kept read can change the read's last token, which ends a shift there.
	for shifted := l; t.mayShift(last); shifted.NoReads = true {
		c, err := t.tryCut(shifted, true)
		if err != nil || c == nil {
			return nil, err
		}
		if t.findDeletion(c, last) {
			return t.describe(c, "shift", reason), nil
		}
		if shifted.NoReads || len(c.plan.Kept) == 0 {
			break
		}
	}
	c, err := t.tryCut(l, false)
	if err != nil || c == nil {
		return nil, err
	}
	return t.describe(c, t.unshiftedMethod(), reason), nil
}

func (t *Turn) unshiftedMethod() string {
	if t.plants() {
		return "checkpoint"
	}
	return "prefix"
}

func (t *Turn) tryCut(l evict.Limits, shift bool) (*cut, error) {
	prev := t.view.plan
	plan, report, err := evict.Cut(t.conv, prev, l, shift)
	if err != nil || report == (evict.Report{}) && reflect.DeepEqual(plan.Spans(t.conv), prev.Spans(t.conv)) {
		return nil, err
	}
	return t.cutOf(plan, report), nil
}

func (t *Turn) cutOf(plan evict.Plan, report evict.Report) *cut {
	c := &cut{view: &view{plan: plan}, report: report}
	if t.server.Counts() && t.conv.err == nil {
		// Without the tokens the cut is still right, only dearer.
		if tokens, err := t.conv.tokens(t.conv.prompt(plan), ""); err == nil {
			c.tokens, c.drift = tokens, len(tokens)-plan.Tokens(t.conv, math.MaxInt)
		}
	}
	return c
}

// findDeletion checks on the real tokens that the cut only deletes. Some
// templates move text about, and then a shift would save little.
func (t *Turn) findDeletion(c *cut, last *sent) bool {
	if c.tokens == nil {
		return false
	}
	old, err := t.conv.tokens(t.conv.upTo(last.length()).prompt(last.plan), "")
	if err != nil {
		return false
	}
	deletion := backend.FindDeletion(old, c.tokens)
	c.deletion = &deletion
	again := len(c.tokens) - deletion.Kept() - c.report.DigestTokens - t.tokensAfter(last.length())
	return again <= t.limits().Tail/4
}

// tokensAfter returns the size of the messages from the n-th on, to the nearest round.
func (t *Turn) tokensAfter(n int) (tokens int) {
	for to := t.conv.Len(); to > max(n, t.view.plan.Gap.To); {
		round := evict.RoundAt(t.conv, to-1)
		tokens, to = tokens+t.conv.Tokens(round, t.view.plan.Clips), round.From
	}
	return tokens
}

func (t *Turn) describe(c *cut, method, reason string) *cut {
	t.conv.precision = estimated // what was evicted unread is not worth counting
	r := c.report
	c.receipt = &receipt.Cut{
		Method: method, Reason: reason, Messages: r.Messages, DigestTokens: r.DigestTokens, Merged: r.Merged, Clipped: r.Clipped,
		Tokens:        max(0, t.view.plan.Tokens(t.conv, math.MaxInt)-c.plan.Tokens(t.conv, math.MaxInt)),
		PastedDropped: r.PastedDropped, TypedDropped: r.TypedDropped,
	}
	return c
}
