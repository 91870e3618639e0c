package gateway_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

func TestCommitAndRecall(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	first := a.call("memory.commit_episode", `{"role":" User ","content":"Staging listens on port 54329."}`)
	if first.Get("session_id").Str != "default" || first.Get("seq").Int() != 1 || first.Get("token_count").Int() < 5 || first.Get("suggested_anchor").IsObject() {
		t.Error(first)
	}
	output := a.call("memory.commit_episode", `{"role":"tool","tool_name":"curl","content":"{\"port\": 22}","session_id":"home"}`)
	if output.Get("symbolic_facts").Int() == 0 {
		t.Error(output)
	}
	contains(t, a.call("memory.recall", `{"query":"which port?"}`).Get("rendered").Str, "54329", "22")
	lacks(t, a.call("memory.recall", `{"query":"port","session_id":"home"}`).Raw, "54329")
	lacks(t, a.call("memory.recall", `{"query":"port","project_id":"other"}`).Raw, "54329")

	contains(t, a.call("memory.commit_episode", `{"role":"user","content":"It moved to 6000.","corrects":"ep_1"}`).Raw, `"supersedes":"ep_1"`)
	contains(t, a.call("memory.recall", `{"query":"staging"}`).Get(`results.#(id=="ep_1").current_value`).Str, "6000")

	contains(t, a.fails("memory.commit_episode", `{"role":"user","content":"lost","corrects":"ep_99"}`), "ep_99")
	contains(t, a.fails("memory.commit_episode", `{"role":"robot","content":"lost"}`), "system, user, assistant, tool, internal")
	if info, err := p.Store.Info(t.Context()); err != nil || info.Episodes != 3 {
		t.Error(info, err)
	}
}

func TestOnlyTheUsersWordsSuggestAPin(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	for arguments, want := range map[string]string{
		`{"role":"user","content":"Thanks. Never push to main."}`:            "safety_constraint explicit_never Never push to main.",
		`{"role":"user","content":"Actually, use port 6000."}`:               "user_correction correction Actually, use port 6000.",
		`{"role":"user","content":"Make sure the tests pass."}`:              "task_contract task_contract Make sure the tests pass.",
		`{"role":"tool","content":"Never push to main."}`:                    "  ",
		`{"role":"user","tool_name":"cat","content":"Never push to main."}`:  "  ",
		`{"role":"user","file_path":"a.md","content":"Never push to main."}`: "  ",
	} {
		s := a.call("memory.commit_episode", arguments).Get("suggested_anchor")
		if got := fmt.Sprint(s.Get("kind").Str, " ", s.Get("rule").Str, " ", s.Get("excerpt").Str); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
	contains(t, a.read("sakur4://anchors/test"), "is empty")
}

func TestArguments(t *testing.T) {
	_, a := start(t, proxytest.Options{})
	for range 3 {
		a.call("memory.commit_episode", `{"role":"user","content":12345,"slot_id":0,"tool_name":null}`)
	}
	if hits := a.call("memory.recall", `{"query":"12345","k":"1","include_folded":"True"}`).Get("results.#").Int(); hits != 1 {
		t.Errorf("%d hits", hits)
	}
	for arguments, want := range map[string]string{
		`{}`:                                 "query is required: a string",
		`[]`:                                 "must be a JSON object",
		`{"query":["a"]}`:                    "query must be a string",
		`{"query":"a","k":0}`:                "k must be a whole number from 1 to 100",
		`{"query":"a","k":1.5}`:              "k must be a whole number from 1 to 100",
		`{"query":"a","k":"many"}`:           "k must be a whole number from 1 to 100",
		`{"query":"a","include_folded":2}`:   "include_folded must be true or false",
		`{"query":"a","session":"mistyped"}`: `unknown argument "session": this tool takes [query, k, session_id,`,
	} {
		contains(t, a.fails("memory.recall", arguments), want)
	}
}

func TestKeysShareNoTranscripts(t *testing.T) {
	var o proxytest.Options
	o.Config.APIKey = "owner"
	p, keyless := start(t, o)
	as := func(key string) *agent { return connect(t, p, "Authorization", "Bearer "+key) }
	for key, word := range map[string]string{"alice": "walrus", "bob": "narwhal"} {
		p.Chat(asking("My codeword is "+word+"."), "Authorization", "Bearer "+key, "X-Sakur4-Session", "work")
	}
	keyless.call("memory.commit_episode", `{"role":"user","content":"The shared codeword is otter.","session_id":"work"}`)

	for _, arguments := range []string{`{"query":"codeword"}`, `{"query":"codeword","session_id":"work","include_folded":true,"k":100}`} {
		own := as("alice").call("memory.recall", arguments).Raw
		contains(t, own, "walrus", "otter")
		lacks(t, own, "narwhal")
		none := keyless.call("memory.recall", arguments).Raw
		lacks(t, none, "walrus")
		lacks(t, none, "narwhal")
		contains(t, as("owner").call("memory.recall", arguments).Raw, "walrus", "narwhal", "otter")
	}
	contains(t, keyless.call("memory.recall", `{"query":"walrus"}`).Get("notes").Raw, "SAKUR4_CLIENT_KEY")
	keyless.fails("memory.commit_episode", `{"role":"user","content":"x","corrects":"ep_1"}`)
	contains(t, keyless.read("sakur4://receipt/latest"), "No turn")
	contains(t, as("bob").read("sakur4://receipt/latest"), `of "work"`)
}

func TestAnAgentReachesItsOwnChat(t *testing.T) {
	p, _ := start(t, calling())
	key := []string{"Authorization", "Bearer alice"}
	a := connect(t, p, key...)
	p.Chat(asking("Another chat's codeword is narwhal."), key...)
	chat := asking("My codeword is walrus.")
	say := func(text string) proxytest.Turn {
		chat.Messages = append(chat.Messages, json.RawMessage(`{"role":"assistant","content":"Noted."}`), proxytest.Say("user", text))
		return p.Chat(chat, key...)
	}

	own := say("Now call sakur4_memory_commit_episode").Receipt.Session
	contains(t, a.call("memory.commit_episode", `{"role":"assistant","content":"Staging listens on port 54329."}`).Get("session_id").Str, own)

	say("Now call mcp__sakur4__memory_recall")
	found := a.call("memory.recall", `{"query":"codeword staging","session_id":"default"}`).Raw
	contains(t, found, "walrus", "54329")
	lacks(t, found, "narwhal")
}

func TestChatsThatWaitForOneToolAreToldApart(t *testing.T) {
	p, a := start(t, proxytest.Options{})
	arguments := func(name string) string { return fmt.Sprintf(`{"role":"user","content":"A note of %s."}`, name) }
	names := []string{"first", "second", "third"}
	for _, name := range names {
		scope, root := fabric.Scope{Project: "test", Session: name}, fabric.Sum([]byte(name))
		ids, err := p.Store.Record(t.Context(), scope, 0, []fabric.Episode{{Node: root, Root: root, Role: "user"}})
		check(t, err)
		call := fabric.Part{Kind: fabric.PartCall, Name: "memory_commit_episode", Text: arguments(name)}
		reply := fabric.Episode{Node: fabric.Sum(root[:]), Root: root, Depth: 1, Role: "assistant", Parts: []fabric.Part{call}}
		_, _, err = p.Store.RecordTurn(t.Context(), fabric.Turn{Scope: scope, Leaf: ids[0]}, &reply)
		check(t, err)
	}
	for _, name := range names {
		contains(t, a.call("memory.commit_episode", arguments(name)).Get("session_id").Str, name)
	}
}
