package session_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
	"sakur4/session"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// plannerOf stands for another process on the proxy's store, which has no server to count with.
func plannerOf(t *testing.T, p *proxytest.Proxy) session.Planner {
	return session.Planner{Store: p.Store, Server: serverAt(t, "", p.Store)}
}

func scopeOf(name string) fabric.Scope { return fabric.Scope{Project: "test", Session: name} }

// calls adds a call of one of the proxy's tools, and its result.
func (a *agent) calls(name string, arguments map[string]string, result any) proxytest.Request {
	n := len(a.messages)
	a.messages = append(a.messages,
		fmt.Appendf(nil, `{"role":"assistant","content":"","tool_calls":[{"id":"f%d","type":"function","function":{"name":%q,"arguments":%q}}]}`, n, name, must(json.Marshal(arguments))),
		fmt.Appendf(nil, `{"role":"tool","tool_call_id":"f%d","content":%q}`, n, must(json.Marshal(result))))
	return a.request()
}

// opens has the agent open a fold itself, in a session and a project that say nothing of its chat.
func (a *agent) opens(t *testing.T, p *proxytest.Proxy, headers ...string) (id string, turn proxytest.Turn) {
	opened := must(plannerOf(t, p).Fold(t.Context(), fabric.Scope{Project: "elsewhere", Session: "default"}, `find the "leak"`, "its file"))
	return opened.FoldID, p.Chat(a.calls("mcp__sakur4__memory_fold", map[string]string{"description": `find the "leak"`, "goal": "its file"}, opened), headers...)
}

func (a *agent) closes(t *testing.T, p *proxytest.Proxy, id string, headers ...string) (session.ClosedFold, proxytest.Turn) {
	closed := must(plannerOf(t, p).Unfold(t.Context(), "elsewhere", id, "It is in pool.go."))
	return closed, p.Chat(a.calls("mcp__sakur4__memory_unfold", map[string]string{"fold_id": id, "result_summary": "It is in pool.go."}, closed), headers...)
}

func extends(t *testing.T, earlier, later proxytest.Turn) {
	t.Helper()
	for i, m := range earlier.Messages() {
		if m.Raw != later.Messages()[i].Raw {
			t.Fatalf("message %d changed from %s to %s", i, m.Raw, later.Messages()[i].Raw)
		}
	}
}

func TestTheServerResumesFromAFoldsStart(t *testing.T) {
	setups := []setup{
		{embedded.Dense, 0, false}, {embedded.Hybrid, 0, false}, {embedded.Hybrid, 0, true},
		{embedded.Hybrid, 2, false}, {embedded.SWA, 0, false},
	}
	onEveryServer(t, setups, 16384, proxytest.Options{}, func(t *testing.T, s setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 400))
		complete(t, p.Chat(a.request()))
		before := *complete(t, p.Chat(a.round(900))).Prompt
		id, turn := a.opens(t, p)
		start := complete(t, turn)
		if kept(start) < before-80 {
			t.Fatalf("opening the fold read %d tokens again:\n%s", before-kept(start), &start)
		}
		// More turns than the ring has checkpoints.
		for range 34 {
			complete(t, p.Chat(a.round(30)))
		}
		closed, turn := a.closes(t, p, id)
		r := complete(t, turn)
		t.Logf("start %d, then %d of %d reused, %d primed; reclaimed %d, foreseen %d", *start.Prompt, *r.Reused, *r.Prompt, r.Primed, r.Cut.Tokens, closed.TokensReclaimed)
		if len(turn.Messages()) != 8 || !closed.RollbackPerformed || kept(r) < *start.Prompt-80 {
			t.Fatalf("%d messages, after a fold that started at token %d:\n%s", len(turn.Messages()), *start.Prompt, &r)
		}
		if next := complete(t, p.Chat(a.round(30))); kept(next) < *r.Prompt-80 {
			t.Fatalf("the turn after was read again:\n%s", &next)
		}
	})
}

func TestAFoldOpenedFromOutsideResumesToo(t *testing.T) {
	setups := []setup{{embedded.Dense, 0, false}, {embedded.Hybrid, 0, false}}
	onEveryServer(t, setups, 16384, proxytest.Options{}, func(t *testing.T, s setup, p *proxytest.Proxy) {
		a, named := newAgent(1, filler(0, 300)), []string{"X-Sakur4-Session", "work"}
		talk := func(reply, words string) proxytest.Turn {
			a.messages = append(a.messages, say("assistant", reply), say("user", words))
			return p.Chat(a.request(), named...)
		}
		complete(t, p.Chat(a.request(), named...))
		start := *complete(t, talk(filler(1, 500), "And now?")).Prompt
		id := must(plannerOf(t, p).Fold(t.Context(), scopeOf("work"), "survey", "a list")).FoldID
		complete(t, talk("Before the fold.", "Never touch vendor/."))
		for i := range 34 {
			complete(t, talk(filler(100+i, 150), "Go on."))
		}
		// A request for a title has the session's name too, and pushes the chat out of its slot.
		title := proxytest.Request{Messages: []json.RawMessage{say("user", "Give this chat a title")}, MaxTokens: 2}
		complete(t, p.Chat(title, named...))
		must(plannerOf(t, p).Unfold(t.Context(), "test", id, "There are three."))

		turn := talk(filler(200, 50), "What did you find?")
		r, prompt := complete(t, turn), turn.Prompt()
		t.Logf("start %d, then %d of %d reused, %d primed", start, *r.Reused, *r.Prompt, r.Primed)
		if len(turn.Messages()) != 6 || kept(r) < start-80 {
			t.Fatalf("%d messages, after a fold that started at token %d:\n%s", len(turn.Messages()), start, &r)
		}
		for _, text := range []string{"Before the fold.", "What did you find?", "Never touch vendor/.", "survey: There are three."} {
			if !strings.Contains(prompt, text) {
				t.Errorf("%q is not in %s", text, prompt)
			}
		}
	})
}

func TestAFoldKeepsThePromises(t *testing.T) {
	p := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Window: 8192}})
	a, other := newAgent(1, "Be brief."), newAgent(2, "Be brief.")
	complete(t, p.Chat(a.request()))
	complete(t, p.Chat(other.request()))
	id, _ := a.opens(t, p)
	// Another chat comes to see the id, and one with the same opening runs beside.
	complete(t, p.Chat(other.calls("memory_recall_fold", map[string]string{"fold_id": id}, id)))
	twin := newAgent(1, "Be brief.")
	twin.seed = 3
	must(p.Store.Pin(t.Context(), fabric.Anchor{Text: "Tabs only.", Project: "test", Session: complete(t, p.Chat(a.round(50))).Session}))
	for range 3 {
		complete(t, p.Chat(a.round(50)))
		complete(t, p.Chat(other.round(50)))
		complete(t, p.Chat(twin.round(50)))
	}
	p.Restart()
	closed, turn := a.closes(t, p, id)
	if text := string(turn.Forwarded); strings.Contains(text, "step_1") || strings.Count(text, "It is in pool.go.") != 1 || strings.Count(text, "Tabs only.") != 1 {
		t.Fatalf("after the fold: %s", text)
	}
	if r := complete(t, turn); r.Cut == nil || r.Cut.Messages != 8 || closed.EpisodesFolded != 9 || closed.TokensReclaimed < 200 {
		t.Errorf("%+v\n%s", closed, &r)
	}
	if turn := p.Chat(other.round(50)); !slices.Equal(turn.Sent, turn.Forwarded) {
		t.Errorf("another chat was changed: %s", turn.Forwarded)
	}
	if turn := p.Chat(twin.round(50)); len(turn.Messages()) != len(twin.messages) {
		t.Errorf("a branch that never opened the fold was changed: %s", turn.Forwarded)
	}
	p.Restart()
	if again := p.Chat(turn.Sent); !slices.Equal(again.Forwarded, turn.Forwarded) {
		t.Errorf("a retry after a restart got other bytes: %s", again.Forwarded)
	}
	extends(t, turn, p.Chat(a.round(50)))

	for cuts := 0; cuts < 2; {
		if turn = p.Chat(a.round(300)); complete(t, turn).Cut != nil {
			cuts++
		}
	}
	if text := string(turn.Forwarded); !strings.Contains(text, "It is in pool.go.") || strings.Contains(text, "step_10004") {
		t.Errorf("after two cuts: %s", turn.Prompt())
	}
	trace := must(plannerOf(t, p).RecallFold(t.Context(), "test", " "+strings.ToUpper(id)))
	if trace.Status != "closed" || len(trace.Episodes) != 9 || trace.Episodes[1].Content != filler(10004, 50) {
		t.Errorf("%+v", trace)
	}
}

func TestAFoldThatOutgrowsTheWindow(t *testing.T) {
	setups := []setup{{embedded.Dense, 0, false}, {embedded.Hybrid, 0, false}}
	onEveryServer(t, setups, 6144, proxytest.Options{}, func(t *testing.T, s setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 500))
		head := *complete(t, p.Chat(a.request())).Prompt
		id, _ := a.opens(t, p)
		for complete(t, p.Chat(a.round(200))).Cut == nil {
		}
		complete(t, p.Chat(a.round(50)))
		_, turn := a.closes(t, p, id)
		if r := complete(t, turn); len(turn.Messages()) != 4 || kept(r) < head-80 {
			t.Fatalf("%d messages, after a head of %d tokens:\n%s", len(turn.Messages()), head, &r)
		}
	})
}
