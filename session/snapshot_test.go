package session_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sakur4/backend"
	"sakur4/backend/embedded"
	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/session"
)

// serverAt connects as another process would. With no address, the server is a new simulation.
func serverAt(t testing.TB, address string, store *fabric.Store) *backend.Server {
	if address == "" {
		simulation := httptest.NewServer(embedded.New(embedded.Config{}))
		t.Cleanup(simulation.Close)
		address = simulation.URL
	}
	b := must(backend.New(backend.Config{URL: must(url.Parse(address)), Settings: store}))
	t.Cleanup(b.Close)
	return must(b.Server(t.Context(), "", ""))
}

// restartable serves a real server at one address, and can put a new process there.
func restartable(t *testing.T, kind llamatest.Kind, flags ...string) (address string, restart func()) {
	first := llamatest.Start(t, kind, flags...)
	var target atomic.Pointer[url.URL]
	target.Store(must(url.Parse(first.URL)))
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target.Load()) }, Transport: &http.Transport{DisableKeepAlives: true},
	})
	t.Cleanup(front.Close)
	return front.URL, func() {
		first.Stop()
		target.Store(must(url.Parse(llamatest.Start(t, kind, flags...).URL)))
	}
}

func TestASnapshotOutlivesTheServer(t *testing.T) {
	for _, kind := range []embedded.Kind{embedded.Dense, embedded.Hybrid, embedded.SWA} {
		t.Run(string(kind), func(t *testing.T) {
			dir, model := t.TempDir(), filepath.Join(t.TempDir(), "model.gguf")
			if err := llamatest.WriteModel(model, llamatest.Kind(kind)); err != nil {
				t.Fatal(err)
			}
			address, restart := restartable(t, llamatest.Kind(kind), "--slot-save-path", dir, "-c", "8192", "-m", model)
			p := proxytest.Start(t, proxytest.Options{UpstreamURL: address})
			a, named := newAgent(1, filler(0, 400)), []string{"X-Sakur4-Session", "work"}
			complete(t, p.Chat(a.request(), named...))
			before := *complete(t, p.Chat(a.round(900), named...)).Prompt
			complete(t, p.Chat(proxytest.Request{Messages: []json.RawMessage{say("user", "Another chat")}, MaxTokens: 2}))

			snapshots := session.Snapshots{Store: p.Store, Server: serverAt(t, address, p.Store), Dir: dir}
			if err := snapshots.Server.Probe(t.Context(), false); err != nil {
				t.Fatal(err)
			}
			saved := must(snapshots.Save(t.Context(), scopeOf("work"), 0))
			if info := must(os.Stat(saved.FilePath)); info.Size() != *saved.SizeBytes || saved.Tokens < before-8 {
				t.Fatalf("%+v, of a prompt of %d tokens", saved, before)
			}
			must(snapshots.Save(t.Context(), scopeOf("work"), 0)) // a second in a row could abort b9222
			restart()
			if _, health := p.Do(http.MethodGet, "/sakur4/health", nil); !strings.Contains(health, "ok") {
				t.Fatal(health)
			}
			must(snapshots.Restore(t.Context(), scopeOf("default"), saved.FilePath, 0))
			r := complete(t, p.Chat(a.round(20), named...))
			t.Logf("a prompt of %d, %d saved, %d reused, %d primed", before, saved.Tokens, *r.Reused, r.Primed)
			if kept(r) < before-8 {
				t.Errorf("after a snapshot of %d tokens:\n%s", saved.Tokens, &r)
			}

			var names []string
			for _, f := range must(p.Store.SlotFiles(t.Context())) {
				if f.Session == "work" {
					names = append(names, f.Name)
				}
			}
			// Without the folder, the server overwrites the file.
			snapshots.Dir = ""
			if left := must(snapshots.Remove(t.Context(), []string{filepath.Base(saved.FilePath)})); left != nil || must(os.Stat(saved.FilePath)).Size() >= *saved.SizeBytes {
				t.Errorf("%v was not overwritten", left)
			}
			snapshots.Dir, snapshots.Server = dir, nil
			if left := must(snapshots.Remove(t.Context(), names)); left != nil || len(must(os.ReadDir(dir))) > 0 {
				t.Errorf("of %v, %v are left, and the folder has %v", names, left, must(os.ReadDir(dir)))
			}
		})
	}
}

func TestSnapshotsNeedTheServersFolder(t *testing.T) {
	store := must(fabric.Open(t.Context(), ":memory:", fabric.Options{}))
	defer store.Close()
	snapshots := session.Snapshots{Store: store, Server: serverAt(t, llamatest.Start(t, llamatest.Dense).URL, store)}
	_, saving := snapshots.Save(t.Context(), scopeOf("default"), 0)
	_, restoring := snapshots.Restore(t.Context(), scopeOf("default"), "x.bin", 0)
	for _, err := range []error{saving, restoring} {
		if err == nil || !strings.Contains(err.Error(), "--slot-save-path") {
			t.Errorf("got %v", err)
		}
	}
}
