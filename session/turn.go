package session

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"sakur4/backend"
	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// Turn is one client request. Call Prepare, then Sent and perhaps Retry, then Finish, then Close.
type Turn struct {
	*Manager
	glance  fabric.Glance
	caller  Caller
	request *chat.Request
	scope   fabric.Scope
	arrived time.Time
	receipt receipt.Receipt

	server *backend.Server
	lease  *backend.Lease
	exit   func()
	// accepted is set once the server is known to take the caller's key, and
	// trusted if the caller may see pins and stored memories.
	accepted, trusted bool
	confirmed         bool // see confirmKey

	conv  *conversation
	steps []*step
	chat  backend.ChatKey
	last  *sent // the chat's previous prompt, if this process forwarded it

	compared struct {
		with *sent
		change
	}

	viewKey fabric.Hash
	parent  int   // where on the path the previous turn ended, or -1
	from    *mark // what that turn left
	view    *view
	state   markState
	cut     *cut         // made for this request
	offered *receipt.Cut // made earlier and adopted
	unsaved []keyedMark
	folding folding

	forwarded time.Time
	counted   func() // waits for the counting that Sent started
	reply     *chat.Content
}

// Begin starts a turn. arrived is when the request's last byte was read.
func (m *Manager) Begin(caller Caller, r *chat.Request, arrived time.Time) *Turn {
	m, glance := m.current()
	t := &Turn{Manager: m, glance: glance, caller: caller, request: r, arrived: arrived, view: &view{}, parent: -1, from: &mark{}, counted: func() {}}
	t.scope = fabric.Scope{Tenant: caller.tenant(), Project: caller.Project, Session: caller.Session}
	t.receipt = receipt.Receipt{At: arrived, Project: caller.Project, Model: r.Model, Mode: caller.Mode()}
	t.timed(&t.receipt.Timing.Queued, func() { t.exit = m.backend.Enter() })
	return t
}

// Prepare returns the body to forward, once the server is ready for it. It
// fails only with a *chat.Error, for a prompt that cannot fit, or when ctx ends.
func (t *Turn) Prepare(ctx context.Context) ([]byte, error) {
	return t.failOpen(func() ([]byte, error) {
		refused := t.connect(ctx)
		t.identify()
		if refused || !t.caller.Rewrites() {
			t.lease = t.server.Watch(t.chat)
			t.lease.Launch()
			return t.request.Original(), nil
		}
		return t.plan(ctx, nil)
	})
}

// Retry returns a smaller body after the server refused the last one as too
// large, or nil if there is none.
func (t *Turn) Retry(ctx context.Context, overflow *chat.Error) ([]byte, error) {
	if !t.caller.Rewrites() {
		return nil, nil
	}
	t.counted()
	t.release()
	t.accepted = true
	return t.failOpen(func() ([]byte, error) {
		t.conv.ctx, t.conv.err, t.conv.guessed = ctx, nil, false
		_ = t.conv.ask(func() error { return t.server.Refresh(ctx) })
		if t.server.Overflowed(overflow.Window); t.server.Window == 0 {
			return nil, nil
		}
		refused := t.conv.body(t.view.plan)
		body, err := t.plan(ctx, overflow)
		if slices.Equal(body, refused) {
			return nil, err
		}
		return body, err
	})
}

// failOpen forwards the client's own request if preparing another one panics.
func (t *Turn) failOpen(prepare func() ([]byte, error)) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.panicked(cause, "the request was forwarded unchanged")
			t.view, t.cut, body, err = &view{}, nil, t.request.Original(), nil
			if t.lease != nil {
				t.lease.Launch()
			}
		}
		t.forwarded = time.Now()
		timing := &t.receipt.Timing
		timing.Counting = milliseconds(t.conv.waited)
		timing.Overhead = max(0, milliseconds(t.forwarded.Sub(t.arrived))-timing.Counting-timing.Queued-timing.Priming)
	}()
	return prepare()
}

// survive keeps a panic in the turn's accounts from ending the reply, or the process.
func (t *Turn) survive(step func()) {
	defer func() {
		if cause := recover(); cause != nil {
			t.panicked(cause, "this receipt is incomplete")
		}
	}()
	step()
}

func (t *Turn) panicked(cause any, outcome string) {
	t.config.Log.Error("the planner failed", "error", cause, "stack", string(debug.Stack()))
	t.fault(receipt.Planner, errors.New("an internal error, shown in the log; "+outcome))
}

// connect reads the server's facts, and reports whether it refuses the caller's key.
func (t *Turn) connect(ctx context.Context) (refused bool) {
	counter := &counter{ctx: ctx, counts: map[uint64]int{}}
	t.conv = newConversation(t.request, counter)
	err := counter.ask(func() (err error) {
		t.server, err = t.backend.Server(ctx, t.request.Model, t.caller.Key)
		if t.accepted, refused = t.backend.Check(ctx, t.caller.Key); t.accepted && t.caller.Remote {
			t.trusted = t.backend.Gated(ctx)
		}
		return err
	})
	t.trusted = (t.trusted || !t.caller.Remote) && !t.caller.Foreign
	counter.server, counter.err = t.server, err
	return refused
}

func (t *Turn) identify() {
	t.steps = t.locate(t.scope, t.conv)
	opening := fabric.Sum(t.scope.Tenant[:], []byte(t.scope.Project))
	if len(t.steps) > 0 {
		opening = t.steps[evict.Opening(t.conv).To-1].node
	}
	if t.scope.Session == "" {
		t.scope.Session = "chat-" + t.store.Alias(opening).String()[:10]
	}
	t.receipt.Session = t.scope.Session
	t.chat = backend.ChatKey(fabric.Sum(opening[:], []byte(t.scope.Session), []byte(t.request.Model)))
	t.last, _ = t.chats.Get(t.chat)
}

func (t *Turn) mayStore() bool { return t.accepted && !t.caller.Private }

// confirmKey goes before anything is stored or primed ahead of the server's answer, which could be a 401.
func (t *Turn) confirmKey(ctx context.Context) {
	if t.accepted && !t.confirmed {
		t.confirmed = true
		_ = t.conv.ask(func() error { t.accepted = !t.backend.Revoked(ctx, t.caller.Key); return nil })
	}
}

// plan works out the prompt, stores the plan if it changed, and takes a place in the server.
func (t *Turn) plan(ctx context.Context, overflow *chat.Error) ([]byte, error) {
	if err := t.fit(ctx, overflow); err != nil {
		if large, ok := errors.AsType[*evict.TooLargeError](err); ok {
			return nil, chat.Overflow("the prompt cannot be cut to fit: "+large.Error(), large.Head+large.Latest, large.Window)
		}
		return nil, err
	}
	if t.view != t.from.view {
		t.confirmKey(ctx)
		t.unsaved = append(t.unsaved, t.ownMarks()...)
		if err := t.leave(t.unsaved); err != nil {
			t.fault(receipt.Store, err)
		} else if t.mayStore() {
			t.unsaved = nil
		}
	}
	body := t.conv.body(t.view.plan)
	return body, t.steer(ctx)
}

// Sent starts counting the prompt's new text while the server reads it, so
// that this turn's receipt and the next turn's plan need not wait for it.
func (t *Turn) Sent(ctx context.Context) {
	t.counted()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	t.conv.ctx, t.conv.precision = ctx, exact
	timer := time.AfterFunc(countingDelay, func() {
		defer close(done)
		t.survive(func() { t.breakdown() })
	})
	t.counted = func() {
		if timer.Stop() {
			timer.Reset(0)
		}
		select {
		case <-done:
		case <-time.After(countingGrace):
		}
		cancel()
		<-done
	}
}

const (
	// countingDelay lets the request itself reach the server first.
	countingDelay = 3 * time.Millisecond
	// countingGrace is how long the end of a reply waits for the receipt's counts.
	countingGrace = 250 * time.Millisecond
)

// Close ends the turn, and lends the pause that follows to the next cut.
func (t *Turn) Close() {
	t.release()
	t.exit()
	t.survive(func() {
		if t.cutIsNear() {
			t.server.InPause(t.chat, t.cutInPause)
		}
	})
}

func (t *Turn) release() {
	if t.lease != nil {
		t.lease.Release()
	}
}

func (t *Turn) fault(part receipt.Part, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	fault := receipt.Fault{Part: part, Detail: fmt.Sprintf("%.300s", err)}
	if !slices.Contains(t.receipt.Faults, fault) {
		t.receipt.Faults = append(t.receipt.Faults, fault)
		t.config.Log.Warn("fault", "part", part, "session", t.scope.Session, "error", err)
	}
}

// timed adds the time that do takes, less what it spends counting, to a figure of the receipt.
func (t *Turn) timed(ms *float64, do func()) {
	waited := func() time.Duration {
		if t.conv == nil {
			return 0
		}
		return t.conv.waited
	}
	began, counting := time.Now(), waited()
	do()
	*ms += milliseconds(time.Since(began) - (waited() - counting))
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
