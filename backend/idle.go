package backend

import (
	"context"
	"errors"
	"sync"
	"time"

	"sakur4/backend/shift"
)

const (
	// Quiet is how long a client must have been silent before the server is given work.
	Quiet = 100 * time.Millisecond
	// grace is how long a request waits for the side request in flight. The
	// server notices a hang-up only once a second, and until then would give
	// the request another, empty slot; so work is sliced to finish within this.
	grace = 90 * time.Millisecond
	slice = 60 * time.Millisecond
)

// ErrInterrupted ends work in a pause when a client comes back.
var ErrInterrupted = errors.New("a client's request came first")

var errNotKept = errors.New("the server did not resume from what its slot held")

// idler runs at most one job, and only while no client is being served.
type idler struct {
	mu      sync.Mutex
	clients int
	closed  bool
	job     *job
}

type job struct {
	start    time.Time
	stopped  chan struct{} // closed when no further step may start
	stepping chan struct{} // full during a step
	done     <-chan struct{}
	cancel   context.CancelFunc
}

// Enter stops any work in the pause, and holds new work off until leave is called.
func (b *Backend) Enter() (leave func()) {
	i := &b.idle
	i.mu.Lock()
	defer i.mu.Unlock()
	i.clients++
	i.interrupt()
	return sync.OnceFunc(func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.clients--
	})
}

func (i *idler) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	i.interrupt()
}

func (i *idler) interrupt() {
	j := i.job
	if j == nil {
		return
	}
	i.job = nil
	close(j.stopped)
	select {
	case j.stepping <- struct{}{}:
	case <-time.After(grace):
	}
	j.cancel()
}

// InPause runs work in the background if the chat is the one that the server
// ran last and nothing else is running. The next request interrupts it.
func (s *Server) InPause(chat ChatKey, work func(context.Context, *Lease)) {
	i := &s.backend.idle
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed || i.clients > 0 || i.job != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{start: time.Now().Add(Quiet), stopped: make(chan struct{}), stepping: make(chan struct{}, 1), done: ctx.Done(), cancel: cancel}
	own := *s
	l := &Lease{Server: &own, chat: chat, unattended: true, job: j}
	if !l.tryAlone() {
		cancel()
		return
	}
	i.job = j
	s.backend.work.Go(func() {
		defer func() {
			l.Release()
			i.mu.Lock()
			defer i.mu.Unlock()
			defer cancel()
			if i.job == j {
				i.job = nil
			}
		}()
		fit := false
		l.state(func(c *cacheState) { fit = c.last == chat && (l.Slots == 1 || c.slice >= leastSlice) })
		if fit && l.Refresh(ctx) == nil && l.Loaded && l.identity == s.identity && !l.busy(ctx, anySlot) {
			work(ctx, l)
		}
	})
}

// Postpone makes the pause's first step wait longer.
func (l *Lease) Postpone(d time.Duration) { l.job.start = l.job.start.Add(d) }

// Step runs do without a client's request coming between its parts.
// In a pause it first waits for quiet, and fails once a client is back.
func (l *Lease) Step(ctx context.Context, do func() error) error {
	j := l.job
	if j == nil {
		return do()
	}
	select {
	case <-time.After(time.Until(j.start)):
	case <-j.stopped:
	}
	select {
	case j.stepping <- struct{}{}:
	case <-ctx.Done():
		return ErrInterrupted
	}
	l.job = nil // steps inside this one are part of it
	defer func() {
		l.job = j
		<-j.stepping
	}()
	select {
	case <-j.stopped:
		return ErrInterrupted
	default:
		return do()
	}
}

// A slice is at most one of the server's batches. Below leastSlice the server is too slow to be lent a pause.
const leastSlice, mostSlice = 8, 2048

// Prefill extends the slot that was last primed, or else the best match, to hold tokens.
// In a pause it does so in slices, each of which stays useful if a client returns.
func (l *Lease) Prefill(ctx context.Context, tokens []int32, cached int) error {
	for {
		slot, size := anySlot, 0
		l.state(func(c *cacheState) {
			if size = max(c.slice, leastSlice); c.primed != nil && c.last == l.chat {
				slot, cached = c.primedSlot, shift.Common(c.primed, tokens)
			}
		})
		if cached >= len(tokens) {
			return nil
		}
		part := tokens[:min(cached+size, len(tokens))]
		if slot == anySlot {
			part = withNonce(part) // what the slot holds is not known for certain
		}
		var took time.Duration
		var result primed
		err := l.Step(ctx, func() (err error) {
			began := time.Now()
			result, err = l.prime(ctx, part, slot)
			took = time.Since(began)
			return err
		})
		if err != nil {
			return err
		}
		if result.reused < cached-microBatch-64 && slot != anySlot {
			return errNotKept
		}
		l.state(func(c *cacheState) {
			c.of(l.chat).prefilled(result.reused, len(part))
			if result.prefilled >= size {
				c.timed(result.prefilled, took)
			}
		})
	}
}

// Idle waits for the work in the pause, if there is any.
func (b *Backend) Idle() {
	b.idle.mu.Lock()
	j := b.idle.job
	b.idle.mu.Unlock()
	if j != nil {
		<-j.done
	}
}
