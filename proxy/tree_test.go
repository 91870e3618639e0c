package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

func TestEachMessageIsStoredOnce(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "Hello.")
	var turn proxytest.Turn
	for i := range 3 {
		d.send()
		p.Restart()
		turn = d.send()
		// Clients reorder keys, and resend a text as parts.
		reply := fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"role":"assistant"}`, turn.Reply.Get("choices.0.message.content").Raw)
		d.add(reply, say("user", fmt.Sprint(" Step ", i, "\x00\n")))
	}
	equal(t, "turns", counts(t, p).Turns, 6)
	equal(t, "episodes", counts(t, p).Episodes, 6)
	equal(t, "verbatim", transcript(t, p, turn.Receipt)[4].Parts[0].Text, " Step 1\x00\n")
}

func TestTitleRequestLeavesTheChatAlone(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "Hello.", "X-Session-Id", "one")
	cut := d.untilCut()
	equal(t, "title unchanged", unchanged(open(t, p, "Give this chat a title.", d.headers...).send()), true)
	equal(t, "extends", extends(d.ask("continue"), cut), true)
}

func TestLongToolLoopIsCutInsideTheTurn(t *testing.T) {
	t.Parallel()
	d := open(t, start(t), "Hello.").add(say("assistant", "Yes?"), say("user", "Fix every test."))
	for i := range 200 {
		id := fmt.Sprint("call_", i)
		if d.add(call(id), result(id, filler(i, 60))); i%10 == 9 {
			holds(t, d.send().Prompt(), "Fix every test.", 1)
		}
	}
}

func TestTwinChatsShareNothing(t *testing.T) {
	t.Parallel()
	p := start(t)
	// The second chat's results are the shorter, as if they had been shrunk.
	names, sizes := []string{"walrus", "ibex"}, []int{300, 280}
	twins := []*dialogue{open(t, p, "Fix the tests."), open(t, p, "Fix the tests.")}
	for round := range 30 {
		for i, d := range twins {
			id := fmt.Sprint("call_", round)
			output := fmt.Sprintf("%s\nerror: the staging database port is held by %s_%d.go", filler(round, sizes[i]), names[i], round)
			holds(t, d.add(call(id), result(id, output)).send().Prompt(), names[1-i], 0)
		}
	}
	for i, d := range twins {
		turn := d.ask(question)
		equal(t, "recalled", turn.Receipt.Recall != nil, true)
		holds(t, turn.Prompt(), names[1-i], 0)
	}
}

func TestShrinkingOldResultsKeepsThePlan(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "Fix the tests.")
	var results []int
	var last proxytest.Turn
	for round := range 50 {
		id, output := fmt.Sprint("call_", round), filler(round, 300)
		if round == 1 {
			output = fact + "\n" + output
		} else if round%5 == 0 {
			output = "ok" // shorter than what replaces it
		}
		results = append(results, len(d.add(call(id), result(id, output)).Messages)-1)
		if old := round - 25; old >= 0 {
			d.Messages[results[old]] = result(fmt.Sprint("call_", old), "[Old tool result content cleared]")
		}
		if round == 35 {
			p.Restart()
		}
		turn := d.send()
		if cut := turn.Receipt.Cut; round > 0 && (cut == nil && !extends(turn, last) || cut != nil && cut.Messages > 30) {
			t.Fatalf("round %d lost the plan: %s", round, &turn.Receipt)
		}
		last = turn
	}
	holds(t, newest(d.ask(question)), secret, 1)
}

func TestManyChatsAtOnce(t *testing.T) {
	t.Parallel()
	const chats, turns = 6, 12
	for _, kind := range kinds {
		p := start(t, func(o *proxytest.Options) { o.Server.Kind, o.Pauses = kind, true })
		pin(t, p, fabric.Anchor{Text: "Be kind."})
		var clients sync.WaitGroup
		for n := range chats {
			clients.Go(func() {
				d := open(t, p, "Fix the tests.")
				d.Stream = n%2 == 0
				for range turns {
					d.add(say("assistant", filler(n, 400)), say("user", fmt.Sprintf("What does owner%d want?", n)))
					if status, reply := p.Do("POST", chatRoute, must(json.Marshal(d.Request))); status != http.StatusOK || strings.Contains(reply, `"error"`) {
						t.Errorf("%s: status %d: %s", kind, status, reply)
					}
				}
			})
		}
		clients.Wait()
		for _, s := range p.Drain() {
			if prompt := gjson.GetBytes(s.Body, "messages").Raw; s.Path == chatRoute {
				_, owner, _ := strings.Cut(prompt, "owner")
				holds(t, prompt, "owner", strings.Count(prompt, "owner"+owner[:1]))
				holds(t, prompt, "Be kind.", 1)
			}
		}
		equal(t, "aborted", p.Simulated.Aborted(), false)
		p.Restart()
		equal(t, "turns", counts(t, p).Turns, chats*turns)
	}
}
