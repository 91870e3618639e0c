package backend

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// Counts reports whether the server can count tokens for the proxy.
func (s *Server) Counts() bool {
	return s.Llama && !s.backend.config.Off && (s.Loaded || !s.router) && s.identity != ""
}

// Render returns the prompt that the server's template makes of a chat request.
func (s *Server) Render(ctx context.Context, request []byte) (string, error) {
	body, err := s.call(ctx, "/apply-template", nil, request)
	if err != nil {
		return "", err
	}
	prompt := gjson.GetBytes(body, "prompt")
	if prompt.Type != gjson.String {
		return "", errors.New("/apply-template gave no prompt")
	}
	return prompt.Str, nil
}

// Tokenize returns the tokens of text. With whole it is a whole prompt, and gets the model's start token.
func (s *Server) Tokenize(ctx context.Context, text string, whole bool) ([]int32, error) {
	request := fmt.Appendf(make([]byte, 0, len(text)*9/8+64), `{"add_special":%t,"content":`, whole)
	request, _ = jsontext.AppendQuote(request, text) // the error only reports bytes that became U+FFFD
	body, err := s.call(ctx, "/tokenize", nil, append(request, '}'))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Tokens []int32 `json:"tokens"`
	}
	if err := json.Unmarshal(body, &reply); err != nil || reply.Tokens == nil {
		return nil, errors.New("/tokenize gave no tokens")
	}
	return reply.Tokens, nil
}

// Tokens returns the tokens of a chat request's prompt.
func (s *Server) Tokens(ctx context.Context, request []byte) ([]int32, error) {
	prompt, err := s.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	return s.Tokenize(ctx, prompt, true)
}

// Counted returns the count that Remember stored under key for this model.
func (s *Server) Counted(key uint64) (int, bool) {
	return s.backend.counts.Get(xxh3.HashStringSeed(s.identity, key))
}

// Remember stores a count, so that the server is asked for it once.
func (s *Server) Remember(key uint64, tokens int) {
	s.backend.counts.Set(xxh3.HashStringSeed(s.identity, key), tokens, 1)
	s.backend.counts.Wait()
}

// Estimate returns the likely tokens in some bytes of a request.
func (s *Server) Estimate(bytes int) int {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return int(float64(bytes)*s.model.density) + 1
}

// Calibrate corrects Estimate by the size that the server gave for a request.
func (s *Server) Calibrate(bytes, tokens int) {
	if bytes < 1000 || tokens > bytes || tokens < bytes/16 {
		return // mostly the template's own text, or a figure that cannot be a count of this one
	}
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	s.model.density = float64(tokens) / float64(bytes)
}
