package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
)

func (a *agent) commits(session, role, content string) string {
	a.t.Helper()
	return a.call("memory.commit_episode", fmt.Sprintf(`{"session_id":%q,"role":%q,"content":%q}`, session, role, content)).Get("episode_id").Str
}

func output(name string, lines int) string { return strings.Repeat(name+"[7] = 0x2f;\n", lines) }

func TestCommittedEpisodesJoinAFold(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	first := a.commits("work", "user", "Find the leak.")
	a.commits("home", "tool", "zeppelin timetable")
	id := a.call("memory.fold", `{"description":"hunt","goal":"its file","session_id":"work"}`).Get("fold_id").Str
	a.commits("work", "tool", output("zeppelin", 60))
	a.commits("work", "user", "Never touch vendor/.")
	a.commits("work", "assistant", "Reading on.")
	named := fmt.Sprintf(`{"fold_id":%q}`, id)
	if open := a.call("memory.recall_fold", named); open.Get("status").Str != "open" || open.Get("episodes.#").Int() != 3 {
		t.Errorf("while open: %s", open)
	}

	contains(t, a.fails("memory.unfold", `{"fold_id":"fold_9","result_summary":"x"}`), "unknown fold", id+" (open")
	contains(t, a.fails("memory.unfold", fmt.Sprintf(`{"fold_id":%q,"result_summary":" "}`, id)), "empty")
	contains(t, a.fails("memory.fold", `{"description":"x","goal":"y","slot_id":"first"}`), "slot_id")
	contains(t, connect(t, p, "Authorization", "Bearer other").fails("memory.recall_fold", named), "unknown fold")
	closing := fmt.Sprintf(`{"fold_id":%q,"result_summary":"It is in pool.go."}`, id)
	if closed := a.call("memory.unfold", closing); closed.Get("episodes_folded").Int() != 3 || closed.Get("tokens_reclaimed").Int() < 200 || closed.Get("rollback_performed").Bool() {
		t.Errorf("closed: %s", closed)
	}
	contains(t, a.fails("memory.unfold", closing), "closed already")
	last := a.commits("work", "user", "Now fix it.")

	trace := a.call("memory.recall_fold", named)
	if trace.Get("episodes.#").Int() != 3 || trace.Get("episodes.0.content").Str != output("zeppelin", 60) || trace.Get("result_summary").Str != "It is in pool.go." {
		t.Errorf("trace: %s", trace)
	}
	found := a.call("memory.recall", `{"query":"zeppelin pool.go"}`).Get("results").Raw
	contains(t, found, "timetable", "It is in pool.go.")
	lacks(t, found, "0x2f")
	contains(t, a.call("memory.recall", `{"query":"zeppelin","include_folded":true}`).Get("results").Raw, "0x2f")

	plan := a.call("context.plan_eviction", `{"session_id":"work"}`)
	contains(t, plan.Get("digest").Str, "hunt: It is in pool.go.", "Never touch vendor/.")
	if kept := plan.Get("kept.#.episode_id").Raw; kept != fmt.Sprintf(`[%q,%q]`, first, last) || plan.Get("first_kept_episode_id").Str != last {
		t.Errorf("plan: %s", plan)
	}
}

func TestPlanEvictionOfCommittedEpisodes(t *testing.T) {
	for name, roles := range map[string][]string{"agent": {"assistant", "tool"}, "tools": {"tool"}, "replies": {"assistant"}, "users": {"user"}} {
		t.Run(name, func(t *testing.T) {
			_, a := start(t, proxytest.Options{Server: embedded.Config{Window: 4096}})
			a.commits("work", "user", "Fix the build.")
			a.commits("work", "assistant", "On it.")
			a.commits("work", "user", "Never touch vendor/.")
			const plan, apply = `{"session_id":"work"}`, `{"session_id":"work","apply":true}`
			if relaxed := a.call("context.plan_eviction", apply); relaxed.Get("pressure").Str != "relaxed" || relaxed.Get("applied").Bool() {
				t.Errorf("a short session: %s", relaxed)
			}
			for round := range 2 {
				for i := range 30 {
					a.commits("work", roles[i%len(roles)], output(fmt.Sprint("step_", round, "_", i), 12))
				}
				planned := a.call("context.plan_eviction", plan)
				applied := a.call("context.plan_eviction", apply)
				after := a.call("context.plan_eviction", plan)
				if planned.Get("applied").Bool() || !applied.Get("applied").Bool() || planned.Get("updates").Raw != applied.Get("updates").Raw ||
					applied.Get("updates.#").Int() < 10 || applied.Get("updates.0.to_tier").Str != "referenced" || applied.Get("updates.0.reason").Str == "" {
					t.Fatalf("planned %s\napplied %s", planned, applied)
				}
				if live := after.Get("live_tokens").Int(); after.Get("pressure").Str != "relaxed" || after.Get("kept").Raw != applied.Get("kept").Raw ||
					live != applied.Get("live_tokens").Int()-applied.Get("planned_savings").Int() {
					t.Fatalf("applied %s\nafter %s", applied, after)
				}
				contains(t, after.Get("handoff").Str, "Fix the build.", "Never touch vendor/.")
			}
			contains(t, a.call("memory.recall", `{"query":"step_0_4"}`).Get("results").Raw, "step_0_4")
		})
	}
}

func TestPlanEvictionMasksWhatCannotLeave(t *testing.T) {
	_, a := start(t, proxytest.Options{Server: embedded.Config{Window: 4096}})
	contains(t, a.fails("context.plan_eviction", `{"session_id":"work"}`), "none yet")
	a.commits("work", "user", "Read it.")
	a.commits("work", "assistant", "cat big.log")
	a.commits("work", "tool", output("line", 2000))
	plan := a.call("context.plan_eviction", `{"session_id":"work"}`)
	if move := plan.Get("updates.0"); move.Get("to_tier").Str != "masked" || move.Get("tokens_after").Int() > 4096 {
		t.Errorf("%s", move)
	}
	contains(t, plan.Get("kept.2.replace").Str, "sakur4 left out")
	contains(t, a.fails("context.plan_eviction", `{"session_id":"worl"}`), `"work"`)
	contains(t, a.fails("context.plan_eviction", `{"session_id":"work","source":"disk"}`), "proxy or committed")
}

func TestAnAppliedPlanCutsTheProxysNextRequest(t *testing.T) {
	for kind, method := range map[embedded.Kind]string{embedded.Dense: "shift", embedded.Hybrid: "checkpoint"} {
		p, a := start(t, proxytest.Options{Server: embedded.Config{Window: 16384, Kind: kind}})
		messages := []json.RawMessage{proxytest.Say("user", "Fix the build.")}
		next := func() proxytest.Turn {
			n := len(messages)
			messages = append(messages, proxytest.Say("assistant", output(fmt.Sprint("step_", n), 30)), proxytest.Say("user", fmt.Sprint("Go on with part ", n, ".")))
			return p.Chat(proxytest.Request{Messages: messages, MaxTokens: 2}, "X-Sakur4-Session", "work")
		}
		for range 16 {
			next()
		}
		plan := a.call("context.plan_eviction", `{"session_id":"work","force":true,"apply":true}`)
		moved := int(plan.Get("updates.#").Int())
		turn := next()
		if cut := turn.Receipt.Cut; moved == 0 || len(turn.Messages()) != len(messages)-moved || cut == nil || cut.Method != method {
			t.Fatalf("%s\n%s", plan.Get("summary"), &turn.Receipt)
		}
		contains(t, turn.Prompt(), strings.Split(plan.Get("digest").Str, "\n")[1])
		if after := next(); after.Receipt.Cut != nil || after.Receipt.Miss != nil {
			t.Errorf("the turn after:\n%s", &after.Receipt)
		}
	}
}

func TestSnapshotTools(t *testing.T) {
	p, a := start(t, proxytest.Options{Server: embedded.Config{SlotFiles: true}})
	p.Chat(proxytest.Request{Messages: []json.RawMessage{proxytest.Say("user", output("line", 40))}, MaxTokens: 2})
	saved := a.call("session.snapshot", `{}`)
	restored := a.call("session.restore", fmt.Sprintf(`{"path":%q,"slot_id":"1"}`, saved.Get("snapshot_id").Str))
	if tokens := func(r gjson.Result) int64 { return r.Get("tokens").Int() }; tokens(saved) < 200 || tokens(restored) != tokens(saved) || !restored.Get("restored").Bool() {
		t.Errorf("%s\n%s", saved, restored)
	}
	contains(t, a.fails("session.restore", `{"path":"/nowhere/x.bin"}`), "no snapshot")
	contains(t, a.fails("session.snapshot", `{"slot_id":"9"}`), "slots 0 to 3")
}
