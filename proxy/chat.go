package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"sakur4/chat"
	"sakur4/receipt"
	"sakur4/session"
)

const (
	// MaxBody bounds a chat request.
	MaxBody = 64 << 20
	// stall is how long a client may leave its request unsent or its reply
	// unread. One that stops reading would hold its place in the server for ever.
	stall = 2 * time.Minute
)

func (p *Proxy) serveChat(w http.ResponseWriter, r *http.Request, d *chat.Dialect, caller session.Caller) {
	r.Header.Del("Upgrade") // Java's client offers HTTP/2 this way, and a turn must stay one that can be read
	control := http.NewResponseController(w)
	body, err := readBody(w, r, control)
	arrived := time.Now()
	var request *chat.Request
	if err == nil {
		if request, err = p.parser.Parse(d, body); err != nil && !caller.Rewrites() {
			p.passthrough.ServeHTTP(w, withBody(r, body)) // it is for the server to judge
			return
		}
	}
	if err != nil {
		refusal := p.failure(r, err)
		p.OnRefusal(&receipt.Receipt{
			At: arrived, Mode: caller.Mode(), Outcome: receipt.Refused, HTTPStatus: refusal.Status, Status: receipt.Unknown,
			Faults: []receipt.Fault{{Part: receipt.Request, Detail: "the request could not be read"}},
		})
		refuse(w, r, refusal)
		return
	}

	x := &exchange{Proxy: p, turn: p.Sessions.Begin(p.named(caller, request), request, arrived), dialect: d, client: r, control: control}
	// A broken stream leaves ServeHTTP by a panic.
	defer x.close()
	forward := p.passthrough
	forward.Transport, forward.FlushInterval = x, 0
	forward.Rewrite = func(r *httputil.ProxyRequest) {
		p.rewrite(r)
		r.Out.Header.Del("Accept-Encoding") // the reply must be readable on its way
		r.Out.Header.Del("Expect")
	}
	forward.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		refusal := p.failure(r, err)
		x.ending.Status, x.ending.Err = refusal.Status, refusal
		x.finish()
		refuse(w, r, refusal)
	}
	forward.ServeHTTP(w, r)
}

func readBody(w http.ResponseWriter, r *http.Request, control *http.ResponseController) ([]byte, error) {
	tooLarge := &chat.Error{
		Status: http.StatusRequestEntityTooLarge, Type: "invalid_request_error",
		Message: fmt.Sprintf("the request's body is larger than %d MiB", MaxBody>>20),
	}
	if r.ContentLength > MaxBody {
		return nil, tooLarge
	}
	_ = control.SetReadDeadline(time.Now().Add(stall))
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, MaxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, chat.Invalid(err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}

// exchange carries one turn to the server and its reply back.
type exchange struct {
	*Proxy
	turn    *session.Turn
	dialect *chat.Dialect
	client  *http.Request
	control *http.ResponseController

	upstream io.ReadCloser
	ending   session.Ending
	whole    bool // the reply reached its end
	finished bool
}

// RoundTrip sends the planned request, and a smaller one if the server finds that too large.
func (x *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	x.turn.Stabilize(out.Context())
	body, err := x.turn.Prepare(out.Context())
	if err != nil {
		return nil, err
	}
	resp, err := x.send(out, body)
	if err == nil && resp.StatusCode == http.StatusBadRequest {
		if overflow := chat.ReadOverflow(peek(resp)); overflow != nil {
			if body, err = x.turn.Retry(out.Context(), overflow); body != nil || err != nil {
				resp.Body.Close()
			}
			if body != nil && err == nil {
				resp, err = x.send(out, body)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	stream := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	x.ending.Status, x.ending.Reply = resp.StatusCode, x.dialect.NewReply(stream)
	x.upstream, resp.Body = resp.Body, x
	return resp, nil
}

func (x *exchange) send(out *http.Request, body []byte) (*http.Response, error) {
	x.turn.Sent(out.Context())
	return x.Backend.Transport().RoundTrip(withBody(out, body))
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.WithContext(r.Context())
	r.ContentLength, r.TransferEncoding = int64(len(body)), nil
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	r.Body, _ = r.GetBody()
	return r
}

// peek returns the start of a response's body, and leaves the body whole.
func peek(resp *http.Response) []byte {
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	return start
}

// Read passes the reply on, and stores the turn before it returns the last bytes.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.upstream.Read(p)
	now := time.Now()
	if reply := x.ending.Reply; !x.finished {
		_, _ = reply.Write(p[:n])
		if reply.Started() && x.ending.FirstToken.IsZero() {
			x.ending.FirstToken = now
		}
		if x.whole = reply.Done() || err == io.EOF; x.whole {
			x.finish()
		} else if err != nil && x.client.Context().Err() == nil {
			x.ending.Err = fmt.Errorf("the server broke off its reply: %w", err)
		}
	}
	_ = x.control.SetWriteDeadline(now.Add(stall))
	return n, err
}

func (x *exchange) Close() error { return x.upstream.Close() }

func (x *exchange) finish() {
	if x.finished {
		return
	}
	x.finished = true
	e := &x.ending
	if e.Reply != nil {
		e.Reply.End()
	}
	switch {
	case e.Status == statusClientLeft || e.Err == nil && !x.whole:
		e.Outcome, e.Err = receipt.Aborted, nil
	case e.Status >= 400 && e.Status < 500:
		e.Outcome = receipt.Refused
	case e.Status >= 500 || e.Err != nil || e.Reply.Failure != "":
		e.Outcome = receipt.Failed
	default:
		e.Outcome = receipt.Complete
	}
	x.turn.Finish(*e)
}

func (x *exchange) close() {
	defer x.turn.Close()
	x.finish()
	_ = x.control.SetWriteDeadline(time.Time{})
}
