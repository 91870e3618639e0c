package proxy_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sakur4/fabric"
	"sakur4/internal/proxytest"
	"sakur4/session"
)

// forgetting starts a proxy that recalls across sessions, and returns a way to forget as another process would.
func forgetting(t *testing.T, changes ...func(*proxytest.Options)) (p *proxytest.Proxy, forget func(fabric.Choice), stored func(string) bool) {
	path := filepath.Join(t.TempDir(), "store.db")
	p = start(t, append(changes, storedAt(path), func(o *proxytest.Options) { o.Config.Session.RecallProject = true })...)
	forget = func(choice fabric.Choice) {
		store := must(fabric.Open(t.Context(), path, fabric.Options{}))
		defer store.Close()
		must(session.Forget(t.Context(), store, choice, false))
	}
	return p, forget, func(text string) bool {
		return bytes.Contains(append(must(os.ReadFile(path)), must(os.ReadFile(path+"-wal"))...), []byte(text))
	}
}

func TestForgetTakesBackWhatAnotherChatRecalled(t *testing.T) {
	p, forget, stored := forgetting(t)
	open(t, p, "Set up staging.", "X-Sakur4-Session", "old").stateFact().send()
	bystander := open(t, p, "Write a poem.")
	cut := bystander.untilCut()
	d := open(t, p, question, "X-Sakur4-Session", "new")
	holds(t, d.send().Prompt(), secret, 1)

	forget(fabric.Choice{Session: "old"})
	equal(t, "stored", stored(secret), false)
	next := d.ask("continue")
	holds(t, next.Prompt(), secret, 0)
	equal(t, "faults", len(next.Receipt.Faults), 0)
	holds(t, next.Receipt.String(), "recalled text was forgotten", 1)
	equal(t, "stored after the next turn", stored(secret), false)
	equal(t, "another chat's prompt is extended", extends(bystander.ask("continue"), cut), true)
}

func TestHistoryThatIsSentAgainIsRecordedAnew(t *testing.T) {
	for name, choose := range map[string]func(time.Time) fabric.Choice{
		"session": func(time.Time) fabric.Choice { return fabric.Choice{Session: "work"} },
		"date":    func(then time.Time) fabric.Choice { return fabric.Choice{Before: then} },
	} {
		t.Run(name, func(t *testing.T) {
			p, forget, stored := forgetting(t)
			d := open(t, p, "Set up staging.", "X-Sakur4-Session", "work").stateFact()
			d.ask("Never deploy on a Friday.")
			then := time.Now()
			holds(t, d.untilCut().Prompt(), "Friday", 1) // in the digest
			holds(t, newest(d.ask(question)), secret, 1)

			forget(choose(then))
			equal(t, "stored", stored(secret) || stored("Friday"), false)
			next := d.ask("Tell me again: " + strings.ToLower(question))
			equal(t, "faults", len(next.Receipt.Faults), 0)
			holds(t, next.Prompt(), secret, 1)
			equal(t, "messages and the reply", len(transcript(t, p, next.Receipt)), len(d.Messages))
		})
	}
}

func TestATurnInFlightDoesNotUndoAForget(t *testing.T) {
	for session, kept := range map[string]bool{"old": true, "new": false} {
		var during func()
		server := simulated(window)
		p, forget, stored := forgetting(t, before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == chatRoute && during != nil {
				during()
			}
			server.ServeHTTP(w, r)
		})))
		open(t, p, "Set up staging.", "X-Sakur4-Session", "old").stateFact().send()
		d := open(t, p, "Plan the picnic.", "X-Sakur4-Session", "new")
		d.send()

		during = func() { forget(fabric.Choice{Session: session}) }
		turn := d.ask(question)
		during = nil
		holds(t, turn.Prompt(), secret, 1)
		equal(t, "faults", len(turn.Receipt.Faults), 0)
		equal(t, "the turn is stored", turn.Receipt.ID != 0, kept)
		equal(t, "the picnic is stored", stored("picnic"), kept)
		equal(t, "the secret is stored", stored(secret), !kept)
		holds(t, d.ask("continue").Prompt(), secret, 0)
	}
}
