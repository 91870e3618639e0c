package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sakur4/backend/embedded"
	"sakur4/fabric"
)

func TestServeLeavesTheSimulationOnceAServerIsUp(t *testing.T) {
	server := httptest.NewServer(embedded.New(embedded.Config{}))
	defer server.Close()
	g := &Globals{DB: ":memory:", Backend: autoBackend, ctx: t.Context(), errs: t.Output()}
	store, err := g.openStore(true)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	resolved := *g
	e := &engines{g: g, store: store, connect: func(store *fabric.Store, model string) (*connection, error) { return resolved.connect(store, model) }}
	defer e.close()
	for _, step := range []struct{ found, want string }{
		{embeddedBackend, "embedded"}, {embeddedBackend, "embedded"}, {server.URL, server.URL}, {embeddedBackend, server.URL},
	} {
		resolved.Backend, e.looked = step.found, time.Time{}
		if engine, err := e.get(t.Context()); err != nil || !strings.HasPrefix(engine.Name, step.want) {
			t.Fatalf("having found %s: got %+v, %v", step.found, engine, err)
		}
	}
}

func TestTypeScriptClient(t *testing.T) {
	const project = "../../gateway/tsclient"
	if _, err := os.Stat(filepath.Join(project, "node_modules")); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("run `npm ci` in gateway/tsclient first")
	}
	t.Parallel()
	server := httptest.NewServer(embedded.New(embedded.Config{Window: 8192}))
	defer server.Close()
	node := exec.CommandContext(t.Context(), "node", "--test", "--test-timeout=120000", "client.test.ts")
	node.Dir, node.Env = project, append(os.Environ(), "SAKUR4_LLAMA_URL="+server.URL, "GORACE=atexit_sleep_ms=0")
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
