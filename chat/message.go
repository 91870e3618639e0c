package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Content is what a message says, free of the wire format.
type Content struct {
	Role      Role
	Text      string
	Reasoning string
	Calls     []Call
	// CallID is the call that a tool result answers.
	CallID string
	// Media holds the parts that are not text, as JSON.
	Media []string
	// Extra is an object of the members that none of the above holds, or empty.
	Extra string
}

// Call is one use of a tool.
type Call struct {
	ID, Name, Arguments string
}

func (m Raw) role() Role {
	switch role := gjson.GetBytes(m, "role").Str; role {
	case "developer":
		return System
	case "function":
		return Tool
	default:
		return Role(role)
	}
}

// Content decodes the message. Text parts are joined by newlines, as llama-server joins them.
func (m Raw) Content() Content {
	c := Content{Role: m.role()}
	var extra []string
	for key, value := range gjson.ParseBytes(m).ForEach {
		switch {
		case value.Type == gjson.Null || key.Str == "role":
		case key.Str == "content" && value.IsArray():
			c.readParts(value)
		case key.Str == "content":
			c.Text = value.String()
		case (key.Str == "reasoning_content" || key.Str == "reasoning") && value.Type == gjson.String:
			c.Reasoning = value.Str
		case key.Str == "tool_call_id":
			c.CallID = value.String()
		case key.Str == "tool_calls":
			for _, call := range value.Array() {
				c.Calls = append(c.Calls, readCall(call))
			}
		default:
			extra = append(extra, key.Raw+":"+value.Raw)
		}
	}
	if extra != nil {
		c.Extra = "{" + strings.Join(extra, ",") + "}"
	}
	return c
}

func (c *Content) readParts(parts gjson.Result) {
	var texts []string
	for _, part := range parts.Array() {
		if isText(part) {
			texts = append(texts, part.Get("text").Str)
		} else {
			c.Media = append(c.Media, part.Raw)
		}
	}
	c.Text = strings.Join(texts, "\n")
}

func isText(part gjson.Result) bool { return part.Get("text").Type == gjson.String }

func readCall(call gjson.Result) Call {
	function := call.Get("function")
	return Call{ID: call.Get("id").Str, Name: function.Get("name").Str, Arguments: function.Get("arguments").String()}
}

// Canonical returns what identifies the content however a client resends it:
// no reasoning, unknown members, outer white space or key order in arguments.
func (c Content) Canonical() [][]byte {
	parts := [][]byte{[]byte(c.Role), []byte(c.CallID), []byte(strings.TrimSpace(c.Text))}
	for _, call := range c.Calls {
		parts = append(parts, []byte(call.ID), []byte(call.Name), canonicalJSON(call.Arguments))
	}
	for _, part := range c.Media {
		bare, _ := sjson.Delete(part, "cache_control")
		parts = append(parts, canonicalJSON(bare))
	}
	return parts
}

func canonicalJSON(text string) []byte {
	value := jsontext.Value(text)
	if value.Format(jsontext.ReorderRawObjects(true)) != nil {
		return []byte(text)
	}
	return value
}

// Append returns the message with text added to the end of what it says.
// Every byte of the message stays.
func (m Raw) Append(text string) Raw {
	quoted := quote(text)
	content := gjson.GetBytes(m, "content")
	if parts := content.Array(); content.IsArray() {
		if len(parts) == 0 || !isText(parts[len(parts)-1]) {
			part := fmt.Appendf(nil, `{"type":"text","text":%s}`, quoted)
			out, _ := sjson.SetRawBytes(m, "content.-1", part)
			return out
		}
		content = gjson.GetBytes(m, fmt.Sprintf("content.%d.text", len(parts)-1))
	}
	if content.Type != gjson.String {
		return m.WithText(content.String() + text)
	}
	closing := content.Index + len(content.Raw) - 1
	return slices.Concat(m[:closing], quoted[1:len(quoted)-1], m[closing:])
}

// WithText returns the message with text in place of its own. Media parts stay, after the text.
func (m Raw) WithText(text string) Raw {
	content := quote(text)
	if media := m.Content().Media; media != nil {
		content = fmt.Appendf(nil, `[{"type":"text","text":%s},%s]`, content, strings.Join(media, ","))
	}
	out, _ := sjson.SetRawBytes(m, "content", content)
	return out
}

// WithoutMedia returns the message with only its text, and how many parts that left out.
func (m Raw) WithoutMedia() (Raw, int) {
	if !bytes.Contains(m, []byte(`"type"`)) {
		return m, 0
	}
	c := m.Content()
	if c.Media == nil {
		return m, 0
	}
	out, _ := sjson.SetRawBytes(m, "content", quote(c.Text))
	return out, len(c.Media)
}

// Say returns a plain message.
func Say(role Role, text string) Raw {
	return fmt.Appendf(nil, `{"role":%q,"content":%s}`, role, quote(text))
}

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // the error only reports bytes that became U+FFFD
	return quoted
}

// Raw returns the content as a message.
func (c Content) Raw() Raw {
	m := Say(c.Role, c.Text)
	if c.Reasoning != "" {
		m, _ = sjson.SetRawBytes(m, "reasoning_content", quote(c.Reasoning))
	}
	if c.CallID != "" {
		m, _ = sjson.SetRawBytes(m, "tool_call_id", quote(c.CallID))
	}
	for _, call := range c.Calls {
		m, _ = sjson.SetRawBytes(m, "tool_calls.-1", fmt.Appendf(nil,
			`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quote(call.ID), quote(call.Name), quote(call.Arguments)))
	}
	return m
}
