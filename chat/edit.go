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

// Append returns the message with text added to the end of what it says.
// Every byte of the message stays.
func (m Raw) Append(text string) Raw {
	content := m.content()
	if content.IsArray() {
		var last gjson.Result
		for _, last = range content.ForEach {
		}
		end := member(last, "text")
		if end.Type != gjson.String {
			return m.extend(content, comma(last.Exists())+textPart(text))
		}
		content = end
	}
	if content.Type != gjson.String {
		return m.withContent(quote(content.String() + text))
	}
	quoted := quote(text)
	return m.extend(content, quoted[1:len(quoted)-1])
}

func (m Raw) content() gjson.Result { return member(gjson.ParseBytes(m), "content") }

// extend puts more before the quote or bracket that closes value.
func (m Raw) extend(value gjson.Result, more string) Raw {
	closing := value.Index + len(value.Raw) - 1
	return m.splice(closing, closing, more)
}

func (m Raw) splice(from, to int, with string) Raw {
	return slices.Concat(m[:from], Raw(with), m[to:])
}

func (m Raw) withContent(value string) Raw {
	if old := m.content(); old.Exists() {
		return m.splice(old.Index, old.Index+len(old.Raw), value)
	}
	closing := bytes.LastIndexByte(m, '}')
	return m.splice(closing, closing, `,"content":`+value) // a message has at least its role
}

func comma(needed bool) string {
	if needed {
		return ","
	}
	return ""
}

func textPart(text string) string { return `{"type":"text","text":` + quote(text) + "}" }

// WithText returns the message with text in place of its own. Media parts stay, after the text.
func (m Raw) WithText(text string) Raw {
	if media := m.Content().Media; media != nil {
		return m.withContent("[" + textPart(text) + "," + strings.Join(media, ",") + "]")
	}
	return m.withContent(quote(text))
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
	return m.withContent(quote(c.Text)), len(c.Media)
}

// Say returns a plain message.
func Say(role Role, text string) Raw {
	return fmt.Appendf(nil, `{"role":%s,"content":%s}`, quote(string(role)), quote(text))
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // the error only reports bytes that became U+FFFD
	return string(quoted)
}

// Raw returns the content as a message.
func (c Content) Raw() Raw {
	m := Say(c.Role, c.Text)
	if c.Reasoning != "" {
		m, _ = sjson.SetRawBytes(m, "reasoning_content", []byte(quote(c.Reasoning)))
	}
	if c.CallID != "" {
		m, _ = sjson.SetRawBytes(m, "tool_call_id", []byte(quote(c.CallID)))
	}
	for _, call := range c.Calls {
		m, _ = sjson.SetRawBytes(m, "tool_calls.-1", fmt.Appendf(nil,
			`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quote(call.ID), quote(call.Name), quote(call.Arguments)))
	}
	return m
}
