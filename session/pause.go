package session

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"sakur4/backend"
	"sakur4/backend/shift"
	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// pause is the work done for a chat between two of its requests.
type pause struct {
	view      atomic.Pointer[view] // the cut, once it is offered
	ready     atomic.Bool          // only the tail is left to prefill
	prefilled atomic.Int64
}

// rhythm is how a chat's client uses the time between its requests.
type rhythm struct {
	// paused has a bit for each of the last turns, set if a pause came before it.
	paused uint8
	// hurried is set, until the next cut, when a pause ended before most of its cut was prefilled.
	hurried bool
}

// longPause is how long a hurried client must be silent before its chat is cut: it waits for a person then.
const longPause = 2 * time.Second

// rhythm returns the chat's rhythm with this turn in it.
func (t *Turn) rhythm() rhythm {
	if t.last == nil {
		return rhythm{}
	}
	r := t.last.rhythm
	if r.paused <<= 1; t.arrived.Sub(t.last.ended) > backend.Quiet*7/5 {
		r.paused |= 1
	}
	if cut, miss := t.receipt.Cut, t.receipt.Miss; cut != nil {
		r.hurried = cut.InPause && miss != nil && miss.Tokens > t.receipt.Background
	}
	return r
}

// countsOnPauses reports whether the next cut can be left to a pause, instead of looking for a cheap turn.
func (t *Turn) countsOnPauses() bool {
	r := t.rhythm()
	return !t.config.NoPrefill && !r.hurried && bits.OnesCount8(r.paused) >= 6
}

func (t *Turn) cutIsNear() bool {
	if t.config.NoPrefill || !t.caller.Rewrites() || t.receipt.Outcome != receipt.Complete || t.receipt.Prompt == nil || t.reply == nil ||
		!t.profile().Aligned || t.server.Traits().Kind == "" || t.request.CacheOff || evict.Carrier(t.conv) != t.conv.Len()-1 {
		return false
	}
	t.conv.precision = estimated
	tokens := *t.receipt.Prompt
	if t.receipt.Generated != nil {
		tokens += *t.receipt.Generated
	}
	return evict.Near(t.conv, t.view.plan, t.limits(), tokens, t.state.Pace)
}

// cutInPause makes the coming cut now, offers it to the chat's next request, and prefills it.
func (t *Turn) cutInPause(ctx context.Context, lease *backend.Lease) {
	last, ok := t.chats.Get(t.chat)
	if !ok || last.view != t.view {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.config.Log.Error("the planner failed in a pause", "error", cause)
		}
	}()
	if last.rhythm.hurried {
		lease.Postpone(longPause)
	}
	t.conv.ctx, t.conv.err, t.state.Stopped = ctx, nil, false
	err := t.prefillCut(ctx, lease, last)
	last.pause.prefilled.Store(int64(lease.Prefilled))
	if err != nil && ctx.Err() == nil && !errors.Is(err, backend.ErrInterrupted) && !errors.Is(err, errMedia) {
		t.config.Log.Warn("could not cut in the pause", "session", t.scope.Session, "error", err)
	}
}

func (t *Turn) prefillCut(ctx context.Context, lease *backend.Lease, last *sent) error {
	lease.OnFile = t.claimFile
	c, err := t.makeCut("a cut was near, and the client was idle", last)
	if err != nil || c == nil || c.tokens == nil || c.report.Clipped > 0 {
		return err
	}
	c.receipt.InPause = true
	head, err := t.head(c.plan)
	if err != nil {
		return err
	}
	err = lease.Step(ctx, func() error {
		if err := t.leave(t.offer(t.conv.Len()-1, c)); errors.Is(err, fabric.ErrForgotten) {
			return backend.ErrInterrupted
		} else if err != nil {
			t.config.Log.Warn("fault", "part", receipt.Store, "session", t.scope.Session, "error", err)
		}
		last.pause.view.Store(c.view)
		if c.deletion == nil {
			return nil
		}
		return lease.Shift(ctx, *c.deletion, nil)
	})
	cached := 0
	if err == nil && t.plants() {
		err = lease.Plant(ctx, head, t.mayStore())
	} else if t.server.Traits().Kind == backend.Plain {
		cached = len(head) - c.report.DigestTokens - 2
	}
	if err != nil {
		return err
	}
	last.pause.ready.Store(true)

	// A template that drops reasoning renders the tail anew once the next message is there.
	next := sync.OnceValue(func() []int32 {
		if tokens, err := t.conv.tokens(t.afterReply(c.plan), marker); err == nil {
			return tokens
		}
		return c.tokens
	})
	stable := len(c.tokens)
	if t.state.Pace.Reasons {
		stable = shift.Common(next(), c.tokens)
	}
	// Stop short of the prompt's end once, so that a checkpoint is there if the client alters the reply.
	if err := lease.Prefill(ctx, c.tokens[:max(stable-1, 0)], max(cached, 0)); err != nil {
		return err
	}
	return lease.Prefill(ctx, next()[:max(len(next())-2, 0)], 0)
}

// afterReply returns the next request's likely messages, with the marker for what the client will add.
func (t *Turn) afterReply(plan evict.Plan) []chat.Raw {
	return append(t.conv.prompt(plan), t.reply.Raw(), follower(*t.reply))
}
