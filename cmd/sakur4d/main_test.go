package main

import (
	"bytes"
	"cmp"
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
	"github.com/tidwall/gjson"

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
			serve("EMBEDDER", http.HandlerFunc(embed))
			serve("BROKEN", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"listening": listening, "serving": serving, "dreams": dreams, "chat": chat, "tool": tool, "primes": primes, "terminate": terminate,
		},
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

// listening waits for the banner in proxy.log, and sets $PROXY.
func listening(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("PROXY", await(ts, "proxy.log", `proxy on (http://\S+)/v1\n(.*\n)*  receipts .*\n`))
}

// serving waits for the banner in serve.log, and sets $MCP.
func serving(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("MCP", await(ts, "serve.log", `MCP on (http://\S+)\n(.*\n)*  store .*\n`))
}

// dreams waits for the Idle Consolidator's line in serve.log.
func dreams(ts *testscript.TestScript, _ bool, _ []string) { await(ts, "serve.log", `(msg=dream)`) }

// await returns the pattern's first group, once the file has it.
func await(ts *testscript.TestScript, file, pattern string) string {
	var log []byte
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		log, _ = os.ReadFile(ts.MkAbs(file))
		if match := wanted.FindSubmatch(log); match != nil {
			return string(match[1])
		}
	}
	ts.Fatalf("%s never had %s: %s", file, pattern, log)
	return ""
}

// tool calls an MCP tool at $MCP, with JSON arguments and a key if they are given, and prints the result.
func tool(ts *testscript.TestScript, negated bool, args []string) {
	args = append(args, "", "")
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, args[0], cmp.Or(args[1], "{}"))
	r, err := http.NewRequest(http.MethodPost, ts.Getenv("MCP"), strings.NewReader(body))
	ts.Check(err)
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "X-Api-Key": {args[2]}}
	resp, err := http.DefaultClient.Do(r)
	ts.Check(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	ts.Check(err)
	fmt.Fprintln(ts.Stdout(), cmp.Or(gjson.GetBytes(answer, "result.content.0.text").Str, string(answer)))
	if gjson.GetBytes(answer, "result.structuredContent").Exists() == negated {
		ts.Fatalf("status %d: %s", resp.StatusCode, answer)
	}
}

// embed is an embedding endpoint that knows one thing: a car is an automobile.
func embed(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var data []string
	for i, text := range gjson.GetBytes(body, "input").Array() {
		vector := "[0,1,0,0,0,0,0,0]"
		if strings.Contains(text.Str, "car") || strings.Contains(text.Str, "automobile") {
			vector = "[1,0,0,0,0,0,0,0]"
		}
		data = append(data, fmt.Sprintf(`{"index":%d,"embedding":%s}`, i, vector))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(data, ","))
}

// terminate sends SIGTERM, which testscript's own kill cannot.
func terminate(ts *testscript.TestScript, _ bool, _ []string) {
	for _, cmd := range ts.BackgroundCmds() {
		ts.Check(cmd.Process.Signal(syscall.SIGTERM))
	}
}

// chat sends $PROXY a user's message, and a tool result of so many bytes if a second argument gives them.
// Its key is $CHAT_KEY.
func chat(ts *testscript.TestScript, _ bool, args []string) {
	messages := fmt.Sprintf(`{"role":"user","content":%q}`, args[0])
	if len(args) > 1 {
		size, err := strconv.Atoi(args[1])
		ts.Check(err)
		messages += fmt.Sprintf(`,{"role":"assistant","content":"Reading."},{"role":"tool","content":%q}`, strings.Repeat("data ", size/5))
	}
	r, err := http.NewRequest(http.MethodPost, ts.Getenv("PROXY")+"/v1/chat/completions", strings.NewReader(`{"max_tokens":16,"messages":[`+messages+`]}`))
	ts.Check(err)
	r.Header = http.Header{"Content-Type": {"application/json"}, "X-Api-Key": {ts.Getenv("CHAT_KEY")}}
	resp, err := http.DefaultClient.Do(r)
	ts.Check(err)
	defer resp.Body.Close()
	if _, err := io.Copy(ts.Stdout(), resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		ts.Fatalf("status %d: %v", resp.StatusCode, err)
	}
}
