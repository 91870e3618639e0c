package session

import (
	"context"
	"errors"
	"sync"

	"sakur4/backend"
	"sakur4/chat"
	"sakur4/evict"
	"sakur4/receipt"
)

// marker finds a place in a rendered prompt. It never reaches a model.
const marker = "sakur4-marker-7c1f0e52b9"

// follower returns the message that a client is likely to add after reply, with the marker for its text.
func follower(reply chat.Content) chat.Raw {
	next := chat.Content{Role: chat.User, Text: marker}
	if len(reply.Calls) > 0 {
		next.Role, next.CallID = chat.Tool, reply.Calls[0].ID
	}
	return next.Raw()
}

func (t *Turn) plants() bool {
	return t.accepted && t.profile().Aligned && t.server.Traits().Plants() && !t.request.CacheOff
}

// steer waits for room in the server, and readies its cache for the prompt.
func (t *Turn) steer(ctx context.Context) error {
	isOpening := evict.Opening(t.conv).To == t.conv.Len()
	if t.last == nil && t.parent < 0 && isOpening {
		t.probe(ctx) // later, it would push this chat out of its slot
	}
	need := backend.Need{Chat: t.chat, Prompt: t.size(atMost), Reply: t.request.MaxTokens, Choices: t.request.Choices}
	if t.cut != nil && t.cut.deletion != nil {
		need.Prompt = t.server.Window // the old prompt comes back first
	}
	var err error
	t.timed(&t.receipt.Timing.Queued, func() { t.lease, err = t.server.Admit(ctx, need) })
	if err != nil {
		return err
	}
	t.lease.OnFile = t.claimFile
	if t.accepted && t.profile().Aligned && t.server.Traits().Kind != "" && t.conv.Len() > 0 {
		t.timed(&t.receipt.Timing.Priming, func() { err = t.ready(ctx, isOpening) })
		if err != nil && !errors.Is(err, errMedia) {
			t.fault(receipt.Cache, err)
		}
	}
	t.receipt.Primed += t.lease.Prefilled
	t.lease.Launch()
	return ctx.Err()
}

func (t *Turn) ready(ctx context.Context, isOpening bool) error {
	plan, last := t.view.plan, t.last
	head := sync.OnceValues(func() ([]int32, error) { return t.head(plan) })
	whole := sync.OnceValues(func() ([]int32, error) { return t.conv.tokens(t.conv.prompt(plan), "") })
	arrival := backend.Arrival{Head: head, Whole: whole, WholeTokens: t.size(estimated), Extends: t.extendsReply(last)}
	arrival.HeadTokens = t.conv.Tokens(evict.Opening(t.conv), plan.Clips)
	if err := t.lease.MakeWay(ctx, arrival); err != nil {
		return err
	}
	if err := t.resume(ctx, arrival, isOpening); err != nil {
		return err
	}
	return t.keepStart(ctx, whole)
}

// resume brings the server to the last point at which it has the prompt cached.
func (t *Turn) resume(ctx context.Context, arrival backend.Arrival, isOpening bool) error {
	plan, last, head, whole := t.view.plan, t.last, arrival.Head, arrival.Whole
	cutIsNew := t.cut != nil || t.offered != nil && last != nil && last.pause.view.Load() != nil && !last.pause.ready.Load()
	isCold := isOpening && t.parent < 0 || t.lease.Before().Restarted && !t.wasRestored(ctx)
	switch {
	case t.cut != nil && t.cut.deletion != nil:
		kept := t.cut.deletion.Kept()
		// The reply can be no longer than what follows it in the new prompt.
		reply := t.cut.tokens[kept:max(kept, min(kept+t.lease.Generated(), len(t.cut.tokens)-1))]
		t.receipt.Predicted = new(kept + len(reply))
		return t.lease.Shift(ctx, *t.cut.deletion, reply)
	case t.plants() && (cutIsNew || isCold && arrival.HeadTokens < t.server.Window*3/5):
		if arrival.HeadTokens+plan.NoteTokens(evict.Digest) < backend.LeastHead/2 {
			return nil
		}
		tokens, err := head()
		if err != nil || len(tokens) < backend.LeastHead {
			return err
		}
		t.receipt.Predicted = new(len(tokens) - 2)
		return t.lease.Plant(ctx, tokens, t.mayStore())
	case t.folding.closed > 0:
		return t.rewind(ctx, head, whole)
	case last != nil && last.length() == t.conv.Len() && t.change(last).cause == "" && last.view == t.view:
		return t.lease.Repeat(ctx, whole)
	}
	return nil
}

// head returns the tokens that the next cut will keep unchanged, and the seam of that cut's digest.
func (t *Turn) head(plan evict.Plan) ([]int32, error) {
	end := max(plan.Gap.From, evict.Opening(t.conv).To)
	if t.conv.Role(end-1) == evict.Assistant {
		end = evict.Carrier(t.conv) + 1
	}
	return t.conv.tokens(t.conv.prompt(plan.With(evict.Note{At: plan.ShownUpTo(end - 1), Text: evict.Seam + marker})), marker)
}
