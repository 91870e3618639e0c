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
	// Finish is the reply's finish_reason, or empty if it broke off.
	Finish string
	// Failure is the message of an error that the server sent.
	Failure string

	stream          bool
	started, done   bool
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
func NewReply(stream bool) *Reply { return &Reply{stream: stream} }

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
		r.readDocument(r.pending, "message")
	}
	r.pending = nil
}

// Started reports whether a stream has carried its first token.
func (r *Reply) Started() bool { return r.started }

// Done reports whether a stream has sent its closing event.
func (r *Reply) Done() bool { return r.done }

// Content returns the reply so far, and whether there is any.
func (r *Reply) Content() (Content, bool) {
	c := Content{Role: Assistant, Text: r.text.String(), Reasoning: r.reasoning.String()}
	for _, call := range r.calls {
		c.Calls = append(c.Calls, Call{call.id, call.name, call.arguments.String()})
	}
	return c, r.started || r.Finish != ""
}

func (r *Reply) readLine(line []byte) {
	field, data, _ := bytes.Cut(line, []byte(":"))
	switch data = bytes.TrimSpace(data); {
	case len(line) >= maxEvent:
	case string(field) == "error": // how older builds of llama-server report one
		r.fail(gjson.ParseBytes(data))
	case string(field) != "data":
	case string(data) == "[DONE]":
		r.done = true
	default:
		r.readDocument(data, "delta")
	}
}

func (r *Reply) fail(e gjson.Result) {
	r.Failure = cmp.Or(e.Get("message").Str, e.String(), r.Failure)
}

func (r *Reply) readDocument(data []byte, messageKey string) {
	if !jsontext.Value(data).IsValid(lenient...) {
		return // it broke off, so the client cannot read it either
	}
	var usage, timings gjson.Result
	for key, value := range gjson.ParseBytes(data).ForEach {
		switch key.Str {
		case "choices":
			for _, choice := range value.ForEach {
				r.readChoice(choice, messageKey)
			}
		case "usage":
			usage = value
		case "timings":
			timings = value
		case "error":
			r.fail(value)
		}
	}
	if usage.IsObject() {
		r.readUsage(usage)
	}
	if timings.IsObject() {
		r.readTimings(timings)
	}
}

func (r *Reply) readChoice(choice gjson.Result, messageKey string) {
	var message gjson.Result
	var finish string
	for key, value := range choice.ForEach {
		switch key.Str {
		case "index":
			if value.Int() != 0 {
				return
			}
		case "finish_reason":
			finish = value.Str
		case messageKey:
			message = value
		}
	}
	if finish != "" {
		r.Finish = finish
	}
	var reasoning string
	for key, value := range message.ForEach {
		switch {
		case key.Str == "content":
			r.text.WriteString(value.Str)
		case isReasoning(key.Str):
			reasoning = cmp.Or(value.Str, reasoning)
		case key.Str == "tool_calls":
			for _, call := range value.Array() {
				r.growCall(call)
			}
		}
	}
	r.reasoning.WriteString(reasoning)
	r.started = r.text.Len()+r.reasoning.Len()+len(r.calls) > 0
}

func (r *Reply) growCall(delta gjson.Result) {
	part := readCall(delta)
	call := r.callFor(delta.Get("index"), part)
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

func (r *Reply) readUsage(usage gjson.Result) {
	setCount(&r.Prompt, usage.Get("prompt_tokens"))
	setCount(&r.Generated, usage.Get("completion_tokens"))
	setCount(&r.Reused, usage.Get("prompt_tokens_details.cached_tokens"))
	if r.Prompt != nil && r.Reused != nil {
		r.Prefilled = new(max(0, *r.Prompt-*r.Reused))
	}
}

// readTimings reads llama-server's own figures, which a stream carries even without include_usage.
func (r *Reply) readTimings(timings gjson.Result) {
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
