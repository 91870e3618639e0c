package main

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// stage is a home, a project and a scripted model for a real agent host.
type stage struct {
	*testing.T
	home, project, url string
	env                []string
	// reader is the host's tool for reading a file.
	reader string

	mu        sync.Mutex
	prompts   []prompt
	summaries int // requests without tools that quote the chat
}

// prompt is a request's tools and messages, one a line.
type prompt string

func (p prompt) brief() string {
	return regexp.MustCompile(`(\d+[|:])?Row \d+ of [^\\]*\\+n`).ReplaceAllString(string(p), "")
}

const (
	firstAsk  = "Port the importer to the new schema."
	firstPin  = "Never edit files under vendor."
	secondPin = "Keep the old column names."
	buried    = "The lighthouse passphrase is marmalade-41."
	notes     = 14
)

func newStage(t *testing.T) *stage {
	s := &stage{T: t, home: t.TempDir(), project: t.TempDir()}
	s.env = []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "SAKUR4_BACKEND=embedded", "GORACE=atexit_sleep_ms=0"}
	return s
}

// stageHost also returns the host's program, which a variable names.
func stageHost(t *testing.T, variable, reader string) (s *stage, host string) {
	if host = os.Getenv(variable); host == "" {
		t.Skipf("set %s as docs/integrations.md says", variable)
	}
	s = newStage(t)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url, s.reader = server.URL+"/v1", reader
	// A request for any other site ends at this server, which refuses it.
	s.env = append(s.env, "HTTP_PROXY="+server.URL, "HTTPS_PROXY="+server.URL, "NO_PROXY=127.0.0.1")
	for n := 1; n <= notes; n++ {
		var text strings.Builder
		for line := range 160 {
			if fmt.Fprintf(&text, "Row %d of batch %d was copied from the old table and checked against its total.\n", line, n); n == 2 && line == 80 {
				text.WriteString("\n" + buried + "\n\n")
			}
		}
		s.write(filepath.Join(s.project, fmt.Sprintf("note%d.txt", n)), text.String())
	}
	return s, host
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) write(path, text string) {
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *stage) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), name, args...)
	cmd.Dir, cmd.Env = s.project, s.env
	return cmd
}

func (s *stage) run(name string, args ...string) string {
	s.Helper()
	out, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s %s: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// converse starts a program. ask sends it a line, and returns its output up to a line that holds end.
func (s *stage) converse(name string, args ...string) (ask func(line, end string) string, stop func()) {
	cmd := s.command(name, args...)
	in, err := cmd.StdinPipe()
	s.must(err)
	out, err := cmd.StdoutPipe()
	s.must(err)
	cmd.Stderr = cmd.Stdout
	s.must(cmd.Start())
	lines := bufio.NewReader(out)
	stop = sync.OnceFunc(func() {
		if in.Close(); name == "sakur4d" {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		}
		_, _ = io.Copy(io.Discard, lines)
		_ = cmd.Wait()
	})
	s.Cleanup(stop)
	return func(line, end string) (said string) {
		s.Helper()
		_, _ = io.WriteString(in, line)
		for {
			next, err := lines.ReadString('\n')
			if said += next; strings.Contains(next, end) {
				return said
			} else if err != nil {
				s.Fatalf("%s ended after %q:\n%s", name, line, said)
			}
		}
	}, stop
}

// ServeHTTP plays the model. It counts four bytes as a token, and the start that two prompts share as cached.
func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.URL.Path != "/v1/chat/completions" || r.URL.IsAbs() {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	request := gjson.ParseBytes(body)
	messages, text, cached := request.Get("messages").Array(), request.Get("tools").Raw, 0
	for _, m := range messages {
		text += "\n" + m.Get("[role,content,tool_calls,tool_call_id]").Raw // Hermes drops a result's name when it resumes
	}
	reply, finish := map[string]any{"role": "assistant", "content": "Done."}, "stop"
	if !request.Get("tools.0").Exists() {
		if strings.Contains(text, "of batch ") {
			s.summaries++
		}
	} else {
		for n := len(s.prompts); n > 0 && cached < min(len(text), len(s.prompts[n-1])) && text[cached] == s.prompts[n-1][cached]; {
			cached++
		}
		s.prompts = append(s.prompts, prompt(text))
		if name, arguments := s.script(messages[len(messages)-1], text); name != "" {
			function := map[string]any{"name": name, "arguments": arguments}
			call := map[string]any{"index": 0, "id": fmt.Sprint("call_", len(s.prompts)), "type": "function", "function": function}
			reply["tool_calls"], reply["content"], finish = []any{call}, "", "tool_calls"
		}
	}
	answer, _ := json.Marshal(map[string]any{
		"id": "chat", "model": "scripted", "choices": []any{map[string]any{"index": 0, "delta": reply, "message": reply, "finish_reason": finish}},
		"usage": map[string]any{
			"prompt_tokens": len(text) / 4, "completion_tokens": 5, "total_tokens": len(text)/4 + 5,
			"prompt_tokens_details": map[string]any{"cached_tokens": cached / 4},
		},
	})
	if request.Get("stream").Bool() {
		w.Header().Set("Content-Type", "text/event-stream")
		answer = fmt.Appendf(nil, "data: %s\n\ndata: [DONE]\n\n", answer)
	} else {
		w.Header().Set("Content-Type", "application/json")
	}
	_, _ = w.Write(answer)
}

// script returns the call that the user's last message asks for, if any.
func (s *stage) script(last gjson.Result, prompt string) (tool, arguments string) {
	order := regexp.MustCompile(`Please (read|search|fold|unfold) (\w+)`).FindStringSubmatch(last.Raw)
	if order == nil || last.Get("role").Str != "user" {
		return "", ""
	}
	switch order[1] {
	case "read":
		return s.reader, fmt.Sprintf(`{"path":%q}`, filepath.Join(s.project, order[2]+".txt"))
	case "search":
		return "sakur4_recall", fmt.Sprintf(`{"query":%q}`, order[2])
	case "fold":
		return "sakur4_fold", `{"description":"check a batch","goal":"find its total"}`
	default:
		return "sakur4_unfold", fmt.Sprintf(`{"foldId":%q,"summary":"The total is 9041."}`, regexp.MustCompile(`fold_[0-9a-f]{12}`).FindString(prompt))
	}
}

// sent returns the prompts from one on.
func (s *stage) sent(from int) []prompt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prompts[from:]
}

func (s *stage) summarized() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summaries
}

func (s *stage) latest() prompt { return s.sent(len(s.sent(0)) - 1)[0] }

func (s *stage) holds(p prompt, times int, text string) {
	s.Helper()
	if got := strings.Count(string(p), text); got != times {
		s.Fatalf("%q is there %d times, not %d, in\n%s", prompt(text).brief(), got, times, p.brief())
	}
}

// longChat goes through at least one compaction.
func (s *stage) longChat(say func(string)) {
	s.run("sakur4d", "pin", firstPin)
	say(firstAsk)
	pinnedAt := 0
	for n := 1; n <= notes; n++ {
		if n == 3 {
			s.run("sakur4d", "pin", secondPin)
			pinnedAt = len(s.sent(0))
		}
		say(fmt.Sprintf("Please read note%d", n))
	}
	prompts, cuts := s.sent(0), 0
	for i, p := range prompts {
		s.holds(p, 1, firstAsk)
		if s.holds(p, 1, firstPin); i >= pinnedAt {
			s.holds(p, 1, secondPin)
		}
		if i > 0 && !strings.HasPrefix(string(p), string(prompts[i-1])) {
			if cuts++; len(p) >= len(prompts[i-1]) {
				s.Errorf("prompt %d broke the prefix with no cut:\n%s\nafter\n%s", i, p.brief(), prompts[i-1].brief())
			}
			s.Logf("prompt %d was cut from %d to %d bytes", i, len(prompts[i-1]), len(p))
		}
	}
	if cuts == 0 || cuts > 3 || s.summarized() > 0 {
		s.Fatalf("%d cuts in %d prompts, and %d requests for a summary", cuts, len(prompts), s.summarized())
	}
	s.holds(s.latest(), 0, buried)
}

// resumedChat checks that a new process goes on from the same prompt, and finds what was cut.
func (s *stage) resumedChat(say func(string)) {
	before := s.latest()
	s.run("sakur4d", "unpin", "anc_2")
	say("What was the lighthouse passphrase?")
	_, messages, _ := strings.Cut(string(before), firstAsk)
	s.holds(s.latest(), 1, messages)
	s.holds(s.latest(), 1, buried)
	s.holds(s.latest(), 1, firstPin)
	s.holds(s.latest(), 1, "[UNPINNED] anc_2")
	say("Please search marmalade")
	s.holds(s.latest(), 2, buried)
	// Each read is an ask, a call, a result and a reply.
	if got, least := gjson.Get(s.run("sakur4d", "sessions", "--json"), `@dig:messages|0`).Int(), int64(2+4*notes+2+4); got < least {
		s.Errorf("the store has %d messages, not %d", got, least)
	}
	if got := s.run("sakur4d", "recall", "-k", "100", "--json", fmt.Sprint("Please read note", notes)); strings.Count(got, fmt.Sprintf(`"text": "Please read note%d"`, notes)) != 1 {
		s.Errorf("a message is not stored exactly once: %s", got)
	}
}

func TestOhMyPiThroughACompaction(t *testing.T) {
	s, omp := stageHost(t, "SAKUR4_TEST_OMP", "read")
	s.env = append(s.env, "SAKUR4_PLUGIN_LOG=~/plugin.log", "OMP_SKIP_SETUP=1", "OTEL_SDK_DISABLED=true")
	s.write(filepath.Join(s.home, ".omp/agent/models.yml"), fmt.Sprintf(`providers:
  scripted: {baseUrl: %q, apiKey: dummy, api: openai-completions, models: [{id: scripted, contextWindow: 57344, maxTokens: 4096}]}
`, s.url))
	s.write(filepath.Join(s.home, ".omp/agent/config.yml"), `disabledProviders: [ollama, llama.cpp, lm-studio]
models: {offline: true}
startup: {checkUpdate: false, setupWizard: false}
marketplace: {autoUpdate: "off"}
telemetry: {otlpExportEnabled: false}
dev: {autoqa: false}
compaction: {autoContinue: false, keepRecentTokens: 8000}
`)
	s.run("sakur4d", "install", "omp")
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(s.home, "plugin.log")); t.Failed() || !strings.Contains(string(log), "session_before_compact\n") {
			t.Errorf("the plugin's log:\n%s", log)
		}
	})
	var ask func(line, end string) string
	start := func(args ...string) (_ func(string) string, stop func()) {
		ask, stop = s.converse(omp, append([]string{"--mode", "rpc", "--model", "scripted/scripted", "--no-lsp", "--yolo"}, args...)...)
		return func(text string) string {
			return ask(fmt.Sprintf(`{"id":"1","type":"prompt","message":%q}`+"\n", text), `"type":"prompt_result"`)
		}, stop
	}
	say, stop := start()
	s.longChat(func(text string) { say(text) })
	stop()
	say, stop = start("--continue")
	s.resumedChat(func(text string) { say(text) })

	s.write(filepath.Join(s.project, "ledger.txt"), "Entry 77 is a refund.\n")
	say("Please fold this")
	opened := s.latest()
	say("Please read ledger")
	s.holds(s.latest(), 1, "Entry 77")
	say("Please unfold this")
	s.holds(s.latest(), 0, "Entry 77")
	s.holds(s.latest(), 1, "The total is 9041.")
	s.holds(s.latest(), 1, string(opened))

	for line, want := range map[string]string{
		"status": "backend: embedded", "receipt": "provider", "recall lighthouse": buried, "pin -- x": "pinned anc_3", "anchors": firstPin,
		"index": "indexed", "staleness": "summaries are stale", "dream": "promoted", "nonsense": "unknown action",
	} {
		if said := say("/sakur4 " + line); !strings.Contains(said, want) {
			t.Errorf("/sakur4 %s lacks %q: %s", line, want, said)
		}
	}
	stop()

	s.env = append(s.env, "SAKUR4_BIN=/nowhere/sakur4d")
	before := s.latest()
	say, stop = start("--continue")
	s.holds(prompt(say("Carry on without the daemon.")), 1, "set SAKUR4_BIN")
	s.holds(s.latest(), 1, string(before))
	stop()

	s.env = append(s.env, "SAKUR4_BIN=", "SAKUR4_RETRIEVE=false", "SAKUR4_REPORT_USAGE=0", "SAKUR4_OWN_COMPACTION=Off")
	receipt := regexp.MustCompile(`turns: \d+`)
	say, stop = start("--continue")
	defer stop()
	if said := ask(`{"type":"compact"}`+"\n", `"command":"compact"`); s.summarized() == 0 {
		t.Errorf("the model was not asked for a summary: %.500s", said)
	}
	ask(`{"type":"new_session"}`+"\n", `"command":"new_session"`)
	turns := receipt.FindString(say("/sakur4 receipt"))
	say("What was the lighthouse passphrase?")
	s.holds(s.latest(), 0, buried)
	s.holds(s.latest(), 1, firstPin)
	s.holds(prompt(say("/sakur4 receipt")), 1, turns+" ")
}

// hermesDriver runs Hermes's agent loop as its own CLI does, on one line of input at a time.
const hermesDriver = `
import sys
from hermes_state import SessionDB
from run_agent import AIAgent

agent = AIAgent(base_url=sys.argv[1], api_key="dummy", provider="custom", model="scripted", session_id="chat1",
                session_db=SessionDB(), enabled_toolsets=["file", "context_engine"], quiet_mode=True, platform="cli")
history = []
for line in sys.stdin:
    history = agent.run_conversation(line.strip(), conversation_history=history)["messages"]
    print("end of turn", flush=True)
`

func TestHermesThroughACompaction(t *testing.T) {
	s, hermes := stageHost(t, "SAKUR4_TEST_HERMES", "read_file")
	s.write(filepath.Join(s.home, ".hermes/config.yaml"), fmt.Sprintf(`model: {provider: custom, base_url: %q, api_key: dummy, default: scripted, context_length: 65536}
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
memory: {nudge_interval: 0}
auxiliary: {title_generation: {enabled: false}}
`, s.url))
	s.run("sakur4d", "install", "hermes")
	listen, stopDaemon := s.converse("sakur4d", "serve", "--transport", "127.0.0.1:0", "--no-dream")
	address := regexp.MustCompile(`http://\S+`).FindString(listen("", "MCP on"))
	s.env = append(s.env, "SAKUR4_URL="+address, "SAKUR4_THRESHOLD_PERCENT=0.5", "OPENAI_BASE_URL="+s.url, "OPENAI_API_KEY=dummy")

	ask, stop := s.converse(filepath.Join(filepath.Dir(hermes), "python"), "-c", hermesDriver, s.url)
	s.longChat(func(text string) { ask(text+"\n", "end of turn") })
	stop()
	say := func(text string) {
		s.run(hermes, "chat", "--quiet", "--toolsets", "file,context_engine", "--resume", "chat1", "--query", text)
	}
	s.resumedChat(say)

	stopDaemon()
	before := s.latest()
	say("Carry on without the daemon.")
	s.holds(s.latest(), 1, string(before))
	s.holds(s.latest(), 1, `"Carry on without the daemon."`)
}
