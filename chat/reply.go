package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"
)

var lenient = jsontext.AllowInvalidUTF8(true)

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
	} else if len(r.pending) > 0 {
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
	data, ok := bytes.CutPrefix(line, []byte("data:"))
	if data = bytes.TrimSpace(data); !ok {
		return
	}
	if string(data) == "[DONE]" {
		r.done = true
		return
	}
	r.readDocument(data, "delta")
}

func (r *Reply) readDocument(data []byte, messageKey string) {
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
			r.Failure = value.Get("message").Str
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
	for key, value := range message.ForEach {
		switch key.Str {
		case "content":
			r.text.WriteString(value.Str)
		case "reasoning_content", "reasoning":
			r.reasoning.WriteString(value.Str)
		case "tool_calls":
			for i, call := range value.Array() {
				r.growCall(call, int64(i))
			}
		}
	}
	r.started = r.text.Len()+r.reasoning.Len()+len(r.calls) > 0
}

func (r *Reply) growCall(delta gjson.Result, index int64) {
	if given := delta.Get("index"); given.Exists() {
		index = given.Int()
	}
	var call *growingCall
	for _, c := range r.calls {
		if c.index == index {
			call = c
		}
	}
	if call == nil {
		call = &growingCall{index: index}
		r.calls = append(r.calls, call)
	}
	part := readCall(delta)
	if part.ID != "" {
		call.id = part.ID
	}
	if part.Name != "" {
		call.name = part.Name
	}
	call.arguments.WriteString(part.Arguments)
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
