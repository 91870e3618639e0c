package chat

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

// Error is a refusal with llama-server's members.
type Error struct {
	Status  int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
	// PromptTokens and Window are set on an overflow, under llama-server's names.
	PromptTokens int `json:"n_prompt_tokens,omitzero"`
	Window       int `json:"n_ctx,omitzero"`
}

const overflowType = "exceed_context_size_error"

func (e *Error) Error() string { return e.Message }

// Refusal returns the error as a response body.
func (d *Dialect) Refusal(e *Error) []byte {
	body, _ := json.Marshal(d.refusal(e), json.JoinOptions(lenient...), json.Deterministic(true))
	return body
}

type object = map[string]any

// Invalid reports a request that cannot be read.
func Invalid(cause error) *Error {
	// A syntax error names the path to its place, which deep nesting makes huge.
	return &Error{Status: http.StatusBadRequest, Type: "invalid_request_error", Message: fmt.Sprintf("invalid request: %.300s", cause)}
}

// Overflow reports a prompt that no cut can fit into the window.
func Overflow(message string, promptTokens, window int) *Error {
	return &Error{Status: http.StatusBadRequest, Type: overflowType, Message: message, PromptTokens: promptTokens, Window: window}
}

// windowInWords is all that vLLM and SGLang say of an overflow.
var windowInWords = regexp.MustCompile(`(?:maximum context length is |model's context length \()(\d{1,9}) tokens`)

// ReadOverflow returns the overflow that a server's error body reports, or nil.
func ReadOverflow(body []byte) *Error {
	e := gjson.GetBytes(body, "error")
	message := cmp.Or(e.Get("message").Str, gjson.GetBytes(body, "message").Str)
	if said := windowInWords.FindStringSubmatch(message); said != nil {
		window, _ := strconv.Atoi(said[1]) // the pattern admits only digits
		return Overflow(message, 0, window)
	}
	if e.Get("type").Str != overflowType && e.Get("code").Str != "context_length_exceeded" {
		return nil
	}
	return Overflow(message, int(e.Get("n_prompt_tokens").Int()), int(e.Get("n_ctx").Int()))
}
