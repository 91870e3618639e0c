package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

var (
	generationRoute = regexp.MustCompile(`^(/v1)?/(chat/completions|completions?|messages|responses)$`)
	promptN         = regexp.MustCompile(`"prompt_n":(\d+)`)
)

// A generation is a request that made the server prefill, whoever sent it.
type generation struct {
	route     string
	body      []byte
	prefilled int
	cancelled bool // so the server never said how much it had prefilled
}

// A tap relays requests to the server and notes the generations among them.
type tap struct {
	upstream *url.URL

	mu      sync.Mutex
	ended   []generation
	running int
	lastEnd time.Time
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	relay := httputil.ReverseProxy{
		Rewrite:  func(p *httputil.ProxyRequest) { p.SetURL(t.upstream) },
		ErrorLog: log.New(io.Discard, "", 0), // the proxy cancels background work as a matter of course
	}
	if r.Method == http.MethodPost {
		t.track(+1)
		defer t.track(-1)
	}
	if !generationRoute.MatchString(r.URL.Path) {
		relay.ServeHTTP(w, r)
		return
	}

	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if strings.HasSuffix(r.URL.Path, "/messages") {
		body, _ = sjson.SetBytes(body, "max_tokens", 1) // this dialect always sets one, which would override the server's -n 1
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	var reply bytes.Buffer
	refused := false
	relay.ModifyResponse = func(resp *http.Response) error {
		refused = resp.StatusCode != http.StatusOK
		// With no length the reply ends only when this handler returns, by which time it is noted.
		resp.Header.Del("Content-Length")
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, &reply), resp.Body}
		return nil
	}
	defer func() { // a broken stream panics
		if !refused {
			t.note(r.URL.Path, body, reply.Bytes())
		}
	}()
	relay.ServeHTTP(w, r)
}

func (t *tap) note(route string, body, reply []byte) {
	g := generation{route: route, body: body, cancelled: true}
	// Only Responses counts cached tokens as input.
	if usage := gjson.GetBytes(reply, "usage"); usage.Get("input_tokens").Exists() {
		g.prefilled, g.cancelled = int(usage.Get("input_tokens").Int()-usage.Get("input_tokens_details.cached_tokens").Int()), false
	}
	for _, match := range promptN.FindAllSubmatch(reply, -1) {
		g.prefilled, _ = strconv.Atoi(string(match[1])) // the pattern admits only digits
		g.cancelled = false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = append(t.ended, g)
}

func (t *tap) track(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running += change
	t.lastEnd = time.Now()
}

// take returns the generations that have ended since the last call, in order.
func (t *tap) take() []generation {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended := t.ended
	t.ended = nil
	return ended
}

// awaitIdle returns once the server has had no work for a whole grace period, or ctx has ended.
func (t *tap) awaitIdle(ctx context.Context, grace time.Duration) {
	for idle := false; !idle; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(grace):
		}
		t.mu.Lock()
		idle = t.running == 0 && time.Since(t.lastEnd) >= grace
		t.mu.Unlock()
	}
}
