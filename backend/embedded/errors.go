package embedded

import (
	"errors"
	"fmt"
	"net/http"
)

// apiError is an error as llama-server reports it.
type apiError struct {
	Code         int    `json:"code"`
	Message      string `json:"message"`
	Type         string `json:"type"`
	PromptTokens int    `json:"n_prompt_tokens,omitzero"`
	Window       int    `json:"n_ctx,omitzero"`
}

func (e *apiError) Error() string { return e.Message }

var (
	errKey      = &apiError{Code: http.StatusUnauthorized, Type: "authentication_error", Message: "Invalid API Key"}
	errNotFound = &apiError{Code: http.StatusNotFound, Type: "not_found_error", Message: "File Not Found"}
	errNoFiles  = &apiError{Code: http.StatusNotImplemented, Type: "not_supported_error", Message: "slot actions need --slot-save-path"}

	errPoolFull  = errors.New("Context size has been exceeded.") //nolint:staticcheck // clients match the server's wording
	errRestarted = errors.New("the simulated server was restarted")
	errAborted   = errors.New("this request aborts llama-server b9222")
)

func invalid(message string) error {
	return &apiError{Code: http.StatusBadRequest, Type: "invalid_request_error", Message: message}
}

func overflow(tokens, window int) error {
	return &apiError{
		Code: http.StatusBadRequest, Type: "exceed_context_size_error", PromptTokens: tokens, Window: window,
		Message: fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens)", tokens, window),
	}
}

// asAPIError makes a 500 of any other error, as the server does.
func asAPIError(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	return &apiError{Code: http.StatusInternalServerError, Type: "server_error", Message: err.Error()}
}
