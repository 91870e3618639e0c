package chat

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// Messages is Anthropic's. The results of tools are blocks of a user's item, so one item can hold several messages.
var Messages = &Dialect{
	Name: "messages", Route: "/v1/messages", CountRoute: "/v1/messages/count_tokens",
	list:     "messages",
	adopt:    adoptAnthropic,
	place:    placeBlocks,
	messages: convertAnthropic,
	tools:    convertAnthropicTools,
	read:     readAnthropic,
	refusal:  anthropicRefusal,
}

// anthropicMaxTokens is llama-server's bound for a request that sets none.
const anthropicMaxTokens = 4096

func adoptAnthropic(r *Request, fields members) {
	if system := fields["system"]; system != nil && system[0] != 'n' {
		r.prompt = append(appendTexts(append(make(Raw, 0, len(system)+32), `{"role":"system","content":`...), system, maskNonce), '}')
	}
	choice, output := member(fields.get("tool_choice"), "type").Str, fields.get("output_config")
	r.Constrained = member(output, "format").IsObject() || fields.get("output_format").IsObject()

	// The server drops the rest, llama.cpp's own members too.
	maps.DeleteFunc(fields, func(name string, _ []byte) bool {
		return !slices.Contains([]string{"model", "stream", "tools", "max_tokens", "chat_template_kwargs", "extra_params"}, name)
	})
	if choice == "any" || choice == "tool" {
		fields["tool_choice"] = []byte(`"required"`)
	}
	if fields["max_tokens"] == nil {
		r.MaxTokens = anthropicMaxTokens
	}
	fields.set("reasoning_effort", member(output, "effort"))
	fields.unpackExtras()
}

// appendTexts appends one JSON string: content itself, or its blocks' texts with nothing between them.
// Each text passes through edit, still escaped. A long system prompt is read this way in every request.
func appendTexts(out, content []byte, edit func([]byte) []byte) []byte {
	add := func(text []byte) {
		if bytes.HasPrefix(text, []byte(`"`)) {
			out = append(out, edit(text[1:len(text)-1])...)
		}
	}
	out = append(out, '"')
	add(content)
	if bytes.HasPrefix(content, []byte("[")) {
		s := newScanner(content)
		// The body was found valid, so only a value that is no block ends the loop early.
		for _ = s.open('[', ""); s.open('{', "") == nil; {
			var text []byte
			_ = s.members(func(name string) error {
				value, err := s.value()
				if name == "text" {
					text = value
				}
				return err
			})
			add(text)
		}
	}
	return append(out, '"')
}

const billingLine = "x-anthropic-billing-header:"

var nonce = regexp.MustCompile(`^(.{0,200}?cch=)\w{5};`)

// maskNonce does what llama-server does to the line that opens Claude Code's system prompt.
func maskNonce(text []byte) []byte {
	if !bytes.HasPrefix(text, []byte(billingLine)) {
		return text
	}
	return nonce.ReplaceAll(text, []byte("${1}fffff;"))
}

// placeBlocks makes a message of each result, and of each run of other blocks beside them.
func placeBlocks(entries []entry, it item) []entry {
	if it.role != User || !bytes.HasPrefix(it.content, []byte("[")) || !bytes.Contains(it.content, []byte(`tool_result"`)) {
		return placeWhole(entries, it)
	}
	var parts []entry
	for _, block := range gjson.ParseBytes(it.content).ForEach {
		kind := member(block, "type").Str
		e := entry{span: span{it.contentFrom + block.Index, it.contentFrom + end(block)}, item: it.span, role: User}
		switch last := len(parts) - 1; {
		case kind == "":
			return placeWhole(entries, it) // it is for the server to judge
		case kind == "tool_result":
			e.role = Tool
		case last >= 0 && parts[last].role == User:
			e.from, parts = parts[last].from, parts[:last]
		}
		parts = append(parts, e)
	}
	if len(parts) == 1 && parts[0].role == User {
		return placeWhole(entries, it)
	}
	for i := range parts {
		parts[i].parts = span{parts[0].from, parts[len(parts)-1].to}
	}
	return append(entries, parts...)
}

// block decodes the kinds of part that only this dialect has.
func (d *decoder) block(kind string, block gjson.Result) bool {
	switch kind {
	case "tool_result":
		d.Role, d.CallID = cmp.Or(d.Role, Tool), member(block, "tool_use_id").String()
		d.content(member(block, "content"))
		if member(block, "is_error").Bool() {
			d.extra = append(d.extra, `"is_error":true`)
		}
	case "tool_use":
		d.Calls = append(d.Calls, Call{member(block, "id").String(), member(block, "name").Str, member(block, "input").Raw})
	case "thinking":
		d.thoughts = append(d.thoughts, member(block, "thinking").String())
	case "redacted_thinking", "tool_reference":
		d.extra = append(d.extra, quote(kind)+":"+block.Raw)
	default:
		return false
	}
	return true
}

// convertAnthropic follows server_chat_convert_anthropic_to_oai, which puts an item's results after the rest of it.
func convertAnthropic(items []Raw) (messages []Raw) {
	for _, raw := range items {
		it := gjson.ParseBytes(raw)
		content := member(it, "content")
		if !content.IsArray() {
			if content.Exists() || member(it, "role").Str != string(Assistant) {
				messages = append(messages, raw)
			}
			continue
		}
		m := draft{role: quoted(it, "role")}
		var reasoning []byte
		var results []Raw
		for _, block := range content.ForEach {
			switch member(block, "type").Str {
			case "text":
				m.parts = append(m.parts, textPart(quoted(block, "text")))
			case "image":
				m.parts = append(m.parts, imagePart(block))
			case "thinking":
				reasoning = append(reasoning, unquoted(quoted(block, "thinking"))...)
			case "tool_use":
				// Given an object, the server spells the arguments itself, as it does for this dialect.
				m.calls = append(m.calls, toolCall(quoted(block, "id"), quoted(block, "name"), cmp.Or(member(block, "input").Raw, "{}")))
			case "tool_result":
				text := appendTexts(nil, []byte(member(block, "content").Raw), slices.Clip)
				results = append(results, toolMessage(quoted(block, "tool_use_id"), string(text)))
			}
		}
		if reasoning != nil {
			m.reasoning = `"` + string(reasoning) + `"`
		}
		if m.parts != nil || m.calls != nil || reasoning != nil {
			messages = append(messages, m.raw())
		}
		messages = append(messages, results...)
	}
	return messages
}

func convertAnthropicTools(list []byte) []byte {
	var tools []Raw
	for _, tool := range gjson.ParseBytes(list).ForEach {
		tools = append(tools, fmt.Appendf(nil, `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s},"defer_loading":%t}`,
			quoted(tool, "name"), quoted(tool, "description"), cmp.Or(member(tool, "input_schema").Raw, "{}"), member(tool, "defer_loading").Bool()))
	}
	return appendList(nil, tools)
}

func readAnthropic(r *Reply, event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_delta":
		switch delta := event.Get("delta"); delta.Get("type").Str {
		case "text_delta":
			r.text.WriteString(delta.Get("text").Str)
		case "thinking_delta":
			r.reasoning.WriteString(delta.Get("thinking").Str)
		case "input_json_delta":
			r.growCall(event.Get("index"), Call{Arguments: delta.Get("partial_json").Str})
		}
	case "content_block_start":
		if block := event.Get("content_block"); block.Get("type").Str == "tool_use" {
			r.growCall(event.Get("index"), Call{ID: block.Get("id").Str, Name: block.Get("name").Str})
		}
	case "message_start":
		r.readAnthropicUsage(event.Get("message.usage"))
	case "message_delta":
		r.Finish = cmp.Or(event.Get("delta.stop_reason").Str, r.Finish)
		r.readAnthropicUsage(event.Get("usage"))
	case "message_stop":
		r.done = true
	case "message":
		var d decoder
		d.content(event.Get("content"))
		r.add(d.result())
		r.Finish = event.Get("stop_reason").Str
		r.readAnthropicUsage(event.Get("usage"))
	default:
		r.fail(event.Get("error"))
	}
}

// readAnthropicUsage reads figures in which the cached tokens are not part of the input's.
func (r *Reply) readAnthropicUsage(usage gjson.Result) {
	var input, written *int
	setCount(&r.Generated, usage.Get("output_tokens"))
	setCount(&r.Reused, usage.Get("cache_read_input_tokens"))
	setCount(&written, usage.Get("cache_creation_input_tokens"))
	if setCount(&input, usage.Get("input_tokens")); input == nil {
		return
	}
	r.Prompt = new(*input + *cmp.Or(written, new(0)))
	if r.Reused != nil {
		r.Prefilled, r.Prompt = r.Prompt, new(*r.Prompt+*r.Reused)
	}
}

func anthropicRefusal(e *Error) any {
	kind, message := "invalid_request_error", e.Message
	switch {
	case e.Type == overflowType: // clients know an overflow by these words
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum: %s", e.PromptTokens, e.Window, e.Message)
	case e.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case e.Status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}
