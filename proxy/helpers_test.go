package proxy_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

const (
	window    = 4096
	chatRoute = "/v1/chat/completions"
	hello     = `{"messages":[{"role":"user","content":"hello"}]}`

	// A digest quotes only the user, so a fact that the assistant stated can come back by recall alone.
	fact     = "The staging database listens on port 54329 behind the zeppelin gateway."
	secret   = "54329"
	question = "Which port does the staging database listen on?"
)

var say = proxytest.Say

// start runs a proxy with recall on, by default before a small simulated window.
func start(t *testing.T, changes ...func(*proxytest.Options)) *proxytest.Proxy {
	t.Helper()
	var o proxytest.Options
	o.Server.Window, o.Config.Session.RecallBudget = window, 1200
	for _, change := range changes {
		change(&o)
	}
	return proxytest.Start(t, o)
}

func before(upstream http.Handler) func(*proxytest.Options) {
	return func(o *proxytest.Options) { o.Upstream = upstream }
}

func storedAt(path string) func(*proxytest.Options) {
	return func(o *proxytest.Options) { o.DB = path }
}

func simulated(window int) *embedded.Server { return embedded.New(embedded.Config{Window: window}) }

// routes serves some routes itself, and leaves the rest to a simulated server.
func routes(own map[string]http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", simulated(window))
	for pattern, handler := range own {
		mux.Handle(pattern, handler)
	}
	return mux
}

// replaceable is an address whose server a test can replace.
type replaceable struct{ current atomic.Pointer[http.Handler] }

func serving(h http.Handler) *replaceable {
	r := &replaceable{}
	r.serve(h)
	return r
}

func (r *replaceable) serve(h http.Handler) { r.current.Store(&h) }

func (r *replaceable) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	(*r.current.Load()).ServeHTTP(w, req)
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// peek reads a request's body, and leaves it for the next handler.
func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

var words = strings.Fields("amber birch cedar delta ember fjord grove heath inlet jade kelp larch maple north oak pine quay reed slate thorn")

// filler returns about so many tokens of text that no question matches.
func filler(seed, tokens int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	text := make([]string, tokens)
	for i := range text {
		text[i] = words[r.IntN(len(words))]
	}
	return strings.Join(text, " ")
}

func call(id string) json.RawMessage {
	return fmt.Appendf(nil, `{"role":"assistant","content":null,"tool_calls":[{"id":%q,"type":"function","function":{"name":"bash","arguments":"{\"command\":\"make %s\"}"}}]}`, id, id)
}

func result(id, text string) json.RawMessage {
	quoted, _ := json.Marshal(text)
	return fmt.Appendf(nil, `{"role":"tool","tool_call_id":%q,"content":%s}`, id, quoted)
}

// dialogue is a client that resends its whole history.
type dialogue struct {
	t       *testing.T
	proxy   *proxytest.Proxy
	base    string
	headers []string
	proxytest.Request
}

func open(t *testing.T, p *proxytest.Proxy, opening string, headers ...string) *dialogue {
	d := &dialogue{t: t, proxy: p, headers: headers}
	d.MaxTokens = 512
	return d.add(say("system", "You are terse."), say("user", opening))
}

func (d *dialogue) add(messages ...json.RawMessage) *dialogue {
	d.Messages = slices.Concat(d.Messages, messages)
	return d
}

// pad adds rounds of about 300 tokens.
func (d *dialogue) pad(rounds int) *dialogue {
	for range rounds {
		d.add(say("assistant", filler(len(d.Messages), 300)), say("user", "continue"))
	}
	return d
}

func (d *dialogue) try() proxytest.Turn {
	d.t.Helper()
	return d.proxy.ChatAt(d.base+chatRoute, d.Request, d.headers...)
}

func (d *dialogue) send() proxytest.Turn {
	d.t.Helper()
	turn := d.try()
	if turn.Status != http.StatusOK {
		d.t.Fatalf("status %d: %s", turn.Status, turn.Reply.Raw)
	}
	return turn
}

func (d *dialogue) ask(text string) proxytest.Turn {
	d.t.Helper()
	return d.add(say("assistant", "Done."), say("user", text)).send()
}

// untilCut sends one round after another, and returns the first turn that is cut.
func (d *dialogue) untilCut() proxytest.Turn {
	d.t.Helper()
	for range 60 {
		if turn := d.pad(1).send(); turn.Receipt.Cut != nil {
			return turn
		}
	}
	d.t.Fatal("the chat was never cut")
	return proxytest.Turn{}
}

func (d *dialogue) stateFact() *dialogue {
	return d.add(say("assistant", fact), say("user", "continue"))
}

// extends reports whether the messages of next start with those of previous, byte for byte.
func extends(next, previous proxytest.Turn) bool {
	return strings.HasPrefix(gjson.GetBytes(next.Forwarded, "messages").Raw, strings.TrimSuffix(gjson.GetBytes(previous.Forwarded, "messages").Raw, "]"))
}

func unchanged(turn proxytest.Turn) bool { return bytes.Equal(turn.Forwarded, turn.Sent) }

func newest(turn proxytest.Turn) string {
	messages := turn.Messages()
	return messages[len(messages)-1].Get("content").Str
}

func faulted(r receipt.Receipt, part receipt.Part) bool {
	return slices.ContainsFunc(r.Faults, func(f receipt.Fault) bool { return f.Part == part })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, text, part string, times int) {
	t.Helper()
	if n := strings.Count(text, part); n != times {
		t.Errorf("%.80q occurs %d times, want %d, in %.1500q", part, n, times, text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func counts(t *testing.T, p *proxytest.Proxy) fabric.Info { return must(p.Store.Info(t.Context())) }

// transcript returns the stored messages and reply of a turn.
func transcript(t *testing.T, p *proxytest.Proxy, r receipt.Receipt) []fabric.Episode {
	t.Helper()
	if r.ID == 0 {
		t.Fatalf("the turn was not stored: %s", &r)
	}
	turn := must(p.Store.Turns(t.Context(), fabric.TurnFilter{ID: r.ID}))[0]
	return must(p.Store.Transcript(t.Context(), max(turn.Reply, turn.Leaf)))
}

func pin(t *testing.T, p *proxytest.Proxy, a fabric.Anchor) fabric.AnchorID {
	return must(p.Store.Pin(t.Context(), a)).ID
}

// otherProcess returns a second connection to a store.
func otherProcess(t *testing.T, path string) func(statement string) {
	db := must(sql.Open("sqlite3", path))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return func(statement string) { must(db.Exec(statement)) }
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
