package chat

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxEvent bounds what is held of one event or of a whole reply. A longer one
// still reaches the client, but is not read.
const maxEvent = 64 << 20

// Usage is what the server reported about a turn. A nil figure was not reported.
type Usage struct {
	Prompt, Reused, Prefilled, Generated *int
	PrefillMS                            *float64
}

// Reply collects the first choice of a response from the bytes that pass to the client.
type Reply struct {
	Usage
	// Finish says why the reply ended, in its dialect's word, or is empty if it broke off.
	Finish string
	// Failure is the message of an error that the server sent.
	Failure string

	dialect         *Dialect
	stream, done    bool
	failing         bool // the next data is that of an event named error
	pending         []byte
	text, reasoning strings.Builder
	calls           []*growingCall
}

type growingCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
}

// NewReply returns a Reply that reads server-sent events, or one JSON document.
func (d *Dialect) NewReply(stream bool) *Reply { return &Reply{dialect: d, stream: stream} }

// Write takes the response's next bytes, split anywhere.
func (r *Reply) Write(p []byte) (int, error) {
	rest := p
	for r.stream {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if !whole {
			break
		}
		if len(r.pending) > 0 {
			line, r.pending = append(r.pending, line...), r.pending[:0]
		}
		r.readLine(line)
		rest = after
	}
	if len(r.pending) < maxEvent {
		r.pending = append(r.pending, rest...)
	}
	return len(p), nil
}

// End reads what is left once the response has ended.
func (r *Reply) End() {
	if r.stream {
		r.readLine(r.pending)
	} else {
		r.readDocument(r.pending)
	}
	r.pending = nil
}

// Started reports whether a stream has carried its first token.
func (r *Reply) Started() bool { return r.text.Len()+r.reasoning.Len()+len(r.calls) > 0 }

// Done reports whether a stream has sent its closing event.
func (r *Reply) Done() bool { return r.done }

// MayBeCutShort reports whether the reply ended, and not of the model's own accord as far as
// the server told. In Responses, llama-server calls every reply completed.
func (r *Reply) MayBeCutShort() bool {
	return slices.Contains([]string{"length", "max_tokens", "model_context_window_exceeded", "incomplete", "completed"}, r.Finish)
}

// Content returns the reply so far, and whether there is any.
func (r *Reply) Content() (Content, bool) {
	c := Content{Role: Assistant, Text: r.text.String(), Reasoning: r.reasoning.String()}
	for _, call := range r.calls {
		c.Calls = append(c.Calls, Call{call.id, call.name, call.arguments.String()})
	}
	return c, r.Started() || r.Finish != ""
}

func (r *Reply) readLine(line []byte) {
	field, data, _ := bytes.Cut(line, []byte(":"))
	switch data = bytes.TrimSpace(data); {
	case len(line) >= maxEvent:
	case string(field) == "error": // how older builds of llama-server report one
		r.fail(gjson.ParseBytes(data))
	case string(field) == "event":
		r.failing = string(data) == "error"
	case string(field) != "data":
	case r.failing:
		r.failing = false
		r.fail(gjson.ParseBytes(data))
	case string(data) == "[DONE]":
		r.done = true
	default:
		r.readDocument(data)
	}
}

func (r *Reply) fail(e gjson.Result) {
	r.Failure = cmp.Or(e.Get("message").Str, e.Get("error.message").Str, e.Get("error").Str, e.String(), r.Failure)
}

func (r *Reply) readDocument(data []byte) {
	// One that broke off cannot be read by the client either.
	if jsontext.Value(data).IsValid(lenient...) {
		r.dialect.read(r, gjson.ParseBytes(data))
	}
}

// add takes in a piece of the reply that is whole.
func (r *Reply) add(c Content) {
	r.text.WriteString(c.Text)
	r.reasoning.WriteString(c.Reasoning)
	for _, call := range c.Calls {
		r.growCall(gjson.Result{}, call)
	}
}

func (r *Reply) growCall(index gjson.Result, part Call) {
	call := r.callFor(index, part)
	call.id, call.name = cmp.Or(part.ID, call.id), cmp.Or(part.Name, call.name)
	call.arguments.WriteString(part.Arguments)
}

// callFor returns the call that part continues, or a new one. Where a server
// does not number its calls, a name starts the next.
func (r *Reply) callFor(index gjson.Result, part Call) *growingCall {
	for _, call := range slices.Backward(r.calls) {
		if index.Exists() && call.index == index.Int() || !index.Exists() && part.Name == "" {
			return call
		}
	}
	call := &growingCall{index: index.Int()}
	r.calls = append(r.calls, call)
	return call
}

// readUsage reads OpenAI's figures, where the cached tokens are part of the prompt's.
func (r *Reply) readUsage(usage gjson.Result, prompt, generated string) {
	setCount(&r.Prompt, usage.Get(prompt))
	setCount(&r.Generated, usage.Get(generated))
	setCount(&r.Reused, usage.Get(prompt+"_details.cached_tokens"))
	if r.Prompt != nil && r.Reused != nil {
		r.Prefilled = new(max(0, *r.Prompt-*r.Reused))
	}
}

// readTimings reads llama-server's own figures, which a stream carries even without include_usage.
func (r *Reply) readTimings(timings gjson.Result) {
	if !timings.IsObject() {
		return
	}
	setCount(&r.Reused, timings.Get("cache_n"))
	setCount(&r.Prefilled, timings.Get("prompt_n"))
	setCount(&r.Generated, timings.Get("predicted_n"))
	if ms := timings.Get("prompt_ms"); ms.Type == gjson.Number && ms.Num >= 0 && ms.Num < 1e12 {
		r.PrefillMS = &ms.Num
	}
	if r.Reused != nil && r.Prefilled != nil {
		r.Prompt = new(*r.Reused + *r.Prefilled)
	}
}

func setCount(count **int, value gjson.Result) {
	if value.Type == gjson.Number && value.Num >= 0 && value.Num < 1<<30 {
		*count = new(int(value.Num))
	}
}
