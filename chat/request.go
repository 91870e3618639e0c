// Package chat reads and writes the wire formats: Chat Completions, Anthropic's
// Messages and OpenAI's Responses. All three become one list of messages.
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
	Dialect *Dialect
	Model   string
	Stream  bool
	// MaxTokens bounds the reply; 0 means no bound.
	MaxTokens int
	Choices   int
	// Constrained is set when a schema or grammar fixes the reply's form.
	Constrained bool
	CacheOff    bool

	// Session is the chat's id, if the body has one.
	Session string

	Tools []byte
	// System holds the system prompt, and the system messages that open the list.
	System []Raw
	// Messages holds the rest. A later system message is an aside of the message before it.
	Messages []Message
	// Settled is how many of the messages the next request should repeat byte for byte.
	Settled int

	prompt   Raw // the first of System, where the dialect keeps it out of the list
	body     []byte
	from, to int    // where the message list lies in body
	template []byte // the members that change how the template renders, each with a comma
}

// Raw is one message as its client wrote it: JSON objects, with commas between them. That is
// one item of the list, some blocks of an Anthropic message, or a run of Responses items.
type Raw []byte

// Message is a user, assistant or tool message.
type Message struct {
	Raw    Raw
	Role   Role
	Asides []Raw

	// part is set if the message is only part of an item.
	part *entry
}

// entry is a message's place in the list, and that of the item which holds it.
type entry struct {
	span
	item span
	// parts reaches from the item's first message to its last, if they are only parts of it.
	parts span
	role  Role
	// joins marks items that make one message when they follow each other.
	joins bool
}

// members are the body's, apart from the list.
type members map[string][]byte

func (m members) get(name string) gjson.Result { return gjson.ParseBytes(m[name]) }

func (m members) set(name string, value gjson.Result) {
	if value.Exists() {
		m[name] = []byte(value.Raw)
	}
}

// unpackExtras merges extra_params, where later builds take llama.cpp's own members.
func (m members) unpackExtras() {
	for name, value := range m.get("extra_params").ForEach {
		m.set(name.Str, value)
	}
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
func (d *Dialect) Parse(body []byte) (*Request, error) {
	r := &Request{Dialect: d, body: body, Choices: 1}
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
	fields := members{}
	err := s.members(func(name string) (err error) {
		if name == r.Dialect.list {
			return r.scanMessages(s, p)
		}
		fields[name], err = s.value()
		return err
	})
	if err != nil {
		return err
	}
	r.Dialect.adopt(r, fields)
	if r.prompt != nil {
		r.System = slices.Insert(r.System, 0, r.prompt)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		r.setField(name, fields[name])
	}
	if len(bytes.Trim(r.body[s.offset():], " \t\r\n")) > 0 {
		return fmt.Errorf("text follows the JSON object at byte %d", s.offset())
	}
	if r.to == 0 {
		return fmt.Errorf("%q is required", r.Dialect.list)
	}
	return nil
}

func (r *Request) scanMessages(s *scanner, p *Parser) error {
	d := r.Dialect
	if d.takesText && s.PeekKind() == '"' {
		text, err := s.value()
		r.from, r.to = s.offset()-len(text), s.offset()
		r.System, r.Messages = nil, []Message{{Raw: say(User, string(text)), Role: User}}
		return err
	}
	if err := s.open('[', `"`+d.list+`" must be an array`); err != nil {
		return err
	}
	r.from = s.offset() - 1
	list := r.body[r.from:]
	var entries []entry
	known := p.find(d, list)
	if known != nil {
		entries = slices.Clip(known.entries)
		s.skipTo(r.from + known.size())
	}
	for n := 0; s.PeekKind() != ']'; n++ {
		it, err := s.item(r.from)
		if err != nil {
			return err
		}
		before := len(entries)
		if entries = d.place(entries, it); len(entries) == before {
			return fmt.Errorf(`%s[%d] must be an object with a "role"`, d.list, n)
		}
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	r.to = s.offset()
	repeated := settled(list, entries)
	p.remember(d, list, repeated, known)
	r.gather(list, entries, len(repeated))
	return nil
}

// gather sorts the entries into messages. So many of them are settled.
func (r *Request) gather(list []byte, entries []entry, settled int) {
	r.System, r.Messages, r.Settled = nil, make([]Message, 0, len(entries)), 0
	for i, e := range entries {
		switch last := len(r.Messages) - 1; {
		case e.joins && i > 0 && entries[i-1].joins:
			from := entries[i-1].to - len(r.Messages[last].Raw)
			r.Messages[last].Raw = span{from, e.to}.of(list)
		case e.span != e.item:
			r.Messages = append(r.Messages, Message{Raw: e.of(list), Role: e.role, part: &entries[i]})
		case e.role != System:
			r.Messages = append(r.Messages, Message{Raw: e.of(list), Role: e.role})
		case last < 0:
			r.System = append(r.System, e.of(list))
		default:
			r.Messages[last].Asides = append(r.Messages[last].Asides, e.of(list))
		}
		if i < settled {
			r.Settled = len(r.Messages)
		}
	}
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
