package proxy_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/internal/proxytest"
	"sakur4/proxy"
	"sakur4/receipt"
)

const overflow = "exceed_context_size_error"

func TestMalformedRequests(t *testing.T) {
	t.Parallel()
	p := start(t)
	for body, cause := range map[string]string{
		``:                                 "unexpected EOF",
		`{"messages":[{"role":"user"`:      "unexpected EOF",
		`[]`:                               "must be a JSON object",
		`{}`:                               `"messages" is required`,
		`{"messages":"hi"}`:                `"messages" must be an array`,
		`{"messages":[{"content":"hi"}]}`:  "messages[0]",
		`{"messages":[{"role":"user"}]} x`: "text follows",
	} {
		status, reply := p.Do("POST", chatRoute, []byte(body))
		equal(t, body, status, http.StatusBadRequest)
		equal(t, body, gjson.Get(reply, "error.type").Str, "invalid_request_error")
		holds(t, gjson.Get(reply, "error.message").Str, cause, 1)
	}
	equal(t, "turns stored", counts(t, p).Turns, 0)
}

func TestOddRequestsAreForTheServerToJudge(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, messages := range []string{
		``, `{"role":"system","content":"alone"}`, `{"role":"assistant","content":"alone"}`, `{"role":"tool","content":"alone"}`,
		`{"role":"user"}`, `{"role":"user","content":7}`, `{"role":"critic","content":[null]}`, "{\"role\":\"user\",\"content\":\"\xff\"}",
	} {
		turn := p.Chat([]byte(`{"messages":[`+messages+`]}`), "X-Sakur4-Session", "odd")
		equal(t, messages, unchanged(turn), true)
		equal(t, "planner fault on "+messages, faulted(turn.Receipt, receipt.Planner), false)
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{' '}, min(len(p), 1<<16))), nil
}

func TestBodyTooLarge(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, declared := range []int64{proxy.MaxBody + 1, -1} {
		r, w := httptest.NewRequest("POST", chatRoute, io.LimitReader(spaces{}, proxy.MaxBody+1)), httptest.NewRecorder()
		r.ContentLength = declared
		p.Handler().ServeHTTP(w, r)
		equal(t, "status", w.Code, http.StatusRequestEntityTooLarge)
		equal(t, "message", gjson.Get(w.Body.String(), "error.message").Str, "the request's body is larger than 64 MiB")
	}
}

func TestHugeToolResultIsClippedOnlyInThePrompt(t *testing.T) {
	t.Parallel()
	p := start(t)
	output := "FIRST " + filler(1, 3*window) + " LAST"
	d := open(t, p, "Build it.").add(call("a"), result("a", output))
	turn := d.send()
	for _, part := range []string{"FIRST ", "[sakur4 left out ", " LAST"} {
		holds(t, newest(turn), part, 1)
	}
	equal(t, "stored whole", transcript(t, p, turn.Receipt)[2].Parts[0].Text == output, true)
	equal(t, "the next prompt extends it", extends(d.ask("continue"), turn), true)
}

func TestWordsThatCannotFitAreRefused(t *testing.T) {
	t.Parallel()
	p := start(t)
	long := filler(1, window+500)
	for name, d := range map[string]*dialogue{
		"head":   open(t, p, long),
		"latest": open(t, p, "Hello.").pad(2).add(say("assistant", "Go on."), say("user", long)),
	} {
		turn := d.try()
		equal(t, name, turn.Status, http.StatusBadRequest)
		equal(t, name, turn.Reply.Get("error.type").Str, overflow)
		equal(t, name, turn.Reply.Get("error.n_ctx").Int(), window)
		equal(t, name+" has its size", turn.Reply.Get("error.n_prompt_tokens").Int() > window+500, true)
		equal(t, name+" forwarded", len(turn.Forwarded), 0)
	}
}

func TestFirstRequestOfSeveralWindows(t *testing.T) {
	t.Parallel()
	turn := open(t, start(t), "Plan the trip.").pad(100).ask("Sum it up.")
	equal(t, "fits", *turn.Receipt.Prompt < window, true)
	holds(t, turn.Prompt(), "Plan the trip.", 1)
	equal(t, "ends with the ask", strings.HasPrefix(newest(turn), "Sum it up."), true)
}

func TestOverflowIsRetriedOnce(t *testing.T) {
	t.Parallel()
	for refusals, want := range map[int32]int{1: http.StatusOK, 9: http.StatusBadRequest} {
		var tries atomic.Int32
		server := simulated(window)
		refusal := answer(400, fmt.Sprintf(`{"error":{"type":%q,"n_prompt_tokens":%d,"n_ctx":%d}}`, overflow, window+100, window))
		p := start(t, before(routes(map[string]http.HandlerFunc{chatRoute: func(w http.ResponseWriter, r *http.Request) {
			if tries.Add(1) <= refusals {
				refusal(w, r)
			} else {
				server.ServeHTTP(w, r)
			}
		}})))
		turn := open(t, p, "Hello.").pad(9).try()
		equal(t, "status", turn.Status, want)
		equal(t, "tries", tries.Load(), 2)
		equal(t, "why it was cut", turn.Receipt.Cut.Reason, "the server found the prompt too large")
	}
}

func TestProxyMayStartBeforeTheServer(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	const loading = `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`
	upstream := serving(answer(http.StatusServiceUnavailable, loading))
	p := start(t, before(upstream), func(o *proxytest.Options) {
		o.Config.Backend.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			if !up.Load() {
				return nil, syscall.ECONNREFUSED
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}
	})
	health := func() bool {
		_, reply := p.Do("GET", "/sakur4/health", nil)
		return gjson.Get(reply, "ok").Bool()
	}
	d := open(t, p, "Hello.").pad(20)
	turn := d.try()
	equal(t, "down", turn.Status, http.StatusBadGateway)
	holds(t, turn.Reply.Get("error.message").Str, "connection refused", 1)
	equal(t, "upstream fault", faulted(turn.Receipt, receipt.Upstream), true)
	status, _ := p.Do("GET", "/health", nil)
	equal(t, "/health while down", status, http.StatusBadGateway)

	up.Store(true)
	turn = d.try()
	equal(t, "loading", turn.Status, http.StatusServiceUnavailable)
	equal(t, "the server's own words", turn.Reply.Raw, loading)
	equal(t, "healthy while loading", health(), false)

	upstream.serve(simulated(window))
	turn = d.send()
	equal(t, "window", turn.Receipt.Window, window)
	equal(t, "faults", len(turn.Receipt.Faults), 0)
	equal(t, "healthy", health(), true)
}

func TestOutageKeepsThePlan(t *testing.T) {
	t.Parallel()
	server := simulated(window)
	upstream := serving(server)
	d := open(t, start(t, before(upstream)), "Hello.")
	cut := d.untilCut()
	upstream.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	equal(t, "status", d.pad(1).try().Status, http.StatusBadGateway)
	upstream.serve(server)
	equal(t, "extends", extends(d.send(), cut), true)
}

func TestServerRestartsWithAnotherWindow(t *testing.T) {
	t.Parallel()
	upstream := serving(simulated(2 * window))
	d := open(t, start(t, before(upstream)), "Hello.").pad(15)
	equal(t, "uncut in the large window", unchanged(d.send()), true)

	upstream.serve(simulated(window))
	turn := d.pad(1).send()
	equal(t, "window", turn.Receipt.Window, window)
	equal(t, "cut", turn.Receipt.Cut != nil, true)

	upstream.serve(simulated(8 * window))
	turn = d.pad(12).send()
	equal(t, "window", turn.Receipt.Window, 8*window)
	equal(t, "whole again", unchanged(turn), true)
}

func TestStoreFailsInMidRun(t *testing.T) {
	t.Parallel()
	var refuse, allow string
	for _, table := range []string{"texts", "episodes", "plans", "marks", "turns"} {
		refuse += fmt.Sprintf("CREATE TRIGGER no_%[1]s BEFORE INSERT ON %[1]s BEGIN SELECT RAISE(FAIL, 'read-only'); END;", table)
		allow += fmt.Sprintf("DROP TRIGGER no_%s;", table)
	}
	for name, c := range map[string]struct{ fail, mend string }{"locked": {"BEGIN EXCLUSIVE", "COMMIT"}, "unwritable": {refuse, allow}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, log := filepath.Join(t.TempDir(), "store.db"), &logBuffer{}
			p := start(t, storedAt(path), func(o *proxytest.Options) { o.Config.Log = slog.New(slog.NewTextHandler(log, nil)) })
			d := open(t, p, "Hello.")
			d.send()
			exec := otherProcess(t, path)
			exec(c.fail)

			cut := d.pad(15).send()
			next := d.pad(1).send()
			equal(t, "cut from memory", cut.Receipt.Cut != nil && extends(next, cut), true)
			equal(t, "store faults", faulted(cut.Receipt, receipt.Store) && faulted(next.Receipt, receipt.Store), true)
			holds(t, log.String(), "the turn was not stored", 2)
			_, metrics := p.Do("GET", "/metrics", nil)
			equal(t, "a metric says so", strings.Contains(metrics, `part="store"} 0`), false)
			_, health := p.Do("GET", "/sakur4/health", nil)
			equal(t, "turns that wait", gjson.Get(health, "turns_unstored").Int(), 2)

			exec(c.mend)
			p.Restart()
			equal(t, "turns stored in the end", counts(t, p).Turns, 3)
			equal(t, "the plan was stored too", extends(d.pad(1).send(), next), true)
		})
	}
}

func TestTokenizerFails(t *testing.T) {
	t.Parallel()
	p := start(t, before(routes(map[string]http.HandlerFunc{"/tokenize": answer(500, `{}`)})))
	turn := open(t, p, "Hello.").pad(20).send()
	equal(t, "cut by estimate", turn.Receipt.Cut != nil && turn.Receipt.Estimated, true)
	equal(t, "counter fault", faulted(turn.Receipt, receipt.Counter), true)
}

// embedder fails, or with no error of its own hangs.
type embedder struct{ err error }

func (embedder) Model() string { return "test" }

func (e embedder) Embed(ctx context.Context, _ []string) ([][]float32, error) {
	if e.err == nil {
		<-ctx.Done()
	}
	return nil, errors.Join(e.err, ctx.Err())
}

func TestEmbedderIsDeadOrSlow(t *testing.T) {
	t.Parallel()
	for _, e := range []embedder{{syscall.ECONNREFUSED}, {}} {
		p := start(t, func(o *proxytest.Options) { o.Embedder = e })
		turn := open(t, p, "Hello.").stateFact().pad(20).ask(question)
		holds(t, newest(turn), secret, 1)
		equal(t, "embedder fault", faulted(turn.Receipt, receipt.Embedder), true)
	}
}
