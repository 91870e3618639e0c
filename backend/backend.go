// Package backend speaks to llama-server on the proxy's own behalf.
//
// It reads the window, counts tokens with the server's template and tokenizer,
// admits requests to the server's slots, and steers the server's cache around
// a cut. Steering uses only side requests to /completion and /slots, so a
// client's request never needs a llama.cpp field. It knows nothing of sessions:
// a chat is an opaque key.
package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/ristretto/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/valyala/fasthttp"
)

// DefaultURL is where llama-server listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:8080"

// Config says which server to use and how.
type Config struct {
	URL *url.URL
	// Dial replaces the network, for the embedded backend.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// APIKey is for the proxy's own calls. Without it they use the client's key.
	APIKey string
	// Window overrides the server's.
	Window int
	// Off forbids every call of the proxy's own, apart from reading the window.
	Off bool
	// Brief marks a short-lived process, for which a large cache of counts would cost more than it saves.
	Brief bool
	// Settings keeps what was learned about each server and model. It may be nil.
	Settings Settings
	// Prefilled is told of tokens prefilled while no client waited. It may be nil.
	Prefilled func(tokens int)
	Log       *slog.Logger
}

// Settings is a small persistent map.
type Settings interface {
	Setting(ctx context.Context, key string) ([]byte, error)
	SetSetting(ctx context.Context, key string, value []byte) error
}

// Backend is one upstream address, which may serve several models.
type Backend struct {
	config    Config
	control   *fasthttp.Client
	transport *http.Transport
	counts    *ristretto.Cache[uint64, int]
	verdicts  *lru.Cache[[32]byte, verdict]
	idle      idler
	work      sync.WaitGroup

	sole   *model // the server as it answers when no model is named
	models *lru.Cache[string, *model]
}

// New returns a Backend. It makes no call yet.
func New(config Config) (*Backend, error) {
	size := int64(1 << 16)
	if config.Brief {
		size = 1 << 12
	}
	counts, err := ristretto.NewCache(&ristretto.Config[uint64, int]{
		NumCounters: 4 * size, MaxCost: size, BufferItems: 64, IgnoreInternalCost: true,
	})
	if err != nil {
		return nil, err
	}
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	// llama-server closes a connection after five idle seconds, and a POST sent at that moment is lost.
	const keepAlive = 4 * time.Second
	b := &Backend{
		config: config, counts: counts,
		control: &fasthttp.Client{
			Dial:                func(addr string) (net.Conn, error) { return config.Dial(context.Background(), "tcp", addr) },
			MaxIdleConnDuration: keepAlive / 2, MaxResponseBodySize: 256 << 20,
			// Each open connection holds one of the server's few HTTP threads.
			MaxConnsPerHost: 2, MaxConnWaitTimeout: callTimeout,
			// Every control call is safe to repeat.
			RetryIfErr: func(_ *fasthttp.Request, attempts int, err error) (bool, bool) {
				return false, attempts < 3 && !errors.Is(err, fasthttp.ErrTimeout)
			},
		},
		transport: &http.Transport{
			DialContext: config.Dial, IdleConnTimeout: keepAlive, MaxIdleConnsPerHost: 8,
			TLSHandshakeTimeout: 10 * time.Second, DisableCompression: true,
		},
	}
	b.verdicts, _ = lru.New[[32]byte, verdict](1024)
	b.models, _ = lru.New[string, *model](64)
	b.sole = newModel("")
	return b, nil
}

// URL returns the server's address.
func (b *Backend) URL() *url.URL { return b.config.URL }

// Transport carries requests that generate. It has no deadline, since a prefill may take many minutes.
func (b *Backend) Transport() http.RoundTripper { return b.transport }

// Close stops background work and waits for it.
func (b *Backend) Close() {
	b.idle.close()
	b.work.Wait()
	b.control.CloseIdleConnections()
	b.transport.CloseIdleConnections()
	b.counts.Close()
}

// ParseURL reads a server's address as people type it: with or without a
// scheme, a trailing slash or the /v1 that OpenAI clients want.
func ParseURL(text string) (*url.URL, error) {
	address := strings.TrimSpace(text)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an address such as %s", text, DefaultURL)
	}
	if u.User != nil {
		return nil, errors.New("the server's address holds a password: set SAKUR4_LLAMA_API_KEY instead")
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}, nil
}
