// Package embedded simulates llama-server in-process, for the demo and for tests.
//
// It runs no model. What it reproduces, token for token, is how the server
// chooses a slot and how much of a prompt it finds cached: the RAM cache, chunk
// reuse, checkpoints, slot files and the pool that slots share. The contract
// tests run the same cases on it and on a real server.
//
// It departs from the real server in these ways: a prompt costs 1 ms a token in
// the timings and no real time; concurrent requests never share a batch; a
// sliding-window model never shifts, even in a window so small that the real
// one would; and /completion answers in one piece.
package embedded

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sakur4/backend/embedded/chatml"
)

// Kind is the kind of memory that the simulated model has.
type Kind string

// The kinds of memory.
const (
	Dense  Kind = "dense"  // plain attention, which can resume anywhere
	SWA    Kind = "swa"    // a sliding window of 512 tokens, which can go back only so far
	Hybrid Kind = "hybrid" // a recurrent state, which cannot go back
)

// Rules names the llama.cpp builds whose cache rules apply.
type Rules string

const (
	// B9222 takes periodic checkpoints and drops the oldest first. A pinned
	// request skips the RAM cache, and a restored slot keeps its old checkpoints.
	// It aborts when a hybrid's state ends exactly at the prompt's end, and when
	// a sliding window's checkpoint does not fit beside another slot's cells.
	B9222 Rules = "b9222"
	// Later takes checkpoints where user messages start and thins a full list.
	// A pinned request uses the RAM cache, and slot files carry checkpoints.
	Later Rules = "later"
)

// Config describes a server. The zero value is a dense model on b9222 with
// default flags and a window of 32768.
type Config struct {
	Kind   Kind
	Rules  Rules
	Window int // tokens per slot
	// Slots is like -np: each slot has its own Window. With 0, four slots share one.
	Slots       int
	Checkpoints int  // like -ctxcp; 0 means 32
	NoRAMCache  bool // like --cache-ram 0
	SlotFiles   bool // like --slot-save-path; the files are kept in memory
	APIKey      string
	Model       string
	// Reasoning makes the template show reasoning, after the last user message only.
	Reasoning bool
	// MediaTokens is the size of each image or sound; with 0 the model takes none.
	MediaTokens int
	// Reply is what the model says to a chat; nil gives a few fixed words. It
	// gets the messages as Chat Completions has them, and
	// runs after the prefill with the slot busy, and may block or run concurrently.
	Reply func(messages []json.RawMessage) Reply
	// Delay is how long a prefill takes; nil means no time. It is spread over
	// the batches, so a request that is cancelled leaves its first ones cached.
	Delay func(prefilled int) time.Duration
}

// Reply is an assistant's message.
type Reply struct {
	Content, Reasoning string
	Calls              []Call
}

// Call is a tool call, whose arguments are JSON text.
type Call = chatml.Call

// Server is a simulated llama-server. It is safe for concurrent use.
type Server struct {
	// marker is random for each start, as the real server's media marker is.
	marker atomic.Pointer[string]

	config Config
	routes http.Handler

	mu        sync.Mutex
	slots     []*slot
	ram       ramCache
	files     map[string]snapshot
	released  chan struct{} // closed and replaced when a slot becomes idle
	clock     int           // orders tasks and releases
	prefilled int
	aborted   bool
}

// New returns a server with empty caches.
func New(config Config) *Server {
	config.Kind = cmp.Or(config.Kind, Dense)
	config.Rules = cmp.Or(config.Rules, B9222)
	config.Window = cmp.Or(config.Window, 32768)
	config.Checkpoints = cmp.Or(config.Checkpoints, 32)
	config.Model = cmp.Or(config.Model, "simulated-"+string(config.Kind))
	s := &Server{config: config, files: map[string]snapshot{}, released: make(chan struct{})}
	s.routes = s.newRoutes()
	s.reset()
	return s
}

// ServeHTTP answers as llama-server does.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Restart fails the running requests and loses every cache but the slot files.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reset()
}

// Aborted reports whether any request would have killed b9222. Such a request
// gets a 500, and the server goes on as if it had been restarted.
func (s *Server) Aborted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aborted
}

// Prefilled returns the number of tokens prefilled so far, across restarts.
func (s *Server) Prefilled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prefilled
}

func (s *Server) reset() {
	s.marker.Store(new("<__media_" + rand.Text() + "__>"))
	s.failRunning(errRestarted)
	s.ram = nil
	s.slots = make([]*slot, cmp.Or(s.config.Slots, sharedSlots))
	shared := newRing(sharedSlots)
	for id := range s.slots {
		sl := &slot{id: id, config: &s.config, pool: s.slots, memory: memory{kind: s.config.Kind, ring: shared}}
		if !s.config.unified() {
			sl.pool, sl.memory.ring = []*slot{sl}, newRing(1)
		}
		s.slots[id] = sl
	}
	s.announce()
}

func (c *Config) unified() bool { return c.Slots == 0 }
