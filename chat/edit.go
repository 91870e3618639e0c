package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Append returns the message with text added to the end of what it says.
// Every byte of the message stays.
func (m Raw) Append(text string) Raw {
	contents := m.contents()
	if len(contents) == 0 {
		closing := bytes.LastIndexByte(m, '}')
		return m.splice(closing, closing, `,"content":`+quote(text)) // a message has at least its role or type
	}
	content := contents[len(contents)-1]
	if content.IsArray() {
		var last gjson.Result
		for _, last = range content.ForEach {
		}
		if !last.Exists() {
			return m.replace(content, quote(text))
		}
		ending := member(last, "text")
		if ending.Type != gjson.String {
			return m.extend(content, ","+textBeside(last, text))
		}
		content = ending
	}
	if content.Type != gjson.String {
		return m.replace(content, quote(content.String()+text))
	}
	return m.extend(content, unquoted(quote(text)))
}

// contents returns the values that hold what the message says, each a string or a list of parts.
func (m Raw) contents() (found []gjson.Result) {
	objects := m.objects()
	for _, object := range objects.ForEach {
		name := "content"
		switch kind := member(object, "type").Str; {
		case member(object, "role").Str != "" || kind == "tool_result":
		case itemRole(kind) == Tool:
			name = "output"
		case itemRole(kind) == Assistant:
			continue
		default:
			return []gjson.Result{objects} // blocks that lay beside results
		}
		if content := member(object, name); content.Exists() {
			found = append(found, content)
		}
	}
	return found
}

// textBeside returns a text part in the dialect of its neighbour.
func textBeside(neighbour gjson.Result, text string) string {
	if kind := member(neighbour, "type").Str; kind == "input_image" || kind == "input_file" {
		return `{"type":"input_text","text":` + quote(text) + "}"
	}
	return textPart(quote(text))
}

func textPart(quoted string) string { return `{"type":"text","text":` + quoted + "}" }

func end(value gjson.Result) int { return value.Index + len(value.Raw) }

// extend puts more before the quote or bracket that closes value.
func (m Raw) extend(value gjson.Result, more string) Raw {
	return m.splice(end(value)-1, end(value)-1, more)
}

func (m Raw) replace(value gjson.Result, with string) Raw {
	return m.splice(value.Index, end(value), with)
}

func (m Raw) splice(from, to int, with string) Raw {
	return slices.Concat(m[:from], Raw(with), m[to:])
}

// WithText returns the message with text in place of its own. Media, calls and reasoning stay.
func (m Raw) WithText(text string) Raw {
	var out Raw
	done, rest := 0, quote(text)
	put := func(from, to int, with string) { out, done = append(append(out, m[done:from]...), with...), to }
	for _, content := range m.contents() {
		if !content.IsArray() {
			put(content.Index, end(content), rest)
			rest = `""`
			continue
		}
		var previous gjson.Result
		for _, part := range content.ForEach {
			switch old := member(part, "text"); {
			case old.Type != gjson.String:
			case out != nil && previous.Exists():
				put(end(previous), end(part), "")
			default:
				put(old.Index, end(old), rest)
				rest = `""`
			}
			previous = part
		}
	}
	if out == nil {
		return m.Append(text)
	}
	return append(out, m[done:]...)
}

// Say returns a plain message.
func Say(role Role, text string) Raw { return say(role, quote(text)) }

func say(role Role, content string) Raw {
	return fmt.Appendf(nil, `{"role":%s,"content":%s}`, quote(string(role)), content)
}

// unquoted returns the inside of a JSON string, still escaped.
func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // the error only reports bytes that became U+FFFD
	return string(quoted)
}

// Raw returns the content as a Chat Completions message, which Template takes in any dialect.
func (c Content) Raw() Raw {
	m := Say(c.Role, c.Text)
	if c.Reasoning != "" {
		m, _ = sjson.SetRawBytes(m, "reasoning_content", []byte(quote(c.Reasoning)))
	}
	if c.CallID != "" {
		m, _ = sjson.SetRawBytes(m, "tool_call_id", []byte(quote(c.CallID)))
	}
	for _, call := range c.Calls {
		m, _ = sjson.SetRawBytes(m, "tool_calls.-1", []byte(toolCall(quote(call.ID), quote(call.Name), quote(call.Arguments))))
	}
	return m
}
