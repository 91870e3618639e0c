package backend

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// wholePool is the weight of a request that runs alone.
const wholePool = 1 << 20

// gate admits requests to one model's slots.
type gate struct {
	pool *semaphore.Weighted
	// launch is held from a request's first side request until it goes upstream,
	// because every launch in between would move idle slots about.
	launch  *semaphore.Weighted
	running *atomic.Int32
}

func newGate() gate {
	return gate{semaphore.NewWeighted(wholePool), semaphore.NewWeighted(1), new(atomic.Int32)}
}

// ChatKey tells chats apart.
type ChatKey [16]byte

// Need is the room that a request may take in the server.
type Need struct {
	Chat ChatKey
	// Prompt may be an upper bound. Reply is 0 if the request sets none.
	Prompt, Reply, Choices int
}

// Lease is a request's place in the server. It is for one goroutine.
type Lease struct {
	*Server
	// Prefilled counts the tokens that the lease's side requests prefilled.
	Prefilled int
	// Restored is set when a head came back from a slot file or the RAM cache.
	Restored bool
	// OnFile is told of a slot file before it is written, and can refuse it. It may be nil.
	OnFile func(name string) error

	chat       ChatKey
	weight     int64
	launching  bool
	unattended bool // no client waits
	job        *job
	contested  bool
	before     held // what the server held of the chat when the lease began
}

// Admit waits until the request can run to its end. When a shared pool fills,
// llama-server fails every running request, so a reply with no bound is taken
// to need all that is left of the window.
func (s *Server) Admit(ctx context.Context, need Need) (*Lease, error) {
	l := &Lease{Server: s, chat: need.Chat, weight: 1}
	// The traits are shared, so they can be known while this caller's facts still are not.
	if traits := s.Traits(); traits.Kind != "" && s.Slots > 0 {
		l.weight = wholePool / int64(s.Slots) * int64(min(need.Choices, s.Slots))
		if traits.SharedPool {
			tokens := int64(s.Window)
			// b9222 aborts if a sliding window's checkpoint must load while another slot is in use.
			if need.Reply > 0 && traits.Kind != Windowed {
				tokens = min(tokens, int64(need.Prompt)+int64(need.Reply)*int64(min(need.Choices, s.Slots))+1)
			}
			l.weight = max(l.weight, tokens*wholePool/int64(max(s.Window, 1)))
		}
	}
	g := s.model.gate
	if err := g.pool.Acquire(ctx, l.weight); err != nil {
		return nil, err
	}
	if err := g.launch.Acquire(ctx, 1); err != nil {
		g.pool.Release(l.weight)
		return nil, err
	}
	l.begin()
	return l, nil
}

// Watch returns a lease that only follows the cache, for a request that must not be delayed.
func (s *Server) Watch(chat ChatKey) *Lease {
	l := &Lease{Server: s, chat: chat}
	l.begin()
	l.launching = false
	return l
}

func (l *Lease) tryAlone() bool {
	g := l.model.gate
	if g.running.Load() > 0 || !g.pool.TryAcquire(wholePool) {
		return false
	}
	_ = g.launch.Acquire(context.Background(), 1) // free, since nobody else has room in the pool
	l.weight = wholePool
	l.begin()
	return true
}

func (l *Lease) begin() {
	l.model.gate.running.Add(1)
	l.launching = true
	l.state(func(c *cacheState) { l.before, l.contested = *c.of(l.chat), c.last != l.chat })
}

func (l *Lease) alone() bool { return l.model.gate.running.Load() == 1 }

// sharesSlots reports whether one chat's launch sends the idle ones to the RAM cache.
func (l *Lease) sharesSlots() bool { return l.Slots <= 1 || l.model.traits.SharedPool }

// Launch ends the side requests. The client's request must go upstream next.
func (l *Lease) Launch() {
	l.state(func(c *cacheState) {
		c.launched(l.chat, true, l.sharesSlots())
		c.of(l.chat).running, c.primed = true, nil
	})
	l.endLaunch()
}

func (l *Lease) endLaunch() {
	if l.launching {
		l.launching = false
		l.model.gate.launch.Release(1)
	}
}

// Release gives the place up. Calling it again does nothing.
func (l *Lease) Release() {
	if l.weight < 0 {
		return
	}
	l.endLaunch()
	l.state(func(c *cacheState) { c.of(l.chat).running = false })
	l.model.gate.running.Add(-1)
	l.model.gate.pool.Release(l.weight)
	l.weight = -1
}

// PoolFilled records that the server ran out of room, which only a shared pool does.
func (l *Lease) PoolFilled() {
	if t := l.Traits(); t.Kind != "" && !t.SharedPool && l.Slots > 1 {
		l.learn(func(t *Traits) { t.SharedPool = true })
	}
}

func (l *Lease) state(use func(*cacheState)) {
	l.model.mu.Lock()
	defer l.model.mu.Unlock()
	use(&l.model.cache)
}
