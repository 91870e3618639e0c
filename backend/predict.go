package backend

import (
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// cacheState is the proxy's picture of the server's cache. No endpoint shows
// it, so it is kept by following the requests that pass.
type cacheState struct {
	chats *lru.Cache[ChatKey, *held]
	// last is the chat that ran last; zero after a flush.
	last ChatKey
	// primed is what primedSlot holds, while nothing has run since that prime.
	primed     []int32
	primedSlot int
	// parked holds the heads left in the RAM cache, oldest first.
	parked [][]int32
	// slice is how many tokens the server prefills in about one slice of time.
	slice int
}

// held is what the server has of one chat.
type held struct {
	prompt, generated int
	// The checkpoints that each rule would have left.
	fifo, thinned []int

	running   bool
	displaced bool // another chat has run since, and this one is in the RAM cache at best
	restarted bool // the server has lost everything since
}

func newCacheState() cacheState {
	chats, _ := lru.New[ChatKey, *held](256)
	return cacheState{chats: chats, slice: 32}
}

func (c *cacheState) of(chat ChatKey) *held {
	h, ok := c.chats.Get(chat)
	if !ok {
		h = &held{}
		c.chats.Add(chat, h)
	}
	return h
}

func (c *cacheState) restart() {
	for _, h := range c.chats.Values() {
		*h = held{running: h.running, restarted: true}
	}
	c.last, c.primed, c.parked = ChatKey{}, nil, nil
}

// launched notes that a prompt of chat took a slot, or a flush if not its own.
func (c *cacheState) launched(chat ChatKey, own, sharesSlots bool) {
	if !own {
		chat = ChatKey{}
	}
	if chat != c.last && sharesSlots {
		for _, h := range c.chats.Values() {
			h.displaced = !h.running && h.prompt > 0
		}
	}
	c.last, c.of(chat).displaced = chat, false
}

// Bypassed notes that a request which the proxy does not follow takes a slot.
func (b *Backend) Bypassed() {
	for _, m := range append(b.models.Values(), b.sole) {
		m.mu.Lock()
		m.cache.launched(ChatKey{}, false, m.facts.Slots <= 1 || m.traits.SharedPool)
		m.cache.primed = nil
		m.mu.Unlock()
	}
}

func (c *cacheState) timed(tokens int, took time.Duration) {
	c.slice = min(int(int64(tokens)*int64(slice)/int64(max(took, 1))), 2*max(c.slice, leastSlice), mostSlice)
}

// llama-server's defaults for -ctxcp, -ub and -cms. Others only cost accuracy.
const ringSize, microBatch, thinningStep = 32, 512, 8192

// prefilled notes that a prompt was read from one position to another.
func (h *held) prefilled(from, to int) {
	after := func(at int) bool { return at > from }
	h.fifo, h.thinned = slices.DeleteFunc(slices.Clone(h.fifo), after), slices.DeleteFunc(slices.Clone(h.thinned), after)
	for _, at := range []int{max(from, to-4-microBatch), to - 4} {
		if n := len(h.fifo); at > 0 && (n == 0 || at > h.fifo[n-1]+64) {
			h.fifo = append(h.fifo[max(0, n+1-ringSize):], at)
		}
		if len(h.thinned)+1 >= ringSize {
			last := -thinningStep - 1
			h.thinned = slices.DeleteFunc(h.thinned, func(old int) bool {
				if old <= last+thinningStep {
					return true
				}
				last = old
				return false
			})
		}
		if at > 0 {
			h.thinned = append(h.thinned, at)
		}
	}
	h.prompt, h.generated, h.restarted = to, 0, false
}

func latestUpTo(checkpoints []int, limit int) int {
	latest := 0
	for _, at := range checkpoints {
		if at <= limit {
			latest = max(latest, at)
		}
	}
	return latest
}

// Before describes what the server held of the chat when the lease began.
type Before struct {
	// Warm is set when the chat's last prompt should still be cached, in a slot or in RAM.
	Warm      bool
	Displaced bool
	Restarted bool
}

// Before returns the state of the chat when the lease began.
func (l *Lease) Before() Before {
	b := l.before
	l.state(func(c *cacheState) { b.restarted = b.restarted || c.of(l.chat).restarted })
	return Before{Warm: b.prompt > 0 && !b.restarted && (!b.displaced || l.Traits().RAMCache), Displaced: b.displaced, Restarted: b.restarted}
}

// Contested reports whether another chat ran between this one's last turn and the lease.
func (l *Lease) Contested() bool { return l.contested }

// Warm reports whether the server should still hold the chat's last prompt.
func (s *Server) Warm(chat ChatKey) bool {
	l := &Lease{Server: s, chat: chat}
	l.state(func(c *cacheState) { l.before = *c.of(chat) })
	return l.Before().Warm
}

// Predict returns the reuse to expect for a prompt whose first shared tokens
// equal what the chat last sent and generated, and whether it can be told.
func (l *Lease) Predict(shared int) (int, bool) {
	t := l.Traits()
	if t.Kind == "" {
		return 0, false
	}
	return l.predict(shared, t, t.Ring), true
}

func (l *Lease) predict(shared int, t Traits, ring Ring) int {
	h := l.before
	end := h.prompt + h.generated
	switch {
	case !l.Before().Warm:
		return 0
	case t.Kind == Plain || shared >= end || t.Kind == Windowed && shared > end-microBatch:
		return min(shared, end)
	case !t.Checkpoints:
		return 0
	case ring == Thinned:
		return latestUpTo(h.thinned, shared)
	default:
		return latestUpTo(h.fifo, shared)
	}
}

// Observe updates the picture from the server's figures for the client's
// request. shared is as for Predict, or negative after side requests.
func (l *Lease) Observe(shared, reused, prefilled, generated int, took time.Duration) {
	if t := l.Traits(); t.Ring == "" && shared >= 0 {
		// A rewind that the two rules treat differently shows which one the server follows.
		fifo, thinned := l.predict(shared, t, FIFO), l.predict(shared, t, Thinned)
		if apart := max(fifo, thinned)-min(fifo, thinned) > 64; apart && reused == thinned && reused > 0 {
			l.learn(func(t *Traits) { t.Ring = Thinned })
		} else if apart && reused == fifo && !l.before.displaced {
			l.learn(func(t *Traits) { t.Ring = FIFO })
		}
	}
	l.state(func(c *cacheState) {
		h := c.of(l.chat)
		h.prefilled(reused, reused+prefilled)
		h.generated = max(generated-1, 0) // the last token sampled is never cached
		if prefilled >= 64 && took > 0 {
			c.timed(prefilled, took)
		}
	})
}
