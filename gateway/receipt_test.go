package gateway_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sakur4/internal/proxytest"
)

func addsUp(t *testing.T, r gjson.Result) {
	t.Helper()
	var sum int64
	for _, tokens := range r.Get("breakdown").ForEach {
		sum += tokens.Int()
	}
	if sum != r.Get("total_tokens").Int() {
		t.Errorf("the breakdown adds up to %d: %s", sum, r)
	}
}

func TestReceiptOfAProxiedChat(t *testing.T) {
	p, a := start(t, calling())
	a.call("memory.pin", `{"content":"Never push to main."}`)
	chat := asking("Hello.")
	p.Chat(chat)
	chat.Messages = append(chat.Messages, json.RawMessage(`{"role":"assistant","content":"Noted."}`), proxytest.Say("user", "Now call context_receipt"))
	own := p.Chat(chat).Receipt
	later := p.Chat(asking("A later chat.")).Receipt

	r := a.call("context.receipt", `{}`)
	addsUp(t, r)
	if r.Get("session_id").Str != own.Session || int(r.Get("tokens_reused").Int()) != *own.Reused || *own.Reused == 0 ||
		r.Get("cache_status").Str != "partial-reuse" || r.Get("breakdown.pinned_anchors").Int() == 0 || !r.Get("simulated").Bool() {
		t.Error(r)
	}
	contains(t, r.Get("stats").Str, "2 turns")
	contains(t, a.read("sakur4://receipt/latest"), later.Session)

	a.call("memory.unpin", `{"anchor_id":"anc_1"}`)
	now := a.call("context.receipt", `{"assemble":true}`)
	addsUp(t, now)
	if now.Get("breakdown.pinned_anchors").Int() != 0 || now.Get("cache_status").Str != "unknown" || now.Get("tokens_reused").Type != gjson.Null {
		t.Error(now)
	}

	// Once no chat waits for the tool, the caller gets the session used last.
	chat.Messages = append(chat.Messages, json.RawMessage(`{"role":"assistant","content":"Noted."}`), proxytest.Say("user", "Thanks."))
	p.Chat(chat)
	p.Chat(asking("A later chat."))
	contains(t, a.call("context.receipt", `{}`).Get("session_id").Str, later.Session)
	contains(t, a.fails("context.receipt", `{"session_id":"mistyped"}`), later.Session)
	lacks(t, connect(t, p, "Authorization", "Bearer other").fails("context.receipt", `{"session_id":"`+own.Session+`"}`), later.Session)
}

func TestReceiptAndStatusWithNoProxiedTurn(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	if r := a.call("context.receipt", `{}`); r.Get("total_tokens").Int() != 0 || r.Get("context_window").Int() == 0 {
		t.Error(r)
	}
	a.call("memory.pin", `{"content":"Never push to main."}`)
	a.call("memory.commit_episode", `{"role":"user","content":"Find the port."}`)
	fold := a.call("memory.fold", `{"description":"search","goal":"the port"}`).Get("fold_id").Str
	a.call("memory.commit_episode", `{"role":"tool","content":"{\"port\": 54329}"}`)

	s := a.call("sakur4.status", `{}`)
	for field, want := range map[string]string{
		"backend": "embedded", "project_id": "test", "episodes": "2", "project_episodes": "2", "symbolic_facts": "1",
		"anchors": "1", "open_folds": "1", "store_holds_other_projects": "false",
	} {
		if got := s.Get(field).String(); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
	contains(t, a.read("sakur4://status/other"), `"project_episodes": 0`, `"store_holds_other_projects": true`)

	a.call("memory.unfold", `{"fold_id":"`+fold+`","result_summary":"It is 54329."}`)
	a.call("context.record_usage", `{"prompt_tokens":100,"cache_read_tokens":60}`)
	r := a.call("context.receipt", `{}`)
	addsUp(t, r)
	for _, field := range []string{"breakdown.pinned_anchors", "breakdown.raw_recent_history", "breakdown.fold_summaries", "provider_cache.cached_tokens"} {
		if r.Get(field).Int() == 0 {
			t.Errorf("%s is 0 in %s", field, r)
		}
	}
}

func TestCatalog(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	tools, err := a.ListTools(t.Context(), nil)
	check(t, err)
	if tools.CacheScope != "private" || tools.TTLMs != 300_000 {
		t.Error(tools.Cacheable)
	}
	prompt, err := a.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "sakur4_system_preamble"})
	check(t, err)
	manual, err := os.ReadFile("../docs/mcp.md")
	check(t, err)
	for _, tool := range tools.Tools {
		contains(t, prompt.Messages[0].Content.(*mcp.TextContent).Text, tool.Name)
		data, _ := json.Marshal(tool)
		if gjson.GetBytes(data, "outputSchema.type").Str != "object" {
			t.Errorf("Hermes refuses a catalog in which a result has no type, as that of %s", tool.Name)
		}
		_, row, _ := strings.Cut(string(manual), "\n| `"+tool.Name+"` |")
		row, _, _ = strings.Cut(strings.Replace(row, "**S**", "`session_id` `slot_id`", 1), "|")
		var arguments []string
		for name := range gjson.GetBytes(data, "inputSchema.properties").ForEach {
			required := gjson.GetBytes(data, `inputSchema.required.#(=="`+name.Str+`")`).Exists()
			arguments = append(arguments, "`"+name.Str+map[bool]string{true: "*"}[required]+"`")
		}
		if slices.Sort(arguments); !slices.Equal(slices.Sorted(strings.FieldsSeq(row)), arguments) {
			t.Errorf("%s takes %s, but docs/mcp.md says %s", tool.Name, arguments, row)
		}
	}
}

func TestANewProcessCountsOnlyNewEpisodes(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	for _, text := range []string{"first", "second", "third"} {
		a.call("memory.commit_episode", `{"role":"user","content":"The `+text+` thing."}`)
	}
	before := a.call("context.receipt", `{}`).Get("total_tokens").Int()
	p.Restart()
	a = connect(t, p)
	p.Drain()
	if after := a.call("context.receipt", `{}`).Get("total_tokens").Int(); after != before {
		t.Errorf("%d tokens became %d", before, after)
	}
	for _, seen := range p.Drain() {
		lacks(t, string(seen.Body), "thing")
	}
}
