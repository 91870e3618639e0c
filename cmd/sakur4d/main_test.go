package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"sakur4/backend/embedded"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sakur4d": main}) }

// TestScripts gives each script its own home folder and servers, so that none finds the user's.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			serve := func(name string, handler http.Handler) {
				server := httptest.NewServer(handler)
				env.Defer(server.Close)
				env.Setenv(name, server.URL)
			}
			s := &spy{Handler: embedded.New(embedded.Config{Window: 4096}), log: filepath.Join(env.WorkDir, "forwarded.json")}
			env.Values["spy"] = s
			serve("SAKUR4_LLAMA_URL", s)
			serve("GATED", embedded.New(embedded.Config{Window: 8192, Kind: embedded.Hybrid, APIKey: "right"}))
			serve("BROKEN", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"listening": listening, "chat": chat, "primes": primes, "terminate": terminate},
	})
}

// spy writes the latest chat request to a file, and counts the proxy's own prefills.
type spy struct {
	http.Handler
	log    string
	primes atomic.Int32
}

func (s *spy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/completion":
		s.primes.Add(1)
	case "/v1/chat/completions":
		var body bytes.Buffer
		_, _ = body.ReadFrom(r.Body)
		_ = os.WriteFile(s.log, body.Bytes(), 0o600)
		r = httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, &body)
	}
	s.Handler.ServeHTTP(w, r)
}

// primes asserts that the server was primed since the last call.
func primes(ts *testscript.TestScript, negated bool, _ []string) {
	if n := ts.Value("spy").(*spy).primes.Swap(0); n > 0 == negated {
		ts.Fatalf("the server was primed %d times", n)
	}
}

var banner = regexp.MustCompile(`proxy on (http://\S+)/v1\n(.*\n)*  receipts .*\n`)

// listening waits for the banner in proxy.log, and sets $PROXY.
func listening(ts *testscript.TestScript, _ bool, _ []string) {
	var log []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		log, _ = os.ReadFile(ts.MkAbs("proxy.log"))
		if match := banner.FindSubmatch(log); match != nil {
			ts.Setenv("PROXY", string(match[1]))
			return
		}
	}
	ts.Fatalf("the proxy did not start: %s", log)
}

// terminate sends SIGTERM, which testscript's own kill cannot.
func terminate(ts *testscript.TestScript, _ bool, _ []string) {
	for _, cmd := range ts.BackgroundCmds() {
		ts.Check(cmd.Process.Signal(syscall.SIGTERM))
	}
}

// chat sends $PROXY a user's message, and a tool result of so many bytes if a second argument gives them.
func chat(ts *testscript.TestScript, _ bool, args []string) {
	messages := fmt.Sprintf(`{"role":"user","content":%q}`, args[0])
	if len(args) > 1 {
		size, err := strconv.Atoi(args[1])
		ts.Check(err)
		messages += fmt.Sprintf(`,{"role":"assistant","content":"Reading."},{"role":"tool","content":%q}`, strings.Repeat("data ", size/5))
	}
	resp, err := http.Post(ts.Getenv("PROXY")+"/v1/chat/completions", "application/json", strings.NewReader(`{"max_tokens":16,"messages":[`+messages+`]}`))
	ts.Check(err)
	defer resp.Body.Close()
	if _, err := io.Copy(ts.Stdout(), resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		ts.Fatalf("status %d: %v", resp.StatusCode, err)
	}
}
