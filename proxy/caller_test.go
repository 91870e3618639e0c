package proxy_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sakur4/fabric"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

func TestSessionNames(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Config.SessionName = "flag" })
	equal(t, "no header", p.Chat([]byte(hello)).Receipt.Session, "flag")
	for _, header := range []string{"X-Claude-Code-Session-Id", "x-opencode-session-id", "x-session-id", "x-session-affinity", "session-id", "thread-id"} {
		equal(t, header, p.Chat([]byte(hello), header, "client").Receipt.Session, "client")
		equal(t, header, p.Chat([]byte(hello), header, "client", "X-Sakur4-Session", "ours").Receipt.Session, "ours")
	}
}

func TestUnnamedChatsKeepTheirOwnSessions(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "One.")
	name := d.send().Receipt.Session
	equal(t, "a later turn", d.pad(1).send().Receipt.Session, name)
	equal(t, "shared with another chat", open(t, p, "Two.").send().Receipt.Session == name, false)
}

func TestProjectsAndModes(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, c := range []struct {
		base    string
		headers []string
		project string
		mode    receipt.Mode
		cut     bool
	}{
		{"", nil, "test", receipt.Managed, true},
		{"/p/my%2Fshop", nil, "my/shop", receipt.Managed, true},
		{"", []string{"X-Sakur4-Project", "shop"}, "shop", receipt.Managed, true},
		{"/p/url", []string{"X-Sakur4-Project", "header"}, "url", receipt.Managed, true},
		{"/p/private", nil, "private", receipt.Managed, true},
		{"/passthrough", nil, "test", receipt.Passthrough, false},
		{"", []string{"X-Sakur4-Mode", "Passthrough"}, "test", receipt.Passthrough, false},
		{"/private/p/shop", nil, "shop", receipt.Private, true},
		{"/p/shop/private", []string{"X-Sakur4-Mode", "passthrough"}, "shop", receipt.Private, false},
	} {
		d := open(t, p, "Hello.", c.headers...).pad(12)
		d.base = c.base
		turn := d.send()
		equal(t, c.base+" project", turn.Receipt.Project, c.project)
		equal(t, c.base+" mode", turn.Receipt.Mode, c.mode)
		equal(t, c.base+" cut", !unchanged(turn), c.cut)
		equal(t, c.base+" stored", turn.Receipt.ID != 0, c.mode != receipt.Private)
	}
}

func TestMistypedCallerIsRefused(t *testing.T) {
	t.Parallel()
	p := start(t)
	for header, value := range map[string]string{"X-Sakur4-Mode": "privat", "X-Sakur4-Session": strings.Repeat("s", 257), "X-Sakur4-Project": "\xff"} {
		status, _ := p.Do("POST", chatRoute, []byte(hello), header, value)
		equal(t, header, status, http.StatusBadRequest)
	}
	equal(t, "turns stored", counts(t, p).Turns, 0)
}

// storeFiles returns the bytes of the store, its log and its index, which must be the owner's alone.
func storeFiles(t *testing.T, path string) (content string) {
	t.Helper()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		equal(t, "mode of store"+suffix, must(os.Stat(path+suffix)).Mode().Perm(), 0o600)
		content += string(must(os.ReadFile(path + suffix)))
	}
	return content
}

func TestPrivateLeavesNothingInTheStore(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "store.db")
	p := start(t, storedAt(path), func(o *proxytest.Options) { o.Pauses = true })
	pin(t, p, fabric.Anchor{Text: "Be kind."})
	d := open(t, p, "My xylophone is hidden.", "X-Sakur4-Mode", "private", "X-Sakur4-Session", "xylophone").stateFact()
	d.untilCut()
	holds(t, d.ask(question).Prompt(), "Be kind.", 1)
	p.Idle()
	info := counts(t, p)
	equal(t, "rows", info.Turns+info.Episodes+info.Plans+info.Sessions, 0)
	_, metrics := p.Do("GET", "/metrics", nil)
	for _, word := range []string{"xylophone", "zeppelin"} {
		equal(t, word+" in the store or the metrics", strings.Contains(storeFiles(t, path)+metrics, word), false)
	}
}

func gated(own string) func(*proxytest.Options) {
	return func(o *proxytest.Options) { o.Server.APIKey, o.Config.Backend.APIKey = "right", own }
}

func TestOwnKeyIsNeverLent(t *testing.T) {
	t.Parallel()
	p := start(t, gated("right"))
	pin(t, p, fabric.Anchor{Text: "Be kind."})
	for _, headers := range [][]string{nil, {"Authorization", "Bearer wrong"}} {
		turn := open(t, p, "Hello.", headers...).pad(20).try()
		equal(t, "status", turn.Status, http.StatusUnauthorized)
		equal(t, "unchanged", unchanged(turn), true)
		for _, s := range turn.Side {
			equal(t, "primed for a refused key", s.Path == "/completion", false)
		}
		for _, path := range []string{"/props", "/slots", "/sakur4/upstream/metrics"} {
			status, _ := p.Do("GET", path, nil, headers...)
			equal(t, path, status, http.StatusUnauthorized)
		}
	}
	info := counts(t, p)
	equal(t, "rows", info.Turns+info.Episodes+info.Plans, 0)
}

func TestClientKeyServesForControlCalls(t *testing.T) {
	t.Parallel()
	for header, value := range map[string]string{"Authorization": "Bearer right", "X-Api-Key": "right"} {
		r := open(t, start(t, gated("")), "Hello.", header, value).pad(20).send().Receipt
		equal(t, "cut by exact counts", r.Cut != nil && !r.Estimated, true)
		equal(t, "faults", len(r.Faults), 0)
	}
}

func TestGateOnTheChatRouteAlone(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		p := start(t, before(routes(map[string]http.HandlerFunc{chatRoute: answer(status, `{}`)})))
		d := open(t, p, "Hello.", "Authorization", "Bearer wrong")
		equal(t, "status", d.try().Status, status)
		equal(t, "status", d.stateFact().pad(20).add(say("assistant", "Done."), say("user", question)).try().Status, status)
		info := counts(t, p)
		equal(t, "rows", info.Turns+info.Episodes+info.Plans, 0)
	}
}

func TestWhoGetsPinsAndStoredMemories(t *testing.T) {
	t.Parallel()
	const remote = "192.0.2.7:5000" // only written into the request: nothing is dialled
	for name, c := range map[string]struct {
		from, host, origin, key string
		gate                    string
		trusted                 bool
	}{
		"this machine":                {trusted: true},
		"the server's own web page":   {origin: "http://127.0.0.1:8090", trusted: true},
		"another website":             {origin: "https://shop.example"},
		"a name pointed at loopback":  {host: "shop.example:8090", origin: "http://shop.example:8090"},
		"another machine":             {from: remote},
		"a key that nobody checked":   {from: remote, key: "anything"},
		"the proxy's own key":         {from: remote, key: "mine", trusted: true},
		"a key that the server takes": {from: remote, key: "right", gate: "right", trusted: true},
	} {
		p := start(t, func(o *proxytest.Options) { o.Config.APIKey, o.Server.APIKey = "mine", c.gate })
		pin(t, p, fabric.Anchor{Text: "Be kind."})
		must(p.Store.Commit(t.Context(), fabric.Scope{Project: "test", Session: "work"}, "user", "", fact))
		body := must(json.Marshal(open(t, p, question).Request))
		r, w := httptest.NewRequest("POST", "http://127.0.0.1:8090"+chatRoute, bytes.NewReader(body)), httptest.NewRecorder()
		r.RemoteAddr = "127.0.0.1:5000"
		if c.from != "" {
			r.RemoteAddr = c.from
		}
		if c.host != "" {
			r.Host = c.host
		}
		r.Header = http.Header{"Origin": {c.origin}, "X-Api-Key": {c.key}, "X-Sakur4-Session": {"work"}}
		p.Handler().ServeHTTP(w, r)
		equal(t, name, w.Code, http.StatusOK)
		var seen string
		for _, s := range p.Drain() {
			if s.Path == chatRoute {
				seen = string(s.Body)
			}
		}
		equal(t, name+" gets the pin", strings.Contains(seen, "Be kind."), c.trusted)
		equal(t, name+" gets the memory", strings.Contains(seen, secret), c.trusted)
	}
}
