package session_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
)

func TestAChatOfQuestionsRecallsLittleButStillFindsAFact(t *testing.T) {
	o := proxytest.Options{Server: embedded.Config{Window: 8192}}
	o.Config.Session.RecallBudget = 1200
	p := proxytest.Start(t, o)
	const fact = "The locksmith's invoice number is 88213."
	messages := []json.RawMessage{say("user", "Hello."), say("assistant", "Hello!"), say("user", "Go on."), say("assistant", fact)}
	recalled := 0
	for n := range 100 {
		messages = append(messages, say("user", fmt.Sprintf("Which %s?", filler(n, 4))))
		if r := complete(t, p.Chat(proxytest.Request{Messages: messages})); r.Recall != nil {
			recalled += r.Recall.Tokens
		}
		messages = append(messages, say("assistant", filler(1000+n, 200)))
	}
	if recalled == 0 || recalled > 2400 {
		t.Errorf("100 questions on the topic in hand recalled %d tokens", recalled)
	}
	turn := p.Chat(proxytest.Request{Messages: append(messages, say("user", "Which number does the locksmith's invoice have?"))})
	if !strings.Contains(turn.Prompt(), fact) {
		t.Errorf("the fact did not come back:\n%s", &turn.Receipt)
	}
}
