package session_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

func TestEveryMissNamesItsCauseAndPlace(t *testing.T) {
	system := filler(0, 200) + "\n" + filler(1, 200) + "\nToday is Monday.\n" + filler(2, 200)
	tools := func(name string) json.RawMessage {
		return fmt.Appendf(nil, `[{"type":"function","function":{"name":%q,"parameters":{}}}]`, name)
	}
	edit := func(_ *proxytest.Proxy, _ *agent, r *proxytest.Request) {
		r.Messages[7] = json.RawMessage(strings.Replace(string(r.Messages[7]), `"content":"`, `"content":"edited `, 1))
	}
	cases := []struct {
		server embedded.Config
		change func(*proxytest.Proxy, *agent, *proxytest.Request)
		cause  receipt.Cause
		place  string
	}{
		{embedded.Config{}, func(_ *proxytest.Proxy, _ *agent, r *proxytest.Request) {
			r.Messages[0] = say("system", strings.Replace(system, "Monday", "Tuesday", 1))
		}, receipt.SystemChanged, "line 3"},
		{embedded.Config{}, func(_ *proxytest.Proxy, _ *agent, r *proxytest.Request) { r.Tools = tools("other") }, receipt.ToolsChanged, "tools"},
		{embedded.Config{}, edit, receipt.HistoryEdited, "message 8"},
		{embedded.Config{Kind: embedded.Hybrid}, edit, receipt.HistoryEdited, "message 8"},
		{embedded.Config{Kind: embedded.Hybrid, Checkpoints: 2}, edit, receipt.NoCheckpoint, "message 8"},
		{embedded.Config{Slots: 1, NoRAMCache: true}, func(p *proxytest.Proxy, _ *agent, _ *proxytest.Request) {
			p.Chat(newAgent(2, "Write a title.").request())
		}, receipt.SlotTaken, "another chat"},
		{embedded.Config{}, func(p *proxytest.Proxy, _ *agent, _ *proxytest.Request) { p.Simulated.Restart() }, receipt.ServerRestarted, "restarted"},
		{embedded.Config{Reasoning: true}, func(_ *proxytest.Proxy, a *agent, r *proxytest.Request) {
			r.Messages = append(r.Messages, say("assistant", "Done."), say("user", "Thanks."))
		}, receipt.ReasoningDropped, "message 3"},
		{embedded.Config{Kind: embedded.Hybrid, Window: 6144}, func(_ *proxytest.Proxy, a *agent, r *proxytest.Request) {
			a.round(900)
			r.Messages = a.round(900).Messages
		}, receipt.OurCut, "after message 2"},
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c.cause, ",", c.server.Kind), func(t *testing.T) {
			p, a := proxytest.Start(t, proxytest.Options{Server: c.server}), newAgent(1, system)
			next := func() proxytest.Request {
				a.round(500)
				if call := len(a.messages) - 2; c.server.Reasoning {
					a.messages[call] = json.RawMessage(strings.Replace(string(a.messages[call]), `"content":""`, `"content":"","reasoning_content":"Let me look."`, 1))
				}
				request := a.request()
				request.Tools = tools("run")
				return request
			}
			for range 6 {
				if r := complete(t, p.Chat(next())); r.Miss != nil {
					t.Fatalf("a turn that only appends has a miss:\n%s", &r)
				}
			}
			request := next()
			c.change(p, a, &request)
			r := complete(t, p.Chat(request))
			if r.Miss == nil || r.Miss.Cause != c.cause || !strings.Contains(r.Miss.Detail, c.place) || r.Miss.Remedy == "" || r.Miss.Tokens > *r.Waited() {
				t.Errorf("want %s at %q, got %+v:\n%s", c.cause, c.place, r.Miss, &r)
			}
		})
	}
}

func TestReceiptsGiveTheServersFiguresAndPredictThem(t *testing.T) {
	setups := []setup{{embedded.Dense, 0, false}, {embedded.Hybrid, 0, false}}
	onEveryServer(t, setups, 8192, proxytest.Options{}, func(t *testing.T, _ setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 100))
		if r := complete(t, p.Chat(a.request())); r.Status != receipt.Cold || r.Miss != nil {
			t.Errorf("a new chat:\n%s", &r)
		}
		for range 4 {
			turn := p.Chat(a.round(200))
			r := complete(t, turn)
			if *r.Reused != int(turn.Reply.Get("timings.cache_n").Int()) || *r.Prefilled != int(turn.Reply.Get("timings.prompt_n").Int()) ||
				r.Breakdown.Total() != *r.Prompt || r.Estimated || r.Status != receipt.PartialReuse || r.Simulated != (p.Simulated != nil) {
				t.Errorf("the server said %s:\n%s", turn.Reply.Get("timings"), &r)
			}
			if r.Predicted == nil || max(*r.Predicted-*r.Reused, *r.Reused-*r.Predicted) > 4 {
				t.Errorf("a poor prediction:\n%s", &r)
			}
		}
	})
}

func TestAReplyThatTheWindowStoppedForcesACut(t *testing.T) {
	long := false
	p := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Window: 4096, Reply: func([]json.RawMessage) embedded.Reply {
		if long {
			return embedded.Reply{Content: filler(9, 1500)}
		}
		return embedded.Reply{Content: "ok"}
	}}})
	a := newAgent(1, "Be brief.")
	var request proxytest.Request
	for size := 0; size < 2800; {
		request = a.round(200)
		request.MaxTokens = 0
		size = *complete(t, p.Chat(request)).Prompt
	}
	long = true
	if r := complete(t, p.Chat(request)); !r.WindowStopped || r.Cut != nil {
		t.Fatalf("want a stopped reply:\n%s", &r)
	}
	if r := complete(t, p.Chat(request)); r.WindowStopped || r.Cut == nil {
		t.Errorf("want a cut and a whole reply:\n%s", &r)
	}
}
