// Package provider holds the clients of model endpoints other than the chat upstream.
package provider

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxBatch    = 32
	maxReply    = 64 << 20
	callTimeout = 2 * time.Minute // for a server that accepts a connection and never answers
)

// Embedder is a client of an OpenAI-compatible embeddings endpoint. It is safe for concurrent use.
type Embedder struct {
	endpoint, model, apiKey string
	client                  http.Client
}

// NewEmbedder returns a client of the server at baseURL, which may end in /v1 or not. It makes no request.
func NewEmbedder(baseURL, model, apiKey string) (*Embedder, error) {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("embedding URL %q should look like http://127.0.0.1:8081/v1", baseURL)
	}
	if model = strings.TrimSpace(model); model == "" {
		return nil, errors.New("the embedding model has no name")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/embeddings")
	if !versioned.MatchString(u.Path) {
		u.Path += "/v1"
	}
	u.Path += "/embeddings"
	return &Embedder{endpoint: u.String(), model: model, apiKey: apiKey, client: http.Client{Timeout: callTimeout}}, nil
}

var versioned = regexp.MustCompile(`/v\d`)

// Model returns the name that requests carry.
func (e *Embedder) Model() string { return e.model }

// Embed returns a vector for each text. A text beyond the endpoint's input limit is embedded by its start.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	var vectors [][]float32
	for batch := range slices.Chunk(texts, maxBatch) {
		got, err := e.fit(ctx, batch)
		if err != nil {
			return nil, fmt.Errorf("embed with %s: %w", e.model, err)
		}
		vectors = append(vectors, got...)
	}
	return vectors, nil
}

// fit finds the input limit by trying, since no endpoint publishes it and it counts the model's own tokens.
// A refused batch is halved until the culprit is alone, and then the text itself is.
func (e *Embedder) fit(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := e.call(ctx, texts)
	switch {
	case !errors.Is(err, errTooLarge):
		return vectors, err
	case len(texts) > 1:
		half := len(texts) / 2
		if vectors, err = e.fit(ctx, texts[:half]); err != nil {
			return nil, err
		}
		rest, err := e.fit(ctx, texts[half:])
		return append(vectors, rest...), err
	case len(texts[0]) > 16:
		return e.fit(ctx, []string{texts[0][:len(texts[0])/2]})
	}
	return nil, err
}

var errTooLarge = errors.New("input too large")

// llama-server answers 500 to an input beyond its batch size, so only the message tells.
var tooLarge = regexp.MustCompile(`(?i)too (large|long|many (tokens|inputs))|context (size|length)|maximum.*(tokens|batch)|batch size`)

func (e *Embedder) call(ctx context.Context, texts []string) ([][]float32, error) {
	input := make([]string, len(texts))
	for i, text := range texts {
		// Endpoints refuse invalid UTF-8 and empty strings.
		if input[i] = strings.ToValidUTF8(text, " "); input[i] == "" {
			input[i] = " "
		}
	}
	body, err := json.Marshal(map[string]any{"model": e.model, "input": input})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.apiKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.apiKey)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response, body)
	}
	return decode(body, len(texts))
}

func refusal(response *http.Response, body []byte) error {
	message := strings.TrimSpace(string(body))
	if field := gjson.GetBytes(body, "error.message"); field.Exists() {
		message = field.String()
	}
	err := fmt.Errorf("%s: %.300s", response.Status, message)
	if code := response.StatusCode; code == http.StatusRequestEntityTooLarge ||
		code != http.StatusTooManyRequests && tooLarge.MatchString(message) {
		return fmt.Errorf("%w: %w", errTooLarge, err)
	}
	return err
}

func decode(body []byte, count int) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("the reply is not a list of embeddings: %w", err)
	}
	if len(reply.Data) != count {
		return nil, fmt.Errorf("got %d embeddings for %d texts", len(reply.Data), count)
	}
	vectors := make([][]float32, count)
	for _, item := range reply.Data {
		if item.Index < 0 || item.Index >= count || vectors[item.Index] != nil {
			return nil, fmt.Errorf("embedding index %d is repeated or out of range", item.Index)
		}
		if len(item.Embedding) == 0 || len(item.Embedding) != len(reply.Data[0].Embedding) {
			return nil, errors.New("the embeddings are empty or differ in length")
		}
		vectors[item.Index] = item.Embedding
	}
	return vectors, nil
}
