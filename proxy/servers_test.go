package proxy_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
)

// router loads a model for any request that names one, unless the request forbids it.
type router struct {
	windows map[string]int

	mu     sync.Mutex
	loaded map[string]*embedded.Server
	loads  []string
}

func newRouter() *router {
	return &router{windows: map[string]int{"small": window, "large": 4 * window}, loaded: map[string]*embedded.Server{}}
}

func (r *router) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	name := req.URL.Query().Get("model")
	if req.Method == http.MethodPost {
		name = gjson.GetBytes(peek(req), "model").Str
	}
	r.mu.Lock()
	if r.loaded[name] == nil && r.windows[name] > 0 && req.URL.Query().Get("autoload") != "false" {
		r.loaded[name], r.loads = simulated(r.windows[name]), append(r.loads, name+" by "+req.URL.Path)
	}
	model := r.loaded[name]
	r.mu.Unlock()
	switch {
	case model != nil:
		model.ServeHTTP(w, req)
	case req.URL.Path == "/props" && name == "":
		answer(200, `{"role":"router","default_generation_settings":{"n_ctx":0}}`)(w, req)
	case req.URL.Path == "/v1/models":
		answer(200, `{"data":[{"id":"small"},{"id":"large"}]}`)(w, req)
	default:
		answer(400, `{"error":{"message":"model is not loaded"}}`)(w, req)
	}
}

func TestRouterHasAWindowForEachModel(t *testing.T) {
	t.Parallel()
	r := newRouter()
	p := start(t, before(r))
	p.Do("GET", "/sakur4/health", nil)
	d := open(t, p, "Hello.").pad(20)
	d.Model = "small"
	equal(t, "window", d.send().Receipt.Window, window)
	d.Model = "large"
	equal(t, "uncut", unchanged(d.send()), true)
	equal(t, "window", d.pad(1).send().Receipt.Window, 4*window)
	d.Model = "absent"
	equal(t, "the router's refusal", d.try().Reply.Get("error.message").Str, "model is not loaded")
	equal(t, "loads", strings.Join(r.loads, ", "), "small by "+chatRoute+", large by "+chatRoute)
}

func TestRoutedModelIsKnownOnTheFirstRequest(t *testing.T) {
	t.Parallel()
	p := start(t, before(newRouter()))
	d := open(t, p, "Hello.")
	d.Model = "small"
	d.send()
	last := d.untilCut()
	p.Restart()
	turn := d.pad(1).send()
	equal(t, "extends, with no overflow on the way", extends(turn, last) && turn.Receipt.Cut == nil, true)
	p.Restart()
	d = open(t, p, "Another chat.")
	d.Model = "small"
	equal(t, "window", d.send().Receipt.Window, window)
}

func TestServerRestartsAsARouter(t *testing.T) {
	t.Parallel()
	upstream := serving(simulated(window))
	p := start(t, before(upstream))
	d := open(t, p, "Hello.")
	d.Model = "large"
	d.send()
	upstream.serve(newRouter())
	p.Do("GET", "/sakur4/health", nil) // reads the facts now, as a request does every few seconds
	d.pad(1).send()
	equal(t, "window", d.pad(1).send().Receipt.Window, 4*window)
}

func TestOnlyAClientWakesASleepingServer(t *testing.T) {
	t.Parallel()
	var awake atomic.Bool
	server := simulated(window)
	p := start(t, before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/props":
			props := httptest.NewRecorder()
			server.ServeHTTP(props, r)
			answer(200, must(sjson.Set(props.Body.String(), "is_sleeping", !awake.Load())))(w, r)
			return
		case "/v1/models":
		default:
			awake.Store(true)
		}
		server.ServeHTTP(w, r)
	})))
	_, health := p.Do("GET", "/sakur4/health", nil)
	p.Do("GET", "/metrics", nil)
	equal(t, "window", gjson.Get(health, "context_window").Int(), window)
	equal(t, "awake", awake.Load(), false)
	r := open(t, p, "Hello.").pad(20).send().Receipt
	equal(t, "cut by exact counts", r.Cut != nil && !r.Estimated, true)
}

// plainServer has only OpenAI's routes, and takes four bytes for a token.
func plainServer(models string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/models", answer(200, models))
	mux.HandleFunc(chatRoute, func(w http.ResponseWriter, r *http.Request) {
		if tokens := len(peek(r)) / 4; tokens >= window {
			answer(400, `{"error":{"code":"context_length_exceeded","message":"too long"}}`)(w, r)
		} else {
			answer(200, fmt.Sprintf(`{"choices":[{"message":{"content":"Hi."},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, tokens))(w, r)
		}
	})
	return mux
}

func TestPlainOpenAIServer(t *testing.T) {
	t.Parallel()
	for models, flag := range map[string]int{`{"data":[{"id":"m","max_model_len":4096}]}`: 0, `{"data":[{"id":"m"}]}`: window} {
		p := start(t, before(plainServer(models)), func(o *proxytest.Options) { o.Config.Backend.Window = flag })
		d := open(t, p, "Hello.")
		d.Model = "m"
		equal(t, "unchanged", unchanged(d.send()), true)
		d.stateFact().untilCut()
		cut := d.untilCut()
		equal(t, "estimated", cut.Receipt.Estimated, true)
		equal(t, "reuse that nobody reported", cut.Receipt.Reused, nil)
		equal(t, "faults", len(cut.Receipt.Faults), 0)
		p.Restart()
		turn := d.ask(question)
		equal(t, "extends after a restart", extends(turn, cut), true)
		holds(t, newest(turn), secret, 1)
	}
}

func TestUnknownWindowLeavesTheRefusalToTheServer(t *testing.T) {
	t.Parallel()
	turn := open(t, start(t, before(plainServer(`{}`))), "Hello.").pad(20).try()
	equal(t, "unchanged", unchanged(turn), true)
	equal(t, "message", turn.Reply.Get("error.message").Str, "too long")
}

func TestBackendNoneOnlyReadsTheWindow(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Config.Backend.Off = true })
	seen := p.Drain()
	turn := open(t, p, "Hello.").pad(20).send()
	equal(t, "cut by estimate", turn.Receipt.Cut != nil && turn.Receipt.Estimated, true)
	for _, s := range append(seen, turn.Side...) {
		if s.Path != "/props" && s.Path != "/v1/models" {
			t.Errorf("the proxy called %s", s.Path)
		}
	}
}

func TestContextWindowWinsUnlessTheServerRefusesIt(t *testing.T) {
	t.Parallel()
	for flag, want := range map[int]int{0: window, window / 2: window / 2, 4 * window: window} {
		p := start(t, func(o *proxytest.Options) { o.Config.Backend.Window = flag })
		d := open(t, p, "Hello.")
		equal(t, "window at first", d.send().Receipt.Window, cmp.Or(flag, window))
		r := d.pad(20).send().Receipt
		equal(t, "window", r.Window, want)
		equal(t, "fits", *r.Prompt < want, true)
	}
}
