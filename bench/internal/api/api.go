// Package api makes the benchmarks' calls to llama-server. It shares no code with the product's own
// client, so that a miscount in one cannot hide behind the same miscount in the other.
package api

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
)

// Server is the base URL of llama-server, or of something that stands in front of it.
type Server string

// Send posts body as JSON. The caller closes the response.
func (s Server) Send(ctx context.Context, path string, body any) (*http.Response, error) {
	data, err := json.Marshal(body, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encode the request to %s: %w", path, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(s)+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return http.DefaultClient.Do(req)
}

// Call posts body and decodes the answer into reply. Any status but 200 is an error.
func (s Server) Call(ctx context.Context, path string, body, reply any) error {
	resp, err := s.Send(ctx, path, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", path, resp.Status, data)
	}
	// A token can end in the middle of a character.
	return json.Unmarshal(data, reply, jsontext.AllowInvalidUTF8(true))
}

// Prompt returns the tokens that the server would prefill for a chat request.
func (s Server) Prompt(ctx context.Context, request any) ([]int, error) {
	var rendered struct {
		Prompt string `json:"prompt"`
	}
	if err := s.Call(ctx, "/apply-template", request, &rendered); err != nil {
		return nil, err
	}
	var reply struct {
		Tokens []int `json:"tokens"`
	}
	err := s.Call(ctx, "/tokenize", map[string]any{"content": rendered.Prompt, "add_special": true}, &reply)
	return reply.Tokens, err
}
