package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/internal/proxytest"
)

// host calls a tool that has no listed schema, in one chat of session s.
func (a *agent) host(tool, chat, arguments string) gjson.Result {
	a.t.Helper()
	result, text := a.try("host."+tool, fmt.Sprintf(`{"session_id":"s","chat_id":%q,%s}`, chat, arguments))
	if result.IsError {
		a.t.Fatalf("host.%s %s: %s", tool, arguments, text)
	}
	return gjson.Parse(text)
}

func TestAHostsChatIsATreeOfItsOwn(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	for name := range a.outputs {
		lacks(t, name, "host.")
	}
	const ask = `{"role":"user","content":"fix the tests"}`
	for _, step := range []struct{ chat, arguments, want string }{
		{"a", `"messages":[` + ask + `,{"id":"m2","role":"tool","content":"a long log"}]`, `["ep_1","ep_2"]`},
		{"a", `"messages":[` + ask + `,{"id":"m2","role":"tool","content":"[pruned]"}]`, `["ep_1","ep_2"]`},
		{"a", `"after":"ep_2","messages":[` + ask + `]`, `["ep_3"]`},
		{"a", `"after":"ep_1","messages":[` + ask + `]`, `["ep_4"]`},
		{"b", `"messages":[` + ask + `]`, `["ep_5"]`},
		{"b", `"after":"ep_4","messages":[` + ask + `]`, `"lost":true`},
	} {
		contains(t, a.host("record", step.chat, step.arguments).Raw, step.want)
	}
	contains(t, a.fails("host.cut", `{"session_id":"s","chat_id":"b","after":"ep_4","context_window":4096}`), "not found")
	contains(t, a.fails("host.record", `{"session_id":"s","chat_id":"b","messages":[`+ask+`,{"role":"robot","content":"x"}]}`), "unknown role")
}

func TestAHostsFoldKeepsTheCallThatClosedIt(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	call := func(id, name string) string {
		return fmt.Sprintf(`{"role":"assistant","content":"","tool_calls":[{"id":%q,"name":%q,"arguments":"{}"}]}`, id, name)
	}
	result := func(id, text string) string {
		return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, id, text)
	}
	a.call("memory.commit_episode", `{"session_id":"s","role":"user","content":"a note beside the chat"}`)
	a.host("record", "a", `"messages":[{"role":"user","content":"find the leak"},`+call("1", "sakur4_fold")+`]`)
	fold := a.call("memory.fold", `{"session_id":"s","description":"search","goal":"the line"}`).Get("fold_id").Str
	steps := []string{result("1", fold), call("2", "read"), result("2", "a long file"), call("3", "sakur4_unfold")}
	a.host("record", "a", `"after":"ep_3","messages":[`+strings.Join(steps, ",")+`]`)
	a.call("memory.unfold", fmt.Sprintf(`{"fold_id":%q,"result_summary":"line 7"}`, fold))
	a.host("record", "a", `"after":"ep_7","messages":[`+result("3", "closed")+`]`)

	cut := a.host("cut", "a", `"after":"ep_9","context_window":8192`)
	contains(t, cut.Get("kept.#.episode_id").Raw, `["ep_2","ep_3","ep_4","ep_7","ep_9"]`)
	contains(t, cut.Get("handoff").Str, "find the leak", "line 7")
}
