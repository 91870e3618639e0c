package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// A Dialect writes requests as its best-known agent does. It shares no code with the
// product's converters, which go the other way.
type Dialect struct {
	Name, Route string
	// Write takes Chat Completions messages and tools, and returns the body's members.
	Write func(messages []json.RawMessage, tools json.RawMessage) map[string]any
}

// Dialects are Chat Completions, Anthropic's Messages and OpenAI's Responses.
var Dialects = []Dialect{
	{"chat", "/v1/chat/completions", writeChat},
	{"messages", "/v1/messages", writeMessages},
	{"responses", "/v1/responses", writeResponses},
}

// DialectNamed returns one of Dialects.
func DialectNamed(name string) (Dialect, error) {
	for _, d := range Dialects {
		if d.Name == name {
			return d, nil
		}
	}
	return Dialect{}, fmt.Errorf("unknown dialect %q: use chat, messages or responses", name)
}

// Body returns a request with more members than those of the conversation.
func (d Dialect) Body(messages []json.RawMessage, tools json.RawMessage, more map[string]any) json.RawMessage {
	body := d.Write(messages, tools)
	for name, value := range more {
		if name == "max_tokens" && d.Name == "responses" {
			name = "max_output_tokens"
		}
		body[name] = value
	}
	return encode(body)
}

func writeChat(messages []json.RawMessage, tools json.RawMessage) object {
	if tools == nil {
		return object{"messages": messages}
	}
	return object{"messages": messages, "tools": tools}
}

// withTools adds the tools, each with its schema under the dialect's name for it.
func withTools(body object, tools json.RawMessage, kind, schemaName string) object {
	var list []object
	for _, f := range gjson.GetBytes(tools, "#.function").Array() {
		schema := json.RawMessage(cmp.Or(f.Get("parameters").Raw, "{}"))
		list = append(list, object{"type": kind, "name": f.Get("name").Str, "description": f.Get("description").Str, schemaName: schema})
	}
	if list != nil {
		body["tools"] = list
	}
	return body
}

// parts returns a message's content, with text of that kind and images as image makes them of their URLs.
func parts(m gjson.Result, kind string, image func(url string) object) (list []object) {
	for _, part := range m.Get("content").Array() {
		if url := part.Get("image_url.url").Str; url != "" {
			list = append(list, image(url))
		} else if text := cmp.Or(part.Str, part.Get("text").Str); text != "" {
			list = append(list, object{"type": kind, "text": text})
		}
	}
	return list
}

func anthropicImage(url string) object {
	kind, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	return object{"type": "image", "source": object{"type": "base64", "media_type": kind, "data": data}}
}

// writeMessages puts the user's words in one item with the results before them, and marks the last block for the cache.
func writeMessages(messages []json.RawMessage, tools json.RawMessage) object {
	body := object{"max_tokens": 32000}
	var items, blocks []object
	previous := ""
	for i, raw := range messages {
		m := gjson.ParseBytes(raw)
		role := m.Get("role").Str
		if role == "system" && i == 0 {
			body["system"] = parts(m, "text", anthropicImage)
			continue
		}
		if previous != "tool" || role != "tool" && role != "user" {
			items, blocks = append(items, object{"role": strings.Replace(role, "tool", "user", 1)}), nil
		}
		blocks, previous = append(blocks, anthropicBlocks(m)...), role
		items[len(items)-1]["content"] = blocks
	}
	if len(blocks) > 0 {
		blocks[len(blocks)-1]["cache_control"] = object{"type": "ephemeral"}
	}
	body["messages"] = items
	return withTools(body, tools, "custom", "input_schema")
}

func anthropicBlocks(m gjson.Result) (blocks []object) {
	if thought := m.Get("reasoning_content").Str; thought != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": thought, "signature": ""})
	}
	blocks = append(blocks, parts(m, "text", anthropicImage)...)
	for _, call := range m.Get("tool_calls").Array() {
		input := json.RawMessage(cmp.Or(call.Get("function.arguments").String(), "{}"))
		blocks = append(blocks, object{"type": "tool_use", "id": call.Get("id").Str, "name": call.Get("function.name").Str, "input": input})
	}
	if m.Get("role").Str == "tool" {
		return []object{{"type": "tool_result", "tool_use_id": m.Get("tool_call_id").Str, "content": blocks}}
	}
	return blocks
}

func writeResponses(messages []json.RawMessage, tools json.RawMessage) object {
	image := func(url string) object { return object{"type": "input_image", "image_url": url} }
	body := object{}
	var items []object
	for i, raw := range messages {
		switch m, role := gjson.ParseBytes(raw), Role(raw); {
		case role == "system" && i == 0 && !m.Get("content").IsArray():
			body["instructions"] = m.Get("content").Str
		case role == "assistant":
			items = append(items, assistantItems(m)...)
		case role == "tool" && m.Get("content").IsArray():
			items = append(items, object{"type": "function_call_output", "call_id": m.Get("tool_call_id").Str, "output": parts(m, "input_text", image)})
		case role == "tool":
			items = append(items, object{"type": "function_call_output", "call_id": m.Get("tool_call_id").Str, "output": m.Get("content").Str})
		default:
			items = append(items, object{"type": "message", "role": strings.Replace(role, "system", "developer", 1), "content": parts(m, "input_text", image)})
		}
	}
	body["input"] = items
	return withTools(body, tools, "function", "parameters")
}

func assistantItems(m gjson.Result) (items []object) {
	if thought := m.Get("reasoning_content").Str; thought != "" {
		items = append(items, object{"type": "reasoning", "summary": []object{}, "content": []object{{"type": "reasoning_text", "text": thought}}})
	}
	calls := m.Get("tool_calls").Array()
	if text := parts(m, "output_text", nil); text != nil || len(calls) == 0 {
		items = append(items, object{"type": "message", "role": "assistant", "content": text})
	}
	for _, call := range calls {
		items = append(items, object{
			"type": "function_call", "call_id": call.Get("id").Str, "name": call.Get("function.name").Str, "arguments": call.Get("function.arguments").String(),
		})
	}
	return items
}
