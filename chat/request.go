// Package chat reads and writes the Chat Completions wire format.
//
// Parse only finds where each message lies in the body. A message is decoded
// when something needs its content, and Body splices a new list between the
// same bytes, so whatever is kept keeps its key order and unknown fields.
package chat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// Request is a parsed request. It points into the body that Parse was given.
type Request struct {
	Model  string
	Stream bool
	// MaxTokens bounds the reply; 0 means no bound.
	MaxTokens int
	Choices   int
	// Constrained is set when a schema or grammar fixes the reply's form.
	Constrained bool
	CacheOff    bool

	Tools []byte
	// System holds the system messages that open the list.
	System []Raw
	// Messages holds the rest. A later system message is an aside of the message before it.
	Messages []Message

	body     []byte
	from, to int    // where the message list lies in body
	template []byte // the members that change how the template renders, each with a comma
}

// Raw is one message as JSON.
type Raw []byte

// Message is a user, assistant or tool message.
type Message struct {
	Raw    Raw
	Role   Role
	Asides []Raw
}

// Role is who speaks.
type Role string

// The roles. The wire's "developer" is System, and its "function" is Tool.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// templateFields are the request's members, tools apart, that reach the chat template.
var templateFields = []string{
	"model", "tool_choice", "parallel_tool_calls", "chat_template_kwargs",
	"reasoning_effort", "reasoning_format", "add_generation_prompt", "continue_final_message",
}

// Parse checks that body is a JSON object with a list of messages.
func Parse(body []byte) (*Request, error) {
	r := &Request{body: body, Choices: 1}
	if err := r.scan(nil); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, Invalid(err)
	}
	return r, nil
}

func (r *Request) scan(p *Parser) error {
	s := newScanner(r.body)
	if err := s.open('{', "the body must be a JSON object"); err != nil {
		return err
	}
	fields := map[string][]byte{}
	err := s.members(func(name string) (err error) {
		if name == "messages" {
			return r.scanMessages(s, p)
		}
		fields[name], err = s.value()
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		r.setField(name, fields[name])
	}
	if len(bytes.Trim(r.body[s.offset():], " \t\r\n")) > 0 {
		return fmt.Errorf("text follows the JSON object at byte %d", s.offset())
	}
	if r.to == 0 {
		return errors.New(`"messages" is required`)
	}
	return nil
}

func (r *Request) scanMessages(s *scanner, p *Parser) error {
	if err := s.open('[', `"messages" must be an array`); err != nil {
		return err
	}
	r.from = s.offset() - 1
	list := r.body[r.from:]
	var entries []entry
	known := p.find(list)
	if known != nil {
		entries = slices.Clip(known.entries)
		s.skipTo(r.from + known.size())
	}
	for s.PeekKind() != ']' {
		raw, role, err := s.message()
		if err != nil {
			return err
		}
		if role == "" {
			return fmt.Errorf(`messages[%d] must be an object with a "role"`, len(entries))
		}
		end := s.offset() - r.from
		entries = append(entries, entry{end - len(raw), end, role})
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	p.remember(list, entries, known)

	r.to, r.System, r.Messages = s.offset(), nil, make([]Message, 0, len(entries))
	for _, e := range entries {
		switch raw := Raw(list[e.from:e.to:e.to]); {
		case e.role != System:
			r.Messages = append(r.Messages, Message{Raw: raw, Role: e.role})
		case len(r.Messages) == 0:
			r.System = append(r.System, raw)
		default:
			last := &r.Messages[len(r.Messages)-1]
			last.Asides = append(last.Asides, raw)
		}
	}
	return nil
}

func (r *Request) setField(name string, raw []byte) {
	if raw[0] == 'n' {
		return
	}
	switch name {
	case "tools":
		r.Tools = raw
		return
	case "model":
		r.Model = gjson.ParseBytes(raw).Str
	case "stream":
		r.Stream = raw[0] == 't'
	case "cache_prompt":
		r.CacheOff = raw[0] == 'f'
	case "n", "n_cmpl":
		r.Choices = max(r.Choices, bounded(raw))
	case "max_tokens", "max_completion_tokens", "n_predict":
		// With 0 the server still samples one token. The names' precedence
		// differs between builds, so the largest bound is the safe one.
		if raw[0] != '-' {
			r.MaxTokens = max(r.MaxTokens, bounded(raw))
		}
	case "json_schema", "grammar":
		r.Constrained = r.Constrained || string(raw) != `""`
	case "response_format":
		kind := member(gjson.ParseBytes(raw), "type").Str
		r.Constrained = r.Constrained || kind == "json_schema" || kind == "json_object"
	}
	if slices.Contains(templateFields, name) {
		r.template = fmt.Appendf(r.template, "%q:%s,", name, raw)
	}
}

// bounded reads a count that is safe to add and multiply.
func bounded(raw []byte) int {
	return int(min(max(gjson.ParseBytes(raw).Float(), 1), 1<<30))
}

// Original returns the body as the client sent it.
func (r *Request) Original() []byte { return r.body }

// Body returns the request with messages in place of its own list.
func (r *Request) Body(messages []Raw) []byte {
	out := make([]byte, 0, len(r.body)-(r.to-r.from)+listSize(messages))
	out = append(out, r.body[:r.from]...)
	return append(appendList(out, messages), r.body[r.to:]...)
}

// Template returns what /apply-template needs to render messages as this request would.
func (r *Request) Template(messages []Raw, withTools bool) []byte {
	out := make([]byte, 0, len(r.template)+len(r.Tools)+listSize(messages)+32)
	out = append(append(out, '{'), r.template...)
	if withTools && r.Tools != nil {
		out = append(append(append(out, `"tools":`...), r.Tools...), ',')
	}
	return append(appendList(append(out, `"messages":`...), messages), '}')
}

// TemplateOptions returns the members, messages and tools apart, that Template sends.
func (r *Request) TemplateOptions() []byte { return r.template }

func listSize(messages []Raw) int {
	size := 2
	for _, m := range messages {
		size += len(m) + 1
	}
	return size
}

func appendList(out []byte, messages []Raw) []byte {
	out = append(out, '[')
	for i, m := range messages {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, m...)
	}
	return append(out, ']')
}
