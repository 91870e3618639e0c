package session_test

import (
	"bytes"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
)

func TestACutInThePauseLeavesTheClientNothingToWaitFor(t *testing.T) {
	setups := []setup{{embedded.Dense, 0, false}, {embedded.Hybrid, 0, false}, {embedded.SWA, 0, true}}
	onEveryServer(t, setups, 8192, proxytest.Options{Pauses: true}, func(t *testing.T, _ setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 700))
		complete(t, p.Chat(a.request()))
		for cuts, round := 0, 0; cuts < 2; {
			p.Idle()
			r := complete(t, p.Chat(a.round(300)))
			if round == 0 {
				round = *r.Waited()
			}
			if *r.Waited() > round+120 {
				t.Fatalf("a round is about %d tokens, and the client waited for more:\n%s", round, &r)
			}
			if r.Cut != nil {
				if cuts++; !r.Cut.InPause || r.Background == 0 {
					t.Fatalf("the cut was not made in the pause:\n%s", &r)
				}
			}
		}
	})
}

func TestARequestCancelsThePauseAndKeepsWhatItFinished(t *testing.T) {
	server := embedded.New(embedded.Config{Kind: embedded.Hybrid, Window: 8192})
	var armed atomic.Bool
	hanging := make(chan struct{})
	p := proxytest.Start(t, proxytest.Options{Pauses: true, Upstream: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		// A slice well into the tail never ends by itself.
		if gjson.GetBytes(body, "prompt.#").Int() > 1800 && armed.CompareAndSwap(true, false) {
			close(hanging)
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	})})
	a := newAgent(1, filler(0, 700))
	head := *complete(t, p.Chat(a.request())).Prompt
	armed.Store(true)
	for waiting := true; waiting; {
		complete(t, p.Chat(a.round(300)))
		idle := make(chan struct{})
		go func() {
			defer close(idle)
			p.Idle()
		}()
		select {
		case <-hanging:
			waiting = false
		case <-idle:
		}
	}
	r := complete(t, p.Chat(a.round(300)))
	if r.Cut == nil || !r.Cut.InPause || kept(r) <= head+r.Cut.DigestTokens || *r.Waited() < 600 {
		t.Errorf("want the pause's cut, with part of its tail cached after a head of %d:\n%s", head, &r)
	}
}
