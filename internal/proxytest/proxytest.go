// Package proxytest runs a whole proxy in a test, and shows what reached the server.
package proxytest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/chat"
	"sakur4/fabric"
	"sakur4/internal/daemon"
	"sakur4/receipt"
)

// Options describe the server and the proxy. The zero value is a simulated dense model and the defaults.
type Options struct {
	Server embedded.Config
	// Upstream, or a real server at UpstreamURL, takes the simulation's place.
	Upstream    http.Handler
	UpstreamURL string
	// Config is the proxy's. Its backend's address is filled in.
	Config daemon.Config
	// Pauses leaves cuts in the pause on. They are off by default, since they depend on timing.
	Pauses bool
	// DB is the store's path, for a test that opens it too.
	DB       string
	Embedder fabric.Embedder
}

// Proxy is a running proxy with a tap between it and its server.
type Proxy struct {
	URL       string
	Store     *fabric.Store
	Simulated *embedded.Server // nil with another upstream

	t       testing.TB
	options Options
	daemon  *daemon.Daemon

	mu       sync.Mutex
	seen     []Seen
	receipts chan receipt.Receipt
}

// Seen is a request that reached the server.
type Seen struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Start runs a proxy until the test ends. The probe is over when it returns.
func Start(t testing.TB, o Options) *Proxy {
	t.Helper()
	p := &Proxy{t: t, receipts: make(chan receipt.Receipt, 1<<12)}
	upstream := o.Upstream
	if o.UpstreamURL != "" {
		target, _ := url.Parse(o.UpstreamURL)
		upstream = &httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: &http.Transport{DisableKeepAlives: true},
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		}
	} else if upstream == nil {
		p.Simulated = embedded.New(o.Server)
		upstream = p.Simulated
	}
	tap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		p.mu.Lock()
		p.seen = append(p.seen, Seen{r.URL.RequestURI(), r.Header.Clone(), body})
		p.mu.Unlock()
		upstream.ServeHTTP(w, r)
	}))
	t.Cleanup(tap.Close)

	o.Config.Backend.URL, _ = url.Parse(tap.URL)
	o.Config.Project = cmp.Or(o.Config.Project, "test")
	o.Config.Session.NoPrefill = !o.Pauses
	o.Config.Session.OnReceipt = func(r *receipt.Receipt) {
		select {
		case p.receipts <- *r:
		default:
		}
	}
	if o.DB == "" {
		o.DB = filepath.Join(t.TempDir(), "store.db")
	}
	p.options = o
	p.start()
	t.Cleanup(p.stop)
	return p
}

func (p *Proxy) start() {
	var err error
	if p.Store, err = fabric.Open(context.Background(), p.options.DB, fabric.Options{Create: true, Embedder: p.options.Embedder}); err != nil {
		p.t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		p.daemon, err = daemon.Start(p.options.Config, p.Store, listener)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	p.URL = "http://" + listener.Addr().String()
	<-p.daemon.Probed
}

func (p *Proxy) stop() {
	http.DefaultClient.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	p.daemon.Stop(ctx)
	p.Store.Close()
}

// Restart replaces the proxy with a new one on the same store. Its URL changes.
func (p *Proxy) Restart() {
	p.stop()
	p.start()
}

// Handler returns the proxy itself, for a request that claims to come from another machine.
func (p *Proxy) Handler() http.Handler { return p.daemon }

// Drain returns the requests that reached the server since the last call.
func (p *Proxy) Drain() []Seen {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = nil
	return seen
}

// Receipt waits for the next turn's receipt.
func (p *Proxy) Receipt() receipt.Receipt {
	p.t.Helper()
	select {
	case r := <-p.receipts:
		return r
	case <-time.After(time.Minute):
		p.t.Fatal("no receipt was issued")
		return receipt.Receipt{}
	}
}

// Request is a chat request.
type Request struct {
	Model     string            `json:"model,omitempty"`
	Messages  []json.RawMessage `json:"messages"`
	Tools     json.RawMessage   `json:"tools,omitempty"`
	MaxTokens int               `json:"max_tokens,omitempty"`
	Stream    bool              `json:"stream,omitempty"`
}

// Turn is one request as each party saw it.
type Turn struct {
	Status int
	Reply  gjson.Result
	// Sent is the client's body, and Forwarded the last that reached the server's chat route, or nil.
	Sent, Forwarded []byte
	// Side holds the proxy's own requests.
	Side    []Seen
	Receipt receipt.Receipt
}

// Chat sends a request, or bytes as they are, with headers in pairs. It is not for concurrent use.
func (p *Proxy) Chat(request any, headers ...string) Turn {
	p.t.Helper()
	return p.ChatAt("/v1/chat/completions", request, headers...)
}

// ChatAt is Chat on another route.
func (p *Proxy) ChatAt(path string, request any, headers ...string) Turn {
	p.t.Helper()
	body, ok := request.([]byte)
	if !ok {
		body, _ = json.Marshal(request)
	}
	p.Drain()
	status, reply := p.Do(http.MethodPost, path, body, headers...)
	turn := Turn{Status: status, Reply: gjson.Parse(reply), Sent: body, Receipt: p.Receipt()}
	for _, s := range p.Drain() {
		route, _, _ := strings.Cut(s.Path, "?")
		if d, counts := chat.ForRoute(route); d != nil && !counts {
			turn.Forwarded = s.Body
		} else {
			turn.Side = append(turn.Side, s)
		}
	}
	return turn
}

// Do makes any request of the proxy.
func (p *Proxy) Do(method, path string, body []byte, headers ...string) (status int, reply string) {
	p.t.Helper()
	req, _ := http.NewRequest(method, p.URL+path, bytes.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Error(err)
		return 0, ""
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// Messages returns the messages that were forwarded.
func (t Turn) Messages() []gjson.Result { return gjson.GetBytes(t.Forwarded, "messages").Array() }

// Prompt returns the text of the messages that were forwarded.
func (t Turn) Prompt() string {
	var text strings.Builder
	for _, m := range t.Messages() {
		text.WriteString(m.Get("content").String() + "\n")
	}
	return text.String()
}

// Say returns a plain message.
func Say(role, text string) json.RawMessage {
	message, _ := json.Marshal(struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}{role, text})
	return message
}
