package llamatest

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func post(t *testing.T, url string, body map[string]any) gjson.Result {
	t.Helper()
	raw, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if raw, err = io.ReadAll(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: status %d, error %v: %s", url, resp.StatusCode, err, raw)
	}
	return gjson.ParseBytes(raw)
}

func TestModelsSpeakWords(t *testing.T) {
	for _, kind := range []Kind{Dense, SWA, Hybrid} {
		t.Run(string(kind), func(t *testing.T) {
			reply := post(t, Start(t, kind).URL+"/v1/chat/completions", map[string]any{
				"messages": []any{map[string]any{"role": "user", "content": "héllo 世界"}}, "max_tokens": 20,
			})
			words := strings.Fields(reply.Get("choices.0.message.content").Str)
			if len(words) != 20 || slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(spoken, w) }) {
				t.Errorf("the model said %q", words)
			}
		})
	}
}

func TestTokensAreSeveralBytes(t *testing.T) {
	code, err := os.ReadFile("server.go")
	if err != nil {
		t.Fatal(err)
	}
	s := Start(t, Dense)
	for name, text := range map[string]string{
		"code":  string(code),
		"prose": "The proxy keeps the start of the prompt unchanged, so the server reads only what is new in each turn.",
	} {
		ratio := float64(len(text)) / post(t, s.URL+"/tokenize", map[string]any{"content": text}).Get("tokens.#").Num
		if ratio < 2 || ratio > 3.8 {
			t.Errorf("%s has %.2f bytes a token", name, ratio)
		}
	}
}

func TestRestartKeepsTheAddressAndLosesTheCache(t *testing.T) {
	s := Start(t, Dense)
	cached := func() int64 {
		return post(t, s.URL+"/completion", map[string]any{"prompt": []int{1, 2, 3, 4}, "n_predict": 1}).Get("timings.cache_n").Int()
	}
	cold, warm := cached(), cached()
	if err := s.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if restarted := cached(); cold != 0 || warm != 3 || restarted != 0 {
		t.Errorf("cached %d, %d and after the restart %d; want 0, 3 and 0", cold, warm, restarted)
	}
	if err := s.Restart(t.Context(), "--no-such-flag"); err == nil || !strings.Contains(err.Error(), "--no-such-flag") {
		t.Errorf("the error does not carry the log: %v", err)
	}
}

func TestMissingBinary(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("LLAMA_SERVER", "")
	if _, err := Launch(t.Context(), "model.gguf"); !errors.Is(err, ErrNoBinary) {
		t.Errorf("with nothing installed: %v", err)
	}
	t.Setenv("LLAMA_SERVER", filepath.Join(t.TempDir(), "typo"))
	if _, err := Launch(t.Context(), "model.gguf"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a wrong LLAMA_SERVER: %v", err)
	}
}

func TestUnknownKind(t *testing.T) {
	if err := WriteModel(filepath.Join(t.TempDir(), "m.gguf"), "mamba"); err == nil {
		t.Error("an unknown kind was written")
	}
}
