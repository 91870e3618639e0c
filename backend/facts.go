package backend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/zeebo/xxh3"
)

// Facts are what a server says about itself and a model.
type Facts struct {
	// Llama is set when the server has llama.cpp's routes.
	Llama     bool
	Simulated bool
	// Swapped is set behind llama-swap.
	Swapped bool
	// Loaded is false for a model that a router has not loaded, or that sleeps.
	Loaded bool
	Model  string
	Build  string
	// Window is the size of one slot, or 0 if unknown.
	Window, Slots int
	// identity changes with the model or template, and boot with each start of the server.
	identity, boot string
	router         bool
}

// model is the shared state of one model on the server.
type model struct {
	name string
	gate gate

	mu         sync.Mutex
	facts      Facts
	read       time.Time // when facts were; zero if they must be read before use
	refreshing bool
	limit      int // see Overflowed
	traits     Traits
	unprobed   bool    // the probe failed since the server started
	density    float64 // tokens per byte of a request, as replies have shown
	cache      cacheState
}

func newModel(name string) *model {
	return &model{name: name, gate: newGate(), density: 1 / 3.0, cache: newCacheState()}
}

// Server is one model of a Backend, as one caller may use it.
type Server struct {
	Facts
	backend *Backend
	model   *model
	key     string
	// behind is known before the model's own facts are, since reading those depends on it.
	behind front
}

// front is what stands before several models, and loads them on demand.
type front int

const (
	direct front = iota
	router       // llama-server's own
	swap
)

// factsAge is how long facts are used before they are read again in the background.
const factsAge = 2 * time.Second

// Server returns the named model. Its Facts are the last known when the error is not nil.
func (b *Backend) Server(ctx context.Context, name, clientKey string) (*Server, error) {
	s := &Server{backend: b, model: b.sole, key: cmp.Or(b.config.APIKey, clientKey)}
	err := s.load(ctx)
	if name == "" || s.Llama && !s.router {
		return s, err
	}
	if err != nil && !b.models.Contains(name) {
		return s, err
	}
	if s.Swapped {
		s.behind = swap
	} else if s.router {
		s.behind = router
	}
	fresh := newModel(name)
	if s.model, _, _ = b.models.PeekOrAdd(name, fresh); s.model == nil {
		s.model = fresh
	}
	b.models.Get(name) // marks it as used
	if s.SwappedOut(ctx) {
		s.Doubt()
	}
	return s, s.load(ctx)
}

func (s *Server) load(ctx context.Context) error {
	m := s.model
	m.mu.Lock()
	s.setFacts(m.facts)
	known := !m.read.IsZero()
	stale := known && time.Since(m.read) > factsAge && !m.refreshing
	m.refreshing = m.refreshing || stale
	m.mu.Unlock()
	if !known {
		return s.Refresh(ctx)
	}
	if stale {
		later := *s
		s.backend.work.Go(func() { _ = later.Refresh(context.Background()) })
	}
	return nil
}

func (s *Server) setFacts(f Facts) {
	s.Facts = f
	s.Window = cmp.Or(s.backend.config.Window, f.Window)
	if limit := s.model.limit; limit > 0 {
		s.Window = min(cmp.Or(s.Window, limit), limit)
	}
}

// Overflowed records the window that the server named when it refused a prompt.
// Nothing larger can work, whatever the user or the server said before.
func (s *Server) Overflowed(window int) {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	if window > 0 && (s.Window == 0 || window < s.Window) {
		s.model.limit = window
		s.setFacts(s.Facts)
	}
}

// Refresh reads the facts now. It never loads or wakes a model.
func (s *Server) Refresh(ctx context.Context) error {
	facts, err := s.readFacts(ctx)
	m := s.model
	m.mu.Lock()
	old := m.facts
	m.mu.Unlock()
	traits := Traits{}
	if err == nil && facts.identity != old.identity {
		traits = s.storedTraits(ctx, facts)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refreshing = false; ctx.Err() != nil {
		return ctx.Err()
	}
	if m.read = (time.Time{}); err != nil {
		s.backend.config.Log.Debug("could not read the server's settings", "error", err)
		return err
	}
	if s.behind != direct && facts.identity == "" && m.facts.identity != "" { // unloaded: what was known still stands
		facts = m.facts
		facts.Loaded = false
	}
	if facts.identity != m.facts.identity {
		m.traits = traits
	}
	if m.facts.identity != "" && (facts.identity != m.facts.identity || facts.boot != m.facts.boot || m.facts.Loaded && !facts.Loaded) {
		s.backend.config.Log.Info("the server restarted, slept or changed its model", "model", facts.Model, "window", facts.Window)
		m.cache.restart()
		m.unprobed, m.limit = false, 0
		s.backend.verdicts.Purge()
	}
	if m.facts = facts; facts.Loaded || m.name == "" && facts.router {
		m.read = time.Now()
	}
	s.setFacts(facts)
	return nil
}

// Doubt makes the next request read the facts first, after a sign that the server went away.
func (s *Server) Doubt() {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	s.model.read = time.Time{}
}

func (s *Server) readFacts(ctx context.Context) (Facts, error) {
	unloaded := Facts{Llama: true, router: true, Swapped: s.behind == swap}
	if s.SwappedOut(ctx) {
		return s.listedWindow(ctx, unloaded)
	}
	body, err := s.call(ctx, "/props", nil, nil)
	props, status := gjson.ParseBytes(body), statusOf(err)
	window := props.Get("default_generation_settings.n_ctx")
	switch {
	case status == http.StatusBadRequest && s.behind == router:
		return unloaded, nil
	case err != nil && (status == 0 || status == http.StatusServiceUnavailable || unauthorized(err)):
		return Facts{}, err
	case err == nil && props.Get("role").Str == "router":
		return unloaded, nil
	case !window.Exists(): // not llama.cpp
		if s.model.name == "" {
			if _, unloaded.Swapped = s.running(ctx); unloaded.Swapped {
				return unloaded, nil
			}
		}
		return s.listedWindow(ctx, Facts{Loaded: true, Swapped: s.behind == swap, Model: s.model.name, identity: "plain " + s.model.name})
	}
	listed, err := s.listedModel(ctx, s.prefix())
	if err != nil {
		return Facts{}, err
	}
	f := Facts{
		Llama: true, router: s.behind != direct, Swapped: s.behind == swap, Loaded: !props.Get("is_sleeping").Bool(), Simulated: props.Get("simulated").Bool(),
		Model: cmp.Or(s.model.name, props.Get("model_alias").Str, props.Get("model_path").Str), Build: props.Get("build_info").Str,
		Window: int(window.Int()), Slots: max(1, int(props.Get("total_slots").Int())),
		boot: props.Get("media_marker").Str, // random for each process
	}
	f.identity = strconv.FormatUint(xxh3.HashString(fmt.Sprint(
		props.Get("model_path"), props.Get("chat_template"), props.Get("modalities"), f.Build, f.Window, f.Slots, f.Simulated,
		listed.Get("meta.n_params"), listed.Get("meta.size"), listed.Get("meta.n_vocab"))), 16)
	return f, nil
}

// listedWindow adds the window that /v1/models gives, under the name that vLLM, OpenRouter, Groq or llama.cpp has for it.
func (s *Server) listedWindow(ctx context.Context, f Facts) (Facts, error) {
	listed, err := s.listedModel(ctx, "")
	for _, name := range []string{"max_model_len", "context_length", "context_window", "meta.n_ctx"} {
		f.Window = cmp.Or(f.Window, max(0, int(listed.Get(name).Int())))
	}
	return f, err
}

// listedModel returns the model's entry in the /v1/models under prefix. The only entry of a server with one model serves for any name.
func (s *Server) listedModel(ctx context.Context, prefix string) (gjson.Result, error) {
	body, err := s.backend.call(ctx, s.key, prefix+"/v1/models", nil, nil)
	if err != nil && (!Answered(err) || statusOf(err) >= http.StatusBadGateway) {
		return gjson.Result{}, err
	}
	entries := gjson.GetBytes(body, "data").Array()
	for _, entry := range entries {
		isNamed := func(name gjson.Result) bool { return name.Str == s.model.name }
		sole := len(entries) == 1 && (s.behind != swap || prefix != "")
		if sole || isNamed(entry.Get("id")) || slices.ContainsFunc(entry.Get("meta.llamaswap.aliases").Array(), isNamed) {
			return entry, nil
		}
	}
	return gjson.Result{}, nil
}

// call makes a control call about this model.
func (s *Server) call(ctx context.Context, path string, query url.Values, body []byte) ([]byte, error) {
	query, body = s.routed(query, body)
	return s.backend.call(ctx, s.key, s.prefix()+path, query, body)
}

// prefix is where the model's own routes lie.
func (s *Server) prefix() string {
	if s.behind == swap {
		return "/upstream/" + s.model.name
	}
	return ""
}

// routed names the model where a router looks for it, and forbids loading it.
func (s *Server) routed(query url.Values, body []byte) (url.Values, []byte) {
	if s.behind == direct {
		return query, body
	}
	routed := url.Values{"model": {s.model.name}, "autoload": {"false"}}
	maps.Copy(routed, query)
	if body != nil {
		body, _ = sjson.SetBytes(body, "model", s.model.name)
	}
	return routed, body
}

// Endpoints reports which of llama-server's routes answer. It wakes a sleeping model.
func (s *Server) Endpoints(ctx context.Context) map[string]bool {
	found := map[string]bool{"/props": s.Llama}
	for _, path := range []string{"/slots", "/metrics"} {
		_, err := s.call(ctx, path, nil, nil)
		found[path] = err == nil
	}
	_, err := s.Tokenize(ctx, "x", false)
	found["/tokenize"] = err == nil
	_, err = s.Render(ctx, []byte(`{"messages":[{"role":"user","content":"x"}]}`))
	found["/apply-template"] = err == nil
	found["slot files"] = s.hasSlotFiles(ctx)
	return found
}
