package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"sakur4/backend"
	"sakur4/chat"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
	"sakur4/session"
)

// folder is an agent that opens and closes folds, while its user now and then speaks beside a result.
type folder struct {
	*dialogue
	*rand.Rand
	in     workload.Dialect
	server *backend.Server
	last   proxytest.Turn
	ask    string
}

func (f *folder) planner() session.Planner {
	return session.Planner{Store: f.proxy.Store, Server: f.server}
}

// round adds a call and its result, sends the request, and checks what every turn must keep.
func (f *folder) round(tool, arguments, output string) {
	t, id := f.t, fmt.Sprint("c", len(f.Messages))
	t.Helper()
	reply := chat.Content{Role: chat.Assistant, Text: strings.Repeat("Next.", f.IntN(2)), Calls: []chat.Call{{ID: id, Name: tool, Arguments: arguments}}}
	f.add(json.RawMessage(reply.Raw()), result(id, output))
	switch f.IntN(6) {
	case 0:
		f.add(say("assistant", "Shall I go on?"))
		fallthrough
	case 1:
		f.ask = "Go on after " + id + "."
		f.add(say("user", f.ask))
	}
	turn := f.sendIn(f.in)
	checkPairs(t, converted(f.in, turn.Forwarded))
	for _, text := range []string{"You are terse.", "Fix the tests.", "Never push.", f.ask} {
		holds(t, string(turn.Forwarded), text, 1)
	}
	if r := turn.Receipt; *r.Prompt >= window || r.Cut == nil && !strings.HasPrefix(unmarked(turn.Forwarded), unmarked(f.last.Forwarded)) {
		t.Fatalf("too large, or the past changed with no cut:\n%s", &r)
	}
	f.last = turn
}

// subtask runs one fold, which the agent opens itself or which is opened from outside.
func (f *folder) subtask(n int, own bool) {
	t, scope := f.t, fabric.Scope{Project: "test", Session: f.last.Receipt.Session}
	step, summary := fmt.Sprintf("step %d:", n), fmt.Sprintf("It is in pool%d.go.", n)
	id := must(f.planner().Fold(t.Context(), scope, "find the leak", "its file")).FoldID
	if own {
		f.round("memory_fold", `{"description":"find the leak"}`, id)
	}
	for range 2 + f.IntN(8) {
		f.round("bash", `{}`, step+filler(len(f.Messages), 1+f.IntN(500)))
	}
	equal(t, "rolled back", must(f.planner().Unfold(t.Context(), "test", id, summary)).RollbackPerformed, true)
	f.round("bash", `{}`, "closed")
	holds(t, string(f.last.Forwarded), step, 0)
	holds(t, string(f.last.Forwarded), summary, 1)
}

func TestFoldsKeepThePromisesInEveryDialect(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		counter := httptest.NewServer(simulated(window))
		defer counter.Close()
		b := must(backend.New(backend.Config{URL: must(url.Parse(counter.URL))}))
		defer b.Close()
		for seed := range *seeds {
			p := start(t, func(o *proxytest.Options) { o.Server.Kind = kinds[seed%len(kinds)] })
			f := &folder{dialogue: open(t, p, "Fix the tests."), Rand: rand.New(rand.NewPCG(uint64(seed), 1)), in: in, ask: "Fix the tests."}
			f.server, f.Tools = must(b.Server(t.Context(), "", "")), bashTool
			pin(t, p, fabric.Anchor{Text: "Never push."})
			f.last = f.sendIn(in)
			for n := 0; n < 4 && !t.Failed(); n++ {
				t.Log("seed", seed, "fold", n)
				f.subtask(n, n%2 == 0)
				p.Restart()
				equal(t, "a retry after a restart is the same", bytes.Equal(f.sendIn(in).Forwarded, f.last.Forwarded), true)
				for range f.IntN(4) {
					f.round("bash", `{}`, filler(len(f.Messages), 500))
				}
			}
		}
	})
}
