package proxy_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnOfferToSwitchProtocolsIsNotPassedOn(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, protocol := range []string{"h2c", "é"} {
		status, _ := p.Do(http.MethodPost, chatRoute, []byte(hello), "Connection", "Upgrade", "Upgrade", protocol)
		equal(t, "status", status, http.StatusOK)
		for _, seen := range p.Drain() {
			equal(t, "the offer at "+seen.Path, seen.Header.Get("Upgrade"), "")
		}
	}
}

func TestAChatInWhichOnlyTheAssistantSpeaksIsCut(t *testing.T) {
	t.Parallel()
	d := open(t, start(t), "Talk among yourselves.")
	for n := range 200 {
		d.add(say("assistant", filler(n, 40)))
	}
	turn := d.add(say("user", "Sum it up.")).send()
	for _, text := range []string{"Talk among yourselves.", filler(199, 40), "Sum it up."} {
		holds(t, turn.Prompt(), text, 1)
	}
}

func TestTheSimulationRefusesEndlessNesting(t *testing.T) {
	t.Parallel()
	w := httptest.NewRecorder()
	simulated(window).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/tokenize", strings.NewReader(strings.Repeat("[", 32<<20))))
	holds(t, w.Body.String(), "not JSON", 1)
}

func TestNothingIsKeptOnceTheServerWantsAnotherKey(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]func(*dialogue){
		"a cut":    func(d *dialogue) { d.pad(20).add(say("assistant", "Done."), say("user", question)) },
		"a recall": func(d *dialogue) { d.add(say("assistant", "Done."), say("user", question)) },
	} {
		server := serving(simulated(window))
		d := open(t, start(t, before(server)), "Fix the tests.").stateFact()
		d.untilCut()
		stored := counts(t, d.proxy).Episodes
		server.serve(answer(http.StatusUnauthorized, `{"error":{"message":"Invalid API Key"}}`))
		more(d.add(say("assistant", "Noted."), say("user", "Never say swordfish.")))
		equal(t, "status", d.try().Status, http.StatusUnauthorized)
		equal(t, "episodes after "+name, counts(t, d.proxy).Episodes, stored)
	}
}
