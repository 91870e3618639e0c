// Package proxy is the HTTP side of sakur4d: routes, limits and streaming.
//
// Chat requests go through a session.Turn. Every other route passes to the
// server as it is. Replies are never changed or held back, except that a
// turn is stored before its last bytes are released.
package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"sakur4/backend"
	"sakur4/chat"
	"sakur4/internal/access"
	"sakur4/receipt"
	"sakur4/session"
)

// Config wires a Proxy.
type Config struct {
	Sessions *session.Manager
	Backend  *backend.Backend
	// Project and Session are for requests that name none.
	Project, Session string
	ObserveOnly      bool
	// APIKey marks a caller beyond loopback as the user's own.
	APIKey string
	// Metrics is served at /metrics, and Page under /sakur4/.
	Metrics, Page http.Handler
	// OnRefusal is given a receipt for each chat request that could not be read.
	OnRefusal func(*receipt.Receipt)
	Log       *slog.Logger
}

// Proxy is an http.Handler in front of one server.
type Proxy struct {
	Config
	passthrough httputil.ReverseProxy
	parser      chat.Parser
}

// upstreamMetrics is where llama-server's own /metrics stays reachable.
const upstreamMetrics = "/sakur4/upstream/metrics"

// New returns a Proxy.
func New(config Config) *Proxy {
	p := &Proxy{Config: config}
	p.passthrough = httputil.ReverseProxy{
		Rewrite:       p.rewrite,
		Transport:     config.Backend.Transport(),
		FlushInterval: -1,
		BufferPool:    buffers{},
		ErrorLog:      slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug),
		ErrorHandler:  func(w http.ResponseWriter, r *http.Request, err error) { refuse(w, r, p.failure(r, err)) },
	}
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/metrics":
		p.Metrics.ServeHTTP(w, r)
		return
	case path == upstreamMetrics:
		p.passthrough.ServeHTTP(w, withPath(r, "/metrics"))
		return
	case path == "/sakur4" || strings.HasPrefix(path, "/sakur4/"):
		p.Page.ServeHTTP(w, r)
		return
	}
	caller, r, err := p.identify(r)
	d, counts := chat.ForRoute(r.URL.Path)
	if r.Header.Get("Content-Encoding") != "" {
		d = nil // a compressed body is left to the server, which may or may not take one
	}
	switch {
	case err != nil:
		refuse(w, r, chat.Invalid(err))
	case r.Method != http.MethodPost:
		p.passthrough.ServeHTTP(w, r)
	case d != nil && counts:
		p.serveCount(w, r, d, caller)
	case d != nil:
		p.serveChat(w, r, d, caller)
	default:
		defer p.Backend.Enter()()
		if generates(r.URL.Path) {
			p.Backend.Bypassed()
		}
		// Otherwise the reply's first bytes close the request's body, and a transport that still reads it ends the reply.
		_ = http.NewResponseController(w).EnableFullDuplex()
		p.passthrough.ServeHTTP(w, r)
	}
}

// generates reports whether a route that passes through takes one of the server's slots.
func generates(path string) bool {
	switch strings.TrimPrefix(path, "/v1") {
	case "/completion", "/completions", "/chat/completions", "/messages", "/responses", "/infill":
		return true
	}
	return false
}

func (p *Proxy) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(p.Backend.URL())
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, own := range []string{access.SessionHeader, access.ProjectHeader, modeHeader} {
		r.Out.Header.Del(own)
	}
}

// statusClientLeft is what nginx logs for a client that hung up. Nobody receives it.
const statusClientLeft = 499

// failure turns an error into what the client is told.
func (p *Proxy) failure(r *http.Request, err error) *chat.Error {
	if refusal, ok := errors.AsType[*chat.Error](err); ok {
		return refusal
	}
	if r.Context().Err() != nil {
		return &chat.Error{Status: statusClientLeft, Type: "client_closed_request", Message: "the client left"}
	}
	message := fmt.Sprintf("sakur4d could not reach llama-server at %s: %v", p.Backend.URL(), err)
	return &chat.Error{Status: http.StatusBadGateway, Type: "upstream_error", Message: message}
}

// refuse answers in the dialect of the route.
func refuse(w http.ResponseWriter, r *http.Request, e *chat.Error) {
	d, _ := chat.ForRoute(r.URL.Path)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(e.Status)
	_, _ = w.Write(cmp.Or(d, chat.Completions).Refusal(e))
}

const bufferSize = 16 << 10

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*[bufferSize]byte)(b)) }
