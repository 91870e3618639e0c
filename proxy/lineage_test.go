package proxy_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/chat"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
	"sakur4/receipt"
)

func replying(text string) func(*proxytest.Options) {
	return func(o *proxytest.Options) {
		o.Server.Reply = func([]json.RawMessage) embedded.Reply { return embedded.Reply{Content: text} }
	}
}

func TestChatsThatEndInTheSameFewWordsShareNothing(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		p := start(t, replying("Done."))
		thought := json.RawMessage(chat.Content{Role: chat.Assistant, Text: "OK.", Reasoning: filler(1, 60)}.Raw())
		first := open(t, p, "Fix the tests.").stateFact().pad(2).add(thought, say("user", "continue")).sendIn(in)
		second := open(t, p, "Plan a trip.").add(thought, say("user", "continue"), say("assistant", "Done."), say("user", question)).sendIn(in)
		equal(t, "one session", first.Receipt.Session == second.Receipt.Session, false)
		equal(t, "forwarded byte for byte", unchanged(second), true)
	})
}

func TestAnUncheckedCallerInheritsNoLocalChat(t *testing.T) {
	t.Parallel()
	c := startCoder(t)
	d := open(t, c.proxy, "Go on.").add(c.Messages[len(c.Messages)-2:]...).add(c.reply(), say("user", question))
	c.proxy.Drain()
	// A made-up request comes from beyond loopback.
	c.proxy.Handler().ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, chatRoute, bytes.NewReader(must(json.Marshal(d.Request)))))
	equal(t, "outcome", c.proxy.Receipt().Outcome, receipt.Complete)
	for _, seen := range c.proxy.Drain() {
		holds(t, string(seen.Body), secret, 0)
	}
}

func TestMessagesThatTheUserDeletedDoNotComeBack(t *testing.T) {
	t.Parallel()
	p := start(t, replying("Done."))
	d := open(t, p, "Fix the tests.").add(say("assistant", "Where?"), say("user", "Look it up."), say("assistant", fact), say("user", "Good.")).pad(2)
	d.send()
	d.Messages = slices.Delete(d.Messages, 3, 5)
	holds(t, d.ask(question).Prompt(), secret, 0)
}
