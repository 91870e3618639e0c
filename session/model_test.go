package session_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
)

func TestARealModelAnswersFromRecalledText(t *testing.T) {
	model := os.Getenv("SAKUR4_TEST_CHAT_MODEL")
	if model == "" {
		t.Skip("set SAKUR4_TEST_CHAT_MODEL to a GGUF of SmolLM2-135M-Instruct")
	}
	server, err := llamatest.Launch(t.Context(), model, "-c", "1024", "--temp", "0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	things := strings.Fields("river garden bridge market forest harbour meadow tower village orchard")
	for budget, remembers := range map[int]bool{1200: true, 0: false} {
		o := proxytest.Options{UpstreamURL: server.URL}
		o.Config.Session.RecallBudget = budget
		p := proxytest.Start(t, o)
		// The assistant says it, since the user's own words would stay in the digests.
		messages := []json.RawMessage{
			say("user", "Hello."), say("assistant", "Hello!"), say("user", "Go on."), say("assistant", "The code for the cellar door is 7351."),
		}
		for cuts, n := 0, 0; cuts < 3; n++ {
			messages = append(messages, say("user", "Go on."))
			if complete(t, p.Chat(proxytest.Request{Messages: messages, MaxTokens: 1})).Cut != nil {
				cuts++
			}
			walk := fmt.Sprintf("We walked from the %s to the %s, and the weather was mild. ", things[n%10], things[(n*3+1)%10])
			messages = append(messages, say("assistant", strings.Repeat(walk, 5)))
		}
		turn := p.Chat(proxytest.Request{Messages: append(messages, say("user", "What is the code for the cellar door?")), MaxTokens: 24})
		answer := turn.Reply.Get("choices.0.message.content").Str
		t.Logf("recall budget %d: %q", budget, answer)
		if strings.Contains(answer, "7351") != remembers {
			t.Errorf("with a recall budget of %d the prompt was:\n%s", budget, turn.Prompt())
		}
	}
}
