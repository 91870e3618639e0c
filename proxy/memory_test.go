package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

var kinds = []embedded.Kind{embedded.Dense, embedded.SWA, embedded.Hybrid}

func TestPinLastsFromTheNextRequestUntilUnpinned(t *testing.T) {
	t.Parallel()
	const rule = "Never push to main."
	for _, kind := range kinds {
		p := start(t, func(o *proxytest.Options) { o.Server.Kind = kind })
		d := open(t, p, "Hello.")
		first := d.send()
		id := pin(t, p, fabric.Anchor{Kind: fabric.SafetyConstraint, Text: rule})
		pinned := d.ask("Go on.")
		equal(t, "newest", newest(pinned), "Go on.\n\n[SAFETY CONSTRAINT] "+rule)
		equal(t, "extends", extends(pinned, first), true)
		for range 3 {
			holds(t, d.untilCut().Prompt(), rule, 1)
		}
		if err := p.Store.Unpin(t.Context(), id); err != nil {
			t.Fatal(err)
		}
		unpinned := d.ask("Go on.")
		holds(t, unpinned.Prompt(), rule, 0)
		equal(t, "method", unpinned.Receipt.Cut.Method, "retraction")
		equal(t, "extends again", extends(d.ask("Go on."), unpinned), true)
	}
}

func TestPinReachesItsOwnChats(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, a := range []fabric.Anchor{{Text: "all"}, {Text: "work", Session: "work"}, {Text: "shop", Project: "shop"}} {
		pin(t, p, a)
	}
	reached := func(headers ...string) string {
		return strings.ReplaceAll(newest(open(t, p, "pins:", headers...).send()), "\n\n[TASK CONTRACT]", "")
	}
	equal(t, "unnamed", reached(), "pins: all")
	equal(t, "session", reached("X-Sakur4-Session", "work"), "pins: all work")
	equal(t, "project", reached("X-Sakur4-Project", "shop"), "pins: all shop")
	equal(t, "passthrough", reached("X-Sakur4-Mode", "passthrough"), "pins:")
}

func TestPinsOverBudget(t *testing.T) {
	t.Parallel()
	p := start(t)
	pin(t, p, fabric.Anchor{Text: filler(1, window/3)})
	turn := open(t, p, "Hello.").try()
	equal(t, "status", turn.Status, http.StatusBadRequest)
	holds(t, turn.Reply.Get("error.message").Str, "sakur4d unpin", 1)
}

func TestEvictedFactComesBackAndIsReplayed(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "Hello.").stateFact()
	equal(t, "recalled while still in the prompt", unchanged(d.ask(question)), true)
	d.untilCut()
	cut := d.untilCut()
	holds(t, cut.Prompt(), secret, 0)

	asked := d.ask(question)
	holds(t, newest(asked), "assistant: "+fact, 1)
	equal(t, "extends", extends(asked, cut), true)
	equal(t, "a retry", string(d.send().Forwarded), string(asked.Forwarded))
	p.Restart()
	equal(t, "a retry after a restart", string(d.send().Forwarded), string(asked.Forwarded))
	again := d.ask(question)
	equal(t, "replayed", extends(again, asked), true)
	holds(t, again.Prompt(), secret, 1)
}

func TestRetryIsNotCutAgain(t *testing.T) {
	t.Parallel()
	// A long reply raises the reserve, which puts the same prompt past the trigger.
	p := start(t, func(o *proxytest.Options) {
		o.Server.Reply = func([]json.RawMessage) embedded.Reply { return embedded.Reply{Content: filler(1, 850)} }
	})
	d := open(t, p, "Hello.").pad(10)
	d.MaxTokens = 0
	first := d.send()
	equal(t, "uncut", unchanged(first), true)
	equal(t, "the retry is uncut too", unchanged(d.send()), true)
	equal(t, "the next turn is cut", d.ask("continue").Receipt.Cut != nil, true)
}

func TestWhatGetsNoRecall(t *testing.T) {
	t.Parallel()
	forgetful := func(changes ...func(*proxytest.Options)) *dialogue {
		return open(t, start(t, changes...), "Hello.").stateFact().pad(20)
	}
	equal(t, "continue", forgetful().ask("continue").Receipt.Recall, nil)
	equal(t, "an ordinary result", forgetful().add(call("a"), result("a", "staging database: ok")).send().Receipt.Recall, nil)
	equal(t, "recall off", forgetful(func(o *proxytest.Options) { o.Config.Session.RecallBudget = 0 }).ask(question).Receipt.Recall, nil)

	d := forgetful().add(say("assistant", "Done."), say("user", question))
	body := must(sjson.SetBytes(must(json.Marshal(d.Request)), "response_format.type", "json_object"))
	equal(t, "a schema", newest(d.proxy.Chat(body)), question)
}

func TestRecallKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	d := open(t, start(t, func(o *proxytest.Options) { o.Config.Session.RecallBudget = 150 }), "Hello.")
	for i := range 30 {
		d.add(say("assistant", fmt.Sprintf("Note %d. %s", i, fact)), say("user", "continue"))
	}
	r := d.pad(20).ask(question).Receipt
	if r.Recall == nil || r.Recall.Tokens < 50 || r.Recall.Tokens > 150 {
		t.Errorf("recalled %+v, want up to 150 tokens", r.Recall)
	}
}

func TestRecallScope(t *testing.T) {
	t.Parallel()
	work := []string{"X-Sakur4-Session", "work"}
	with := func(headers ...string) []string { return append(headers, work...) }
	for name, c := range map[string]struct {
		teller, asker     []string
		project, recalled bool
	}{
		"unnamed chats":             {},
		"one named session":         {teller: work, asker: work, recalled: true},
		"another session":           {teller: work, asker: []string{"X-Sakur4-Session", "home"}},
		"another project":           {teller: work, asker: with("X-Sakur4-Project", "shop"), project: true},
		"project scope":             {project: true, recalled: true},
		"another key":               {teller: with("X-Api-Key", "a"), asker: with("X-Api-Key", "b"), project: true},
		"the same key":              {teller: with("X-Api-Key", "a"), asker: with("Authorization", "Bearer a"), recalled: true},
		"told by another website":   {teller: with("Origin", "https://shop.example"), asker: work, project: true},
		"asked by another website":  {teller: work, asker: with("Origin", "https://shop.example"), project: true},
		"told in private":           {teller: with("X-Sakur4-Mode", "private"), asker: work, project: true},
		"told in a passthrough one": {teller: with("X-Sakur4-Mode", "passthrough"), asker: work, recalled: true},
	} {
		p := start(t, func(o *proxytest.Options) { o.Config.Session.RecallProject = c.project })
		open(t, p, "Hello.", c.teller...).stateFact().send()
		equal(t, name, strings.Contains(open(t, p, question, c.asker...).send().Prompt(), secret), c.recalled)
	}
}

func TestCommittedEpisodesBelongToTheirSession(t *testing.T) {
	t.Parallel()
	p := start(t)
	must(p.Store.Commit(t.Context(), fabric.Scope{Project: "test", Session: "work"}, "user", "", fact))
	holds(t, open(t, p, question, "X-Sakur4-Session", "work").send().Prompt(), secret, 1)
	holds(t, open(t, p, question, "X-Sakur4-Session", "home").send().Prompt(), secret, 0)
	holds(t, open(t, p, question).send().Prompt(), secret, 0)
}

func TestTextEditedAwayNeverComesBack(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Config.Session.RecallProject = true })
	d := open(t, p, "Hello.", "X-Sakur4-Session", "work").add(say("assistant", "Yes?"), say("user", fact))
	d.untilCut()
	holds(t, d.untilCut().Prompt(), secret, 1) // in a digest
	d.Messages[3] = say("user", "Never mind.")
	holds(t, d.ask(question).Prompt(), secret, 0)
}

func TestPromptsPageMatchesWhatWasForwarded(t *testing.T) {
	t.Parallel()
	p := start(t)
	pin(t, p, fabric.Anchor{Text: "Be kind."})
	d := open(t, p, "Hello.").stateFact()
	d.untilCut()
	recalled := d.ask(question)
	clipped := d.add(say("assistant", "Here it is."), say("tool", filler(1, 2*window))).send()
	for _, turn := range []proxytest.Turn{recalled, clipped} {
		_, reply := p.Do("GET", fmt.Sprint("/sakur4/prompts/", turn.Receipt.ID), nil)
		var sent, forwarded string
		for _, m := range gjson.Get(reply, "messages").Array() {
			text := m.Get("sent").Str
			sent += text + "\n"
			if m.Get("clipped").Exists() {
				text = m.Get("clipped").Str
			}
			for _, added := range m.Get("added").Array() {
				text += added.Get("text").Str
			}
			if !m.Get("evicted").Bool() {
				forwarded += text + "\n"
			}
		}
		equal(t, "forwarded", forwarded, turn.Prompt())
		equal(t, "sent", sent, proxytest.Turn{Forwarded: turn.Sent}.Prompt())
	}
}
