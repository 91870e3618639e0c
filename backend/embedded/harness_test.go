package embedded_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/llamatest"
)

type (
	object = map[string]any
	tokens = []int32
)

const (
	dense, swa, hybrid = embedded.Dense, embedded.SWA, embedded.Hybrid
	invalidToken       = 1<<31 - 1
	chatPath           = "/v1/chat/completions"
)

var (
	allKinds = []embedded.Kind{dense, swa, hybrid}
	allRules = []embedded.Rules{embedded.B9222, embedded.Later}
)

// server is a client of a simulated or a real llama-server.
type server struct {
	t *testing.T
	embedded.Config
	url       string
	client    *http.Client
	simulated *embedded.Server // nil for a real one
}

func simulate(t *testing.T, config embedded.Config) *server {
	t.Helper()
	sim := embedded.New(config)
	dial, stop := sim.Listen()
	transport := &http.Transport{DialContext: dial}
	t.Cleanup(stop)
	t.Cleanup(transport.CloseIdleConnections)
	return &server{t, config, "http://embedded", &http.Client{Transport: transport}, sim}
}

// launch starts the real server that config describes, and fills in its rules.
func launch(t *testing.T, config embedded.Config) *server {
	t.Helper()
	if installedRules == "" {
		installedRules = detectRules(launchReal(t, embedded.Config{Slots: 1}))
	}
	config.Rules = installedRules
	return launchReal(t, config)
}

var installedRules embedded.Rules

// detectRules asks whether a pinned request finds its prompt in the RAM cache.
func detectRules(s *server) embedded.Rules {
	s.prime(text(1, 100))
	s.prime(text(2, 100))
	if s.prime(text(1, 100), pin(0)) > 0 {
		return embedded.Later
	}
	return embedded.B9222
}

func launchReal(t *testing.T, config embedded.Config) *server {
	t.Helper()
	var flags []string
	add := func(wanted bool, more ...string) {
		if wanted {
			flags = append(flags, more...)
		}
	}
	add(true, "-c", strconv.Itoa(cmp.Or(config.Window, 32768)*max(config.Slots, 1)))
	add(config.Slots > 0, "-np", strconv.Itoa(config.Slots))
	add(config.Checkpoints > 0, "-ctxcp", strconv.Itoa(config.Checkpoints))
	add(config.NoRAMCache, "--cache-ram", "0")
	add(config.SlotFiles, "--slot-save-path", t.TempDir())
	add(config.APIKey != "", "--api-key", config.APIKey)
	add(config.Model != "", "--alias", config.Model)
	add(config.Reasoning, llamatest.ReasoningFlags()...)
	url := llamatest.Start(t, llamatest.Kind(cmp.Or(config.Kind, dense)), flags...).URL
	return &server{t, config, url, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, nil}
}

// contract runs one case, for each kind, on the simulation under both sets of
// rules and on the real server.
func contract(t *testing.T, config embedded.Config, kinds []embedded.Kind, check func(*server)) {
	t.Helper()
	for _, config.Kind = range kinds {
		for _, config.Rules = range allRules {
			t.Run(string(config.Kind)+"/"+string(config.Rules), func(t *testing.T) { check(simulate(t, config)) })
		}
		t.Run(string(config.Kind)+"/real", func(t *testing.T) { check(launch(t, config)) })
	}
}

func only(kinds ...embedded.Kind) []embedded.Kind { return kinds }

// response is a reply's status and body; the status is 0 if none came.
type response struct {
	gjson.Result
	status int
	body   string
}

// do sends a GET if body is nil, and sends a string as it is.
func (s *server) do(ctx context.Context, path string, body any) response {
	method, raw := http.MethodPost, []byte(nil)
	switch body := body.(type) {
	case nil:
		method = http.MethodGet
	case string:
		raw = []byte(body)
	default:
		raw, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(raw))
	if err != nil {
		return response{body: err.Error()}
	}
	req.Header.Set("Authorization", "Bearer "+s.APIKey)
	resp, err := s.client.Do(req)
	if err != nil {
		return response{body: err.Error()}
	}
	defer func() { _ = resp.Body.Close() }()
	if raw, err = io.ReadAll(resp.Body); err != nil {
		return response{body: err.Error()}
	}
	return response{gjson.ParseBytes(raw), resp.StatusCode, string(raw)}
}

func (s *server) expect(status int, path string, body any) response {
	s.t.Helper()
	r := s.do(s.t.Context(), path, body)
	if r.status != status {
		s.t.Fatalf("%s: status %d, want %d: %.300s", path, r.status, status, r.body)
	}
	return r
}

func (s *server) ok(path string, body any) response {
	s.t.Helper()
	return s.expect(http.StatusOK, path, body)
}

func merge(base object, options []object) object {
	for _, o := range options {
		maps.Copy(base, o)
	}
	return base
}

func priming(prompt tokens, options ...object) object {
	return merge(object{"prompt": prompt, "n_predict": 0, "temperature": 0}, options)
}

func pin(slot int) object { return object{"id_slot": slot} }

// prime prefills the prompt and returns how much of it was cached.
func (s *server) prime(prompt tokens, options ...object) int {
	s.t.Helper()
	return s.ok("/completion", priming(prompt, options...)).number("timings.cache_n")
}

func (s *server) slotAction(slot int, action, file string) response {
	s.t.Helper()
	return s.ok("/slots/"+strconv.Itoa(slot)+"?action="+action, object{"filename": file})
}

func chatting(messages []object, options ...object) object {
	return merge(object{"messages": messages, "max_tokens": 2}, options)
}

// tokensOf renders and tokenizes a chat.
func (s *server) tokensOf(messages []object) tokens {
	s.t.Helper()
	prompt := s.ok("/apply-template", chatting(messages)).Get("prompt").Str
	var ids tokens
	for _, id := range s.ok("/tokenize", object{"content": prompt, "add_special": true}).Get("tokens").Array() {
		ids = append(ids, int32(id.Int()))
	}
	return ids
}

func (r response) number(path string) int { return int(r.Get(path).Int()) }

// events returns the data of a stream's events, as one JSON array without the closing [DONE].
func (r response) events() (events gjson.Result, done bool) {
	body, done := strings.CutSuffix(r.body, "data: [DONE]\n\n")
	var data []string
	for line := range strings.Lines(body) {
		if event, ok := strings.CutPrefix(line, "data: "); ok {
			data = append(data, event)
		}
	}
	return gjson.Parse("[" + strings.Join(data, ",") + "]"), done
}

func equal[T comparable](s *server, what string, got, want T) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// byKind and byRules pick the value that a case expects of this server.
func (s *server) byKind(ifDense, ifSWA, ifHybrid int) int {
	return map[embedded.Kind]int{dense: ifDense, swa: ifSWA, hybrid: ifHybrid}[s.Kind]
}

func (s *server) byRules(ifB9222, ifLater int) int {
	if s.Rules == embedded.Later {
		return ifLater
	}
	return ifB9222
}

// text returns n tokens that are valid on both servers. A longer text extends
// a shorter one with the same seed, and other seeds differ from the first token.
func text(seed, n int) tokens {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	ids := tokens{int32(300 + seed)}
	for len(ids) < n {
		ids = append(ids, 10000+r.Int32N(10000))
	}
	return ids
}

func join(parts ...tokens) tokens { return slices.Concat(parts...) }

func message(role, content string) object { return object{"role": role, "content": content} }

// prose returns n words that differ from those of any other topic.
func prose(topic string, n int) string {
	var b strings.Builder
	for i := range n / 2 {
		b.WriteString(topic + " " + strconv.Itoa(i) + " ")
	}
	return b.String()
}
