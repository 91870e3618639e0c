package proxy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

const (
	plainBash    = `{"type":"function","function":{"name":"bash","parameters":{"type":"object","properties":{"command":{"type":"string"}}}}}`
	shuffledBash = `{"type":"function","function":{"name":"bash","parameters":{"properties":{"command":{"type":"string"}},"type":"object"}}}`
	plainRead    = `{"type":"function","function":{"name":"read","parameters":{"type":"object"}}}`
	summary      = "So far the agent has run make many times, and every run of it has ended well enough."
)

func tools(each ...string) json.RawMessage { return []byte("[" + strings.Join(each, ",") + "]") }

// coder is an agent's chat that has been cut once. The fact left with that cut.
type coder struct {
	*dialogue
	last proxytest.Turn
}

func startCoder(t *testing.T, headers ...string) *coder {
	p := start(t, func(o *proxytest.Options) {
		o.Server.Reply = func([]json.RawMessage) embedded.Reply { return embedded.Reply{Content: summary} }
	})
	c := &coder{dialogue: open(t, p, "Fix the tests.", headers...)}
	c.Messages[0], c.Tools = say("system", "You are terse.\nToday is Monday."), tools(plainBash, plainRead)
	c.pad(1).add(call("look"), result("look", filler(1, 100)+"\n"+fact+"\n"+filler(2, 100)))
	for c.last.Receipt.Cut == nil {
		c.work()
	}
	return c
}

func (c *coder) work() receipt.Receipt {
	c.t.Helper()
	id := fmt.Sprint("call_", len(c.Messages))
	c.last = c.add(call(id), result(id, filler(len(c.Messages), 200))).send()
	return c.last.Receipt
}

func (c *coder) reply() json.RawMessage {
	return say("assistant", c.last.Reply.Get("choices.0.message.content").Str)
}

func (c *coder) shrink(i int) {
	c.Messages[i] = result(gjson.GetBytes(c.Messages[i], "tool_call_id").Str, "[Old tool result content cleared]")
}

func TestClientsThatBreakTheirOwnCache(t *testing.T) {
	t.Parallel()
	const firstResult = 5
	cases := map[string]struct {
		change    func(*coder)
		cause     receipt.Cause
		place     string
		stabilize bool
	}{
		"a line of the system prompt": {
			func(c *coder) { c.Messages[0] = say("system", "You are terse.\nToday is Tuesday.") }, receipt.SystemChanged, "line 2", false,
		},
		"schema keys": {func(c *coder) { c.Tools = tools(shuffledBash, plainRead) }, receipt.ToolsChanged, "order", true},
		"tool order":  {func(c *coder) { c.Tools = tools(plainRead, plainBash) }, receipt.ToolsChanged, "order", true},
		"a billing nonce": {func(c *coder) {
			c.Messages[0] = say("system", "x-anthropic-billing-header: cc_version=2.1.1.abc; cch=11111;\nYou are terse.")
			c.work()
			c.Messages[0] = say("system", "x-anthropic-billing-header: cc_version=2.1.1.def; cch=22222;\nYou are terse.")
		}, receipt.SystemChanged, "billing", true},
		"argument keys": {func(c *coder) {
			withArguments := func(arguments string) json.RawMessage {
				return must(sjson.SetBytes(call("edit"), "tool_calls.0.function.arguments", arguments))
			}
			at := len(c.Messages)
			c.add(withArguments(`{"a":1,"b":2}`), result("edit", "ok"))
			c.work()
			c.Messages[at] = withArguments(`{"b":2,"a":1}`)
		}, receipt.HistoryEdited, "tool call", true},
		"a tool goes": {func(c *coder) { c.Tools = tools(plainRead) }, receipt.ToolsChanged, "tools", false},
		"a tool comes back": {func(c *coder) {
			c.Tools = tools(plainRead)
			c.work()
			c.work()
			c.Tools = tools(plainBash, plainRead)
		}, receipt.ToolsChanged, "tools", false},
		"an evicted result": {change: func(c *coder) { c.shrink(firstResult) }},
		"a result in view":  {func(c *coder) { c.shrink(len(c.Messages) - 3) }, receipt.HistoryEdited, "at message", false},
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			c := startCoder(t)
			session := c.last.Receipt.Session
			want.change(c)
			r := c.work()
			equal(t, "session", r.Session, session)
			if miss := r.Miss; r.Cut != nil || (miss == nil) != (want.cause == "") || miss != nil &&
				(miss.Cause != want.cause || !strings.Contains(miss.Detail, want.place) || strings.Contains(miss.Remedy, "--stabilize") != want.stabilize) {
				t.Errorf("want %q at %q and no cut:\n%s", want.cause, want.place, &r)
			}
			before := c.last
			equal(t, "the next turn's miss", c.work().Miss, nil)
			equal(t, "the next turn extends", extends(c.last, before), true)
			holds(t, newest(c.ask(question)), secret, 1)
		})
	}
}

func TestAnEditOfEvictedWordsRebuildsTheDigest(t *testing.T) {
	t.Parallel()
	c := startCoder(t)
	c.Messages[3] = say("user", "Never touch the vendor folder.")
	if r := c.work(); r.Miss == nil || r.Miss.Cause != receipt.HistoryEdited || !strings.Contains(r.Miss.Detail, "message 4") {
		t.Errorf("want the edit named:\n%s", &r)
	}
	holds(t, c.last.Prompt(), "Never touch the vendor folder.", 1)
}
