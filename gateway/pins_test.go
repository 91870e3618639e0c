package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
)

func asking(text string) proxytest.Request {
	return proxytest.Request{Messages: []json.RawMessage{proxytest.Say("user", text)}}
}

// calling returns a simulated model that calls the tool that the user names after "call ", and else just talks.
func calling() proxytest.Options {
	return proxytest.Options{Server: embedded.Config{Reply: func(messages []json.RawMessage) embedded.Reply {
		var last struct{ Content string }
		_ = json.Unmarshal(messages[len(messages)-1], &last)
		if _, tool, ok := strings.Cut(last.Content, "call "); ok {
			return embedded.Reply{Calls: []embedded.Call{{Name: strings.Fields(tool)[0], Arguments: "{}"}}}
		}
		return embedded.Reply{Content: "Noted."}
	}}}
}

func TestAPinBelongsToTheServersProject(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	a.call("memory.pin", `{"content":"Finish the parser."}`)
	pin := a.call("memory.pin", `{"content":" Never push to main. ","kind":" Safety_Constraint "}`)
	if pin.Get("kind").Str != "safety_constraint" || pin.Get("token_cost").Int() < 5 {
		t.Error(pin)
	}
	contains(t, p.Chat(asking("Hello.")).Prompt(), "[SAFETY CONSTRAINT] Never push to main.")
	lacks(t, p.ChatAt("/p/other/v1/chat/completions", asking("Hello.")).Prompt(), "Never push")
	if got, want := a.read("sakur4://anchors/test"), "[SAFETY CONSTRAINT] Never push to main. (anc_2)\n[TASK CONTRACT] Finish the parser. (anc_1)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	contains(t, a.read("sakur4://anchors/other"), "is empty")

	contains(t, connect(t, p, "X-Sakur4-Project", "other").fails("memory.unpin", `{"anchor_id":"anc_2"}`), "there is no pin anc_2, nor any other")
	a.call("memory.unpin", `{"anchor_id":" ANC_2 "}`)
	contains(t, a.fails("memory.unpin", `{"anchor_id":"anc_2"}`), "use one of anc_1")
	lacks(t, p.Chat(asking("Hello.")).Prompt(), "Never push")
}

func TestAPinForOneSession(t *testing.T) {
	p, a := start(t, calling())
	a.call("memory.pin", `{"content":"Work rule.","session_id":"work"}`)
	contains(t, a.read("sakur4://anchors/test"), "is empty")
	contains(t, connect(t, p, "X-Sakur4-Session", "work").read("sakur4://anchors/test"), "Work rule.")

	// The agent does not know what the proxy calls its chat.
	own := p.Chat(asking("Please call mcp__sakur4__memory_pin")).Receipt.Session
	p.Chat(asking("A later chat, which calls nothing."))
	p.Chat(asking("Another key's: call memory.pin"), "Authorization", "Bearer other")
	contains(t, a.call("memory.pin", `{"content":"Own rule.","session_id":"default"}`).Get("reaches").Str, own)
}

func TestPinsKeepToTheirBudget(t *testing.T) {
	p, a := start(t, proxytest.Options{Server: embedded.Config{Window: 1024}})
	contains(t, a.fails("memory.pin", fmt.Sprintf(`{"content":%q}`, strings.Repeat("word ", 300))), "over their budget of 256")
	contains(t, a.fails("memory.pin", `{"content":"x","kind":"rule"}`), "safety_constraint, user_correction, task_contract")
	contains(t, a.fails("memory.pin", `{"content":" "}`), "empty")
	contains(t, a.fails("memory.pin", fmt.Sprintf(`{"content":"x","session_id":%q}`, strings.Repeat("s", 257))), "at most 256 bytes")
	if pins, err := p.Store.AllAnchors(t.Context()); err != nil || len(pins) > 0 {
		t.Error(pins, err)
	}
}
