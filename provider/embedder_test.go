package provider

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestEndpoint(t *testing.T) {
	for given, want := range map[string]string{
		"http://127.0.0.1:1":               "http://127.0.0.1:1/v1/embeddings",
		" http://127.0.0.1:1/ ":            "http://127.0.0.1:1/v1/embeddings",
		"http://127.0.0.1:1/v1/":           "http://127.0.0.1:1/v1/embeddings",
		"http://127.0.0.1:1/v1/embeddings": "http://127.0.0.1:1/v1/embeddings",
		"https://127.0.0.1/v1beta/openai":  "https://127.0.0.1/v1beta/openai/embeddings",
		"127.0.0.1:1":                      "",
		"":                                 "",
	} {
		e, err := NewEmbedder(given, "m", "")
		if (err != nil) != (want == "") || err == nil && e.endpoint != want {
			t.Errorf("%q: got %v, %v; want %q", given, e, err, want)
		}
	}
}

func clientOf(t *testing.T, handler http.HandlerFunc) *Embedder {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	e, err := NewEmbedder(server.URL, "m", "key")
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEmbedKeepsOrderWithinTheEndpointsLimits(t *testing.T) {
	// The stand-in embeds a text as its length, answers in reverse, and refuses as llama-server does.
	e := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string   `json:"model"`
			Input []string `json:"input"`
		}
		err := json.UnmarshalRead(r.Body, &request)
		if err != nil || request.Model != "m" || len(request.Input) > maxBatch || r.Header.Get("Authorization") != "Bearer key" {
			t.Errorf("bad request %+v: %v", request, err)
		}
		var data []string
		for i, text := range slices.Backward(request.Input) {
			if len(text) > 100 {
				http.Error(w, `{"error":{"message":"input (702 tokens) is too large to process. increase the physical batch size"}}`, 500)
				return
			}
			data = append(data, fmt.Sprintf(`{"index":%d,"embedding":[%d]}`, i, len(text)))
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(data, ","))
	})
	texts, want := []string{"", "a\xff", strings.Repeat("x", 360)}, [][]float32{{1}, {2}, {90}}
	for n := 1; n < 70; n++ {
		texts, want = append(texts, strings.Repeat("x", n)), append(want, []float32{float32(n)})
	}
	if got, err := e.Embed(t.Context(), texts); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEmbedRejectsBadReplies(t *testing.T) {
	for _, c := range []struct {
		status      int
		reply, want string
	}{
		{401, `{"error":{"message":"Invalid API Key"}}`, "401 Unauthorized: Invalid API Key"},
		{413, `too big`, "input too large"},
		{200, `<html>`, "not a list of embeddings"},
		{200, `{"data":[]}`, "got 0 embeddings for 2 texts"},
		{200, `{"data":[{"index":0,"embedding":[1]},{"index":0,"embedding":[1]}]}`, "index 0 is repeated"},
		{200, `{"data":[{"index":0,"embedding":[1]},{"index":1,"embedding":[1,2]}]}`, "differ in length"},
	} {
		e := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.reply, c.status) })
		if _, err := e.Embed(t.Context(), []string{"a", "b"}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.reply, err, c.want)
		}
	}
}
