package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sakur4/backend"
	"sakur4/fabric"
	"sakur4/proxy"
	"sakur4/receipt"
)

const quirky = ` { "zeta":1.0, "messages" : [ {"content":"caf\u00e9 <b>","x":{"b":1,"a":2},"role":"user"} ] ,"max_tokens":8 }` + "\n"

func TestForwardsByteForByte(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, route := range []string{chatRoute, "/chat/completions"} {
		turn := p.ChatAt(route, []byte(quirky))
		equal(t, route, string(turn.Forwarded), quirky)
		equal(t, "outcome", turn.Receipt.Outcome, receipt.Complete)
		equal(t, "reused", *turn.Receipt.Reused, int(turn.Reply.Get("timings.cache_n").Int()))
		equal(t, "prefilled", *turn.Receipt.Prefilled, int(turn.Reply.Get("timings.prompt_n").Int()))
	}
}

func TestChangesOnlyTheMessageList(t *testing.T) {
	t.Parallel()
	p := start(t)
	pin(t, p, fabric.Anchor{Text: "Be kind."})
	want := ` { "zeta":1.0, "messages" : [{"content":"caf\u00e9 <b>\n\n[TASK CONTRACT] Be kind.","x":{"b":1,"a":2},"role":"user"}] ,"max_tokens":8 }` + "\n"
	equal(t, "body", string(p.Chat([]byte(quirky)).Forwarded), want)
}

func TestKeepsItsOwnHeadersAndForwardsTheRest(t *testing.T) {
	t.Parallel()
	p := start(t)
	p.Do("POST", "/p/shop"+chatRoute+"?a=1;b", []byte(hello), "X-Sakur4-Session", "s", "X-Sakur4-Mode", "managed", "X-Trace", "7")
	seen := map[string]http.Header{}
	for _, s := range p.Drain() {
		seen[s.Path] = s.Header
	}
	header := seen[chatRoute+"?a=1;b"]
	equal(t, "the client's header", header.Get("X-Trace"), "7")
	equal(t, "the proxy's headers", header.Get("X-Sakur4-Session")+header.Get("X-Sakur4-Mode"), "")
}

func TestOtherRoutesPassThrough(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, peek(r))
	}
	p := start(t, before(routes(map[string]http.HandlerFunc{
		"/{$}": echo, "/health": echo, "/v1/embeddings": echo, "/files/": echo, "/metrics": echo, "OPTIONS " + chatRoute: echo,
	})))
	for _, c := range []struct{ method, path, body, want string }{
		{"GET", "/", "", "GET / "},
		{"GET", "/health?b=%20&a=1;2", "", "GET /health?b=%20&a=1;2 "},
		{"POST", "/v1/embeddings", "not JSON", "POST /v1/embeddings not JSON"},
		{"DELETE", "/files/a%2Fb", "", "DELETE /files/a%2Fb "},
		{"OPTIONS", chatRoute, "", "OPTIONS " + chatRoute + " "},
		{"GET", "/p/shop/private/files/a%2Fb?q", "", "GET /files/a%2Fb?q "},
		{"GET", "/sakur4/upstream/metrics?model=m", "", "GET /metrics?model=m "},
	} {
		status, reply := p.Do(c.method, c.path, []byte(c.body))
		equal(t, c.path, status, http.StatusTeapot)
		equal(t, c.path, reply, c.want)
	}
	equal(t, "turns stored", counts(t, p).Turns, 0)
}

func TestCompressedPageStaysCompressed(t *testing.T) {
	t.Parallel()
	var page bytes.Buffer
	zip := gzip.NewWriter(&page)
	fmt.Fprint(zip, "<!doctype html>")
	zip.Close()
	p := start(t, before(routes(map[string]http.HandlerFunc{"/{$}": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		_, _ = w.Write(page.Bytes())
	}})))
	_, raw := p.Do("GET", "/", nil, "Accept-Encoding", "gzip")
	equal(t, "bytes", raw, page.String())
	_, text := p.Do("GET", "/", nil)
	equal(t, "as Go's client unpacks it", text, "<!doctype html>")
}

func event(text string) string {
	return fmt.Sprintf(`data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", text)
}

// stream is a request whose events the test sends one at a time. An empty one breaks the connection.
type stream struct {
	events    chan string
	cancelled chan struct{}
}

func newStream() (*stream, http.Handler) {
	s := &stream{make(chan string, 1), make(chan struct{})}
	return s, routes(map[string]http.HandlerFunc{chatRoute: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case e := <-s.events:
				if e == "" {
					panic(http.ErrAbortHandler)
				}
				fmt.Fprint(w, e)
				_ = http.NewResponseController(w).Flush()
			case <-r.Context().Done():
				close(s.cancelled)
				return
			}
		}
	}})
}

// begin sends a request, and returns the reply once its first event has arrived.
func (s *stream) begin(ctx context.Context, t *testing.T, url string) io.Reader {
	s.events <- event("Once")
	resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, "POST", url+chatRoute, strings.NewReader(hello))))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	body := bufio.NewReader(resp.Body)
	expect(t, body, event("Once"))
	return body
}

func expect(t *testing.T, body io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	must(io.ReadFull(body, got))
	equal(t, "event", string(got), want)
}

func TestEventsArriveAsSent(t *testing.T) {
	t.Parallel()
	s, upstream := newStream()
	p := start(t, before(upstream))
	body := s.begin(t.Context(), t, p.URL)
	split := event(" upon")
	for _, e := range []string{": ping\r\n\r\n", split[:20], split[20:], "data: [DONE]\n\n"} {
		s.events <- e
		expect(t, body, e)
	}
	equal(t, "turns stored by the time of the last event", counts(t, p).Turns, 1)
	r := p.Receipt()
	equal(t, "outcome", r.Outcome, receipt.Complete)
	equal(t, "a figure that the server did not give", r.Reused, nil)
	equal(t, "reply", transcript(t, p, r)[1].Parts[0].Text, "Once upon")
}

func TestLeavingCancelsUpstreamAndStoresTheReply(t *testing.T) {
	t.Parallel()
	s, upstream := newStream()
	p := start(t, before(upstream))
	ctx, leave := context.WithCancel(t.Context())
	s.begin(ctx, t, p.URL)
	leave()
	<-s.cancelled
	r := p.Receipt()
	equal(t, "outcome", r.Outcome, receipt.Aborted)
	equal(t, "faults", len(r.Faults), 0)
	reply := transcript(t, p, r)[1]
	equal(t, "reply", reply.Parts[0].Text, "Once")
	equal(t, "aborted", reply.Aborted, true)
}

func TestLeavingDuringThePrefillIsNoFault(t *testing.T) {
	t.Parallel()
	ctx, leave := context.WithCancel(t.Context())
	p := start(t, before(routes(map[string]http.HandlerFunc{chatRoute: func(_ http.ResponseWriter, r *http.Request) {
		leave()
		<-r.Context().Done()
	}})))
	if resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, "POST", p.URL+chatRoute, strings.NewReader(hello)))); err == nil {
		resp.Body.Close()
		t.Fatal("the request was answered")
	}
	r := p.Receipt()
	equal(t, "status", r.HTTPStatus, 499)
	equal(t, "outcome", r.Outcome, receipt.Aborted)
	equal(t, "faults", len(r.Faults), 0)
	equal(t, "messages stored", len(transcript(t, p, r)), 1)
}

func TestBrokenStreamStaysBroken(t *testing.T) {
	t.Parallel()
	s, upstream := newStream()
	p := start(t, before(upstream))
	body := s.begin(t.Context(), t, p.URL)
	s.events <- ""
	rest, err := io.ReadAll(body)
	equal(t, "what the proxy added", string(rest), "")
	equal(t, "the client's error", err, io.ErrUnexpectedEOF)
	r := p.Receipt()
	equal(t, "outcome", r.Outcome, receipt.Failed)
	equal(t, "upstream fault", faulted(r, receipt.Upstream), true)
	equal(t, "aborted", transcript(t, p, r)[1].Aborted, true)
}

func TestAReplyMayStartBeforeAPassingRequestEnds(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		fmt.Fprint(w, "got ")
		_ = control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer upstream.Close()
	server := must(backend.New(backend.Config{URL: must(backend.ParseURL(upstream.URL))}))
	defer server.Close()
	p := httptest.NewServer(proxy.New(proxy.Config{Backend: server, Log: slog.New(slog.DiscardHandler)}))
	defer p.Close()

	body, sender := io.Pipe()
	go fmt.Fprint(sender, "all ")
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/completion", body))
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Fprint(sender, "of it")
	sender.Close()
	equal(t, "reply", string(must(io.ReadAll(resp.Body))), "got all of it")
}
