package session_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

func TestObservingChangesNothingAndEstimatesTheSaving(t *testing.T) {
	const turns, rounds = 60, 14
	run := func(observe bool, trim func([]json.RawMessage) []json.RawMessage) receipt.Totals {
		o := proxytest.Options{Server: embedded.Config{Kind: embedded.Hybrid, Window: 8192}, Pauses: observe}
		o.Config.ObserveOnly = observe
		p, a := proxytest.Start(t, o), newAgent(1, filler(0, 700))
		var receipts []receipt.Receipt
		for range turns {
			request := a.round(300)
			request.Messages = trim(request.Messages)
			turn := p.Chat(request)
			if receipts = append(receipts, complete(t, turn)); observe && !bytes.Equal(turn.Sent, turn.Forwarded) {
				t.Fatal("the request was changed")
			}
			for _, s := range turn.Side {
				if observe && (strings.Contains(s.Path, "completion") || strings.Contains(s.Path, "slots")) {
					t.Fatalf("the proxy sent %s", s.Path)
				}
			}
		}
		totals := receipt.Sum(receipts)
		if observe && p.Simulated.Prefilled() != totals.Prefilled {
			t.Errorf("the server prefilled %d tokens, and the client's turns %d", p.Simulated.Prefilled(), totals.Prefilled)
		}
		return totals
	}
	managed := run(false, func(m []json.RawMessage) []json.RawMessage { return m })
	for name, head := range map[string]int{"keeps its task": 2, "keeps only its system prompt": 1} {
		observed := run(true, func(m []json.RawMessage) []json.RawMessage {
			if len(m) <= 2+2*rounds {
				return m
			}
			return append(m[:head], m[len(m)-2*rounds:]...)
		})
		saving := observed.Prefilled - managed.Prefilled - managed.Primed
		if observed.Observed != turns || observed.Saved < saving*95/100 || observed.Saved > saving*105/100 {
			t.Errorf("a client that %s: estimated a saving of %d over %d turns, and the proxy saves %d", name, observed.Saved, observed.Observed, saving)
		}
	}
}
