package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Append returns the message with text added to the end of what it says.
// Every byte of the message stays.
func (m Raw) Append(text string) Raw {
	contents := m.contents()
	if len(contents) == 0 {
		closing := bytes.LastIndexByte(m, '}')
		return m.edited(edit{span{closing, closing}, `,"content":` + quote(text)}) // a message has at least its role or type
	}
	content := contents[len(contents)-1]
	if content.IsArray() {
		var last gjson.Result
		for _, last = range content.ForEach {
		}
		if !last.Exists() {
			return m.edited(replacing(content, quote(text)))
		}
		ending := member(last, "text")
		if ending.Type != gjson.String {
			return m.edited(extending(content, ","+textBeside(last, text)))
		}
		content = ending
	}
	if content.Type != gjson.String {
		return m.edited(replacing(content, quote(content.String()+text)))
	}
	return m.edited(extending(content, unquoted(quote(text))))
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

// edit puts text in the place of some bytes.
type edit struct {
	span
	text string
}

func replacing(value gjson.Result, text string) edit {
	return edit{span{value.Index, end(value)}, text}
}

// extending puts text before the quote or bracket that closes value.
func extending(value gjson.Result, text string) edit {
	return edit{span{end(value) - 1, end(value) - 1}, text}
}

// edited returns a copy with the edits, which are in order.
func (m Raw) edited(edits ...edit) Raw {
	out, done := make(Raw, 0, len(m)), 0
	for _, e := range edits {
		out, done = append(append(out, m[done:e.from]...), e.text...), e.to
	}
	return append(out, m[done:]...)
}

// WithText returns the message with text in place of its own. Media, calls and reasoning stay.
func (m Raw) WithText(text string) Raw {
	var edits []edit
	rest := quote(text)
	put := func(old gjson.Result) { edits, rest = append(edits, replacing(old, rest)), `""` }
	for _, content := range m.contents() {
		if !content.IsArray() {
			put(content)
			continue
		}
		var previous gjson.Result
		for _, part := range content.ForEach {
			switch old := member(part, "text"); {
			case old.Type != gjson.String:
			case edits != nil && previous.Exists():
				edits = append(edits, edit{span{end(previous), end(part)}, ""})
			default:
				put(old)
			}
			previous = part
		}
	}
	if edits == nil {
		return m.Append(text)
	}
	return m.edited(edits...)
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
