package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"
)

const (
	// callTimeout allows for a tokenizer that must first wake a sleeping model.
	callTimeout = 2 * time.Minute
	readTimeout = 3 * time.Second
)

// StatusError is a control call that the server refused.
type StatusError struct {
	Path    string
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s gave %d: %s", e.Path, e.Status, e.Message)
}

func statusError(path string, status int, body []byte) error {
	if status == http.StatusOK {
		return nil
	}
	return &StatusError{path, status, cmp.Or(gjson.GetBytes(body, "error.message").Str, http.StatusText(status))}
}

// statusOf returns the status of a refusal, or 0 for any other outcome.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

func unauthorized(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// call makes a control call: a GET if body is nil, else a POST. fasthttp cannot
// cancel, so a caller whose context ends leaves the call to finish by itself.
func (b *Backend) call(ctx context.Context, key, path string, query url.Values, body []byte) ([]byte, error) {
	type result struct {
		body []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
		defer fasthttp.ReleaseRequest(req)
		defer fasthttp.ReleaseResponse(resp)
		req.SetRequestURI(b.address(path, query))
		if key != "" {
			req.Header.Set("Authorization", "Bearer "+key)
		}
		timeout := readTimeout
		if body != nil {
			timeout = callTimeout
			req.Header.SetMethod(http.MethodPost)
			req.Header.SetContentType("application/json")
			req.SetBodyRaw(body)
		}
		if err := b.control.DoTimeout(req, resp, timeout); err != nil {
			done <- result{err: fmt.Errorf("%s: %w", path, err)}
			return
		}
		done <- result{bytes.Clone(resp.Body()), statusError(path, resp.StatusCode(), resp.Body())}
	}()
	select {
	case r := <-done:
		return r.body, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *Backend) address(path string, query url.Values) string {
	u := *b.config.URL
	u.Path, u.RawQuery = u.Path+path, query.Encode()
	return u.String()
}

// Answered reports whether err is a server's refusal, rather than its absence.
func Answered(err error) bool { return statusOf(err) != 0 }
