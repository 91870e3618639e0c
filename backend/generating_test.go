package backend_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"sakur4/backend"
	"sakur4/internal/llamatest"
)

func connectTo(t *testing.T, address string) *backend.Backend {
	u, _ := backend.ParseURL(address)
	b, err := backend.New(backend.Config{URL: u})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never " + what)
		}
	}
}

func TestGeneratingSeesOthersAndWakesNoModel(t *testing.T) {
	server := llamatest.Start(t, llamatest.Dense, "--sleep-idle-seconds", "2")
	b := connectTo(t, server.URL)
	generating := func() bool { return b.Generating(t.Context()) }
	if generating() {
		t.Error("an idle server is generating")
	}
	leave := b.Enter()
	if !generating() {
		t.Error("the proxy's own request went unseen")
	}
	leave()

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/completion", strings.NewReader(`{"prompt":"a","stream":true,"ignore_eos":true}`))
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	eventually(t, "saw another client's slot", generating)
	hangUp()
	eventually(t, "idle again", func() bool { return !generating() })

	asleep := func() bool {
		s, err := connectTo(t, server.URL).Server(t.Context(), "", "")
		return err == nil && !s.Loaded
	}
	eventually(t, "fell asleep", asleep)
	if generating() || !asleep() {
		t.Error("asking woke the model")
	}
	server.Stop()
	if generating() {
		t.Error("an absent server is generating")
	}
}
