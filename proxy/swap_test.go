package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
)

// Both the imitation and the real llama-swap serve these models, one at a time. "tiny" is an alias of "small".
var swapWindows = map[string]int{"small": window, "org/large": 2 * window}

// swapper imitates llama-swap: any request that names a model loads it, and unloads the other.
type swapper struct {
	mu     sync.Mutex
	name   string
	server *embedded.Server
}

func (s *swapper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.URL.Query().Get("model"), gjson.GetBytes(peek(r), "model").Str)
	for _, id := range []string{"small", "tiny", "org/large"} {
		if rest, ok := strings.CutPrefix(r.URL.Path, "/upstream/"+id); ok {
			name, r.URL.Path = id, rest
		}
	}
	s.mu.Lock()
	if name = strings.Replace(name, "tiny", "small", 1); swapWindows[name] > 0 && name != s.name {
		s.name, s.server = name, simulated(swapWindows[name])
	}
	running, server := s.name, s.server
	s.mu.Unlock()
	switch {
	case swapWindows[name] > 0:
		server.ServeHTTP(w, r)
	case r.URL.Path == "/running" && running == "":
		answer(200, `{"running":[]}`)(w, r)
	case r.URL.Path == "/running":
		answer(200, fmt.Sprintf(`{"running":[{"model":%q,"state":"ready"}]}`, running))(w, r)
	case r.URL.Path == "/v1/models":
		answer(200, `{"data":[{"id":"org/large"},{"id":"small","meta":{"llamaswap":{"aliases":["tiny"]}}}]}`)(w, r)
	default:
		answer(404, `{"error":"no router for requested model"}`)(w, r)
	}
}

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// startLlamaSwap runs the program that LLAMA_SWAP names, or the one on PATH.
func startLlamaSwap(t *testing.T) string {
	binary, err := exec.LookPath(cmp.Or(os.Getenv("LLAMA_SWAP"), "llama-swap"))
	if err != nil {
		t.Skip("llama-swap not found: set LLAMA_SWAP or add it to PATH")
	}
	model, config := filepath.Join(t.TempDir(), "dense.gguf"), filepath.Join(t.TempDir(), "config.yaml")
	equal(t, "writing the model", llamatest.WriteModel(model, llamatest.Dense), nil)
	models := map[string]map[string]any{}
	for name, size := range swapWindows {
		address := freeAddress()
		_, port, _ := net.SplitHostPort(address)
		models[name] = map[string]any{"proxy": "http://" + address, "cmd": fmt.Sprintf("%q -m %q --host 127.0.0.1 --port %s -t 1 --fit off -c %d",
			cmp.Or(os.Getenv("LLAMA_SERVER"), "llama-server"), model, port, size)}
	}
	models["small"]["aliases"] = []string{"tiny"}
	equal(t, "writing the config", os.WriteFile(config, must(json.Marshal(map[string]any{"models": models})), 0o600), nil)

	address := freeAddress()
	cmd := exec.CommandContext(t.Context(), binary, "-config", config, "-listen", address)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	equal(t, "starting", cmd.Start(), nil)
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if resp, err := http.Get("http://" + address + "/health"); err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
			return "http://" + address
		}
	}
	t.Fatal("llama-swap did not start")
	return ""
}

func TestLlamaSwap(t *testing.T) {
	t.Parallel()
	t.Run("imitated", func(t *testing.T) { testSwap(t, start(t, before(&swapper{}))) })
	t.Run("real", func(t *testing.T) {
		address := startLlamaSwap(t)
		testSwap(t, start(t, func(o *proxytest.Options) { o.UpstreamURL = address }))
	})
}

func testSwap(t *testing.T, p *proxytest.Proxy) {
	running := func() string {
		_, body := p.Do("GET", "/running", nil)
		return gjson.Get(body, "running.#.model").Raw
	}
	chat := func(model, opening string) *dialogue {
		d := open(t, p, opening, "Content-Type", "application/json")
		d.Model, d.MaxTokens = model, 8
		return d
	}
	p.Do("GET", "/sakur4/health", nil)
	equal(t, "running before any request", running(), "[]")

	small, large := chat("tiny", "Hello.").stateFact(), chat("org/large", "Good day.")
	var last proxytest.Turn
	for _, d := range []*dialogue{large, small} {
		d.send()
		d.untilCut() // the first cut probes the model
		last = d.untilCut()
		r := last.Receipt
		equal(t, "window", r.Window, swapWindows[strings.Replace(d.Model, "tiny", "small", 1)])
		equal(t, "a shifted cut by exact counts", r.Cut.Method == "shift" && !r.Estimated && r.Faults == nil && *r.Waited() < *r.Prompt/2, true)
	}
	equal(t, "running", running(), `["small"]`)

	// A chat whose model was swapped out keeps its plan, and only its own request loads the model again.
	large.pad(1).send()
	turn := small.add(say("assistant", "Done."), say("user", "continue")).send()
	equal(t, "extends", extends(turn, last) && turn.Receipt.Faults == nil, true)
	equal(t, "the miss", turn.Receipt.Miss != nil && turn.Receipt.Miss.Cause == "server-restarted", true)
	p.Restart()
	holds(t, newest(small.ask(question)), secret, 1)

	// The proxy knows nothing of a model that was out when it started.
	turn = large.pad(1).send()
	equal(t, "window", turn.Receipt.Window, 2*window)
	equal(t, "the refusal of an unknown model", chat("absent", "Hello.").try().Status, http.StatusNotFound)
	equal(t, "running", running(), `["org/large"]`)
}
