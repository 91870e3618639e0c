package chat

import (
	"cmp"
	"fmt"
	"strings"
	"uuid"

	"github.com/tidwall/gjson"
)

// Responses is OpenAI's. An assistant's reasoning, text and calls are items of their own, so one message can span several.
var Responses = &Dialect{
	Name: "responses", Route: "/v1/responses", CountRoute: "/v1/responses/input_tokens",
	list: "input", takesText: true,
	adopt:    adoptResponses,
	place:    placeItem,
	messages: convertResponses,
	tools:    convertResponsesTools,
	read:     readResponse,
	refusal:  responsesRefusal,
}

func adoptResponses(r *Request, fields members) {
	if instructions, ok := fields["instructions"]; ok {
		if instructions[0] != '"' {
			instructions = []byte(`""`)
		}
		r.prompt = say(System, string(instructions))
	}
	// An application may give all its users one key, and they must not share a session's memory.
	if key := fields.get("prompt_cache_key").Str; key != "" {
		if _, err := uuid.Parse(key); err == nil {
			r.Session = key
		}
	}
	fields.set("max_tokens", fields.get("max_output_tokens"))
	fields.set("reasoning_effort", member(fields.get("reasoning"), "effort"))
	fields.set("response_format", member(fields.get("text"), "format"))
	fields.unpackExtras()
}

// itemRole returns who made an item that has a type and no role, or "". Each kind of tool has a call and an output.
func itemRole(kind string) Role {
	switch {
	case kind == "reasoning" || strings.HasSuffix(kind, "_call"):
		return Assistant
	case strings.HasSuffix(kind, "_output"):
		return Tool
	}
	return ""
}

func placeItem(entries []entry, it item) []entry {
	if it.role == "" && it.kind == "" {
		return entries
	}
	// An item of an unknown kind is nothing that added text could go into.
	role := cmp.Or(it.role, itemRole(it.kind), Assistant)
	return append(entries, entry{span: it.span, item: it.span, role: role, joins: role == Assistant})
}

// item decodes the kinds of item that have no role.
func (d *decoder) item(kind string, it gjson.Result) bool {
	role := itemRole(kind)
	switch {
	case role == "":
		return false
	case role == Tool:
		d.CallID = member(it, "call_id").String()
		d.content(member(it, "output"))
	case kind == "reasoning":
		parts := member(it, "content").Array()
		if len(parts) == 0 {
			parts = member(it, "summary").Array()
		}
		for _, part := range parts {
			d.thoughts = append(d.thoughts, member(part, "text").Str)
		}
	default:
		arguments := cmp.Or(member(it, "arguments").String(), member(it, "input").String(), member(it, "action").Raw)
		d.Calls = append(d.Calls, Call{member(it, "call_id").String(), cmp.Or(member(it, "name").Str, kind), arguments})
	}
	d.Role = cmp.Or(d.Role, role)
	return true
}

// convertResponses follows server_chat_convert_responses_to_chatcmpl, which joins an assistant's items into one message.
func convertResponses(items []Raw) (messages []Raw) {
	var open *draft
	closeDraft := func() {
		if open != nil {
			messages, open = append(messages, open.raw()), nil
		}
	}
	for _, raw := range items {
		for _, it := range raw.objects().ForEach {
			role, kind := Role(member(it, "role").Str), member(it, "type").Str
			switch {
			case role == Tool || role == Assistant && kind == "": // converted already
				closeDraft()
				messages = append(messages, Raw(it.Raw))
			case itemRole(kind) == Tool:
				closeDraft()
				output := member(it, "output")
				if output.IsArray() {
					output.Raw = "[" + strings.Join(convertParts(output), ",") + "]"
				}
				messages = append(messages, toolMessage(quoted(it, "call_id"), cmp.Or(output.Raw, `""`)))
			case role != "" && role != Assistant:
				closeDraft()
				messages = append(messages, (&draft{role: quoted(it, "role"), parts: convertParts(member(it, "content"))}).raw())
			default:
				open = cmp.Or(open, &draft{role: `"assistant"`})
				open.takeItem(kind, it)
			}
		}
	}
	closeDraft()
	return messages
}

func (d *draft) takeItem(kind string, it gjson.Result) {
	switch kind {
	case "message":
		d.parts = append(d.parts, convertParts(member(it, "content"))...)
	case "reasoning":
		d.reasoning = quoted(member(it, "content").Get("0"), "text")
	case "function_call":
		d.calls = append(d.calls, toolCall(quoted(it, "call_id"), quoted(it, "name"), quoted(it, "arguments")))
	}
}

func convertParts(content gjson.Result) (parts []string) {
	if content.Type == gjson.String {
		return []string{textPart(content.Raw)}
	}
	for _, part := range content.Array() {
		switch member(part, "type").Str {
		case "input_text", "output_text":
			parts = append(parts, textPart(quoted(part, "text")))
		case "input_image":
			parts = append(parts, imagePart(part))
		default:
			parts = append(parts, part.Raw)
		}
	}
	return parts
}

func convertResponsesTools(list []byte) []byte {
	var tools []Raw
	for _, tool := range gjson.ParseBytes(list).ForEach {
		if member(tool, "type").Str == "function" {
			tools = append(tools, fmt.Appendf(nil, `{"type":"function","function":%s}`, tool.Raw))
		}
	}
	return appendList(nil, tools)
}

func readResponse(r *Reply, event gjson.Result) {
	switch event.Get("type").Str {
	case "response.output_text.delta":
		r.text.WriteString(event.Get("delta").Str)
	case "response.reasoning_text.delta":
		r.reasoning.WriteString(event.Get("delta").Str)
	case "response.function_call_arguments.delta":
		r.growCall(event.Get("output_index"), Call{Arguments: event.Get("delta").Str})
	case "response.output_item.added":
		if it := event.Get("item"); it.Get("type").Str == "function_call" {
			r.growCall(event.Get("output_index"), Call{ID: it.Get("call_id").Str, Name: it.Get("name").Str})
		}
	case "response.completed", "response.incomplete", "response.failed":
		r.done = true
		r.readWholeResponse(event.Get("response"))
		r.readTimings(event.Get("timings"))
	case "":
		r.readWholeResponse(event)
	}
}

// readWholeResponse replaces what a stream has carried, since llama-server sends no delta for a reply's last words.
func (r *Reply) readWholeResponse(response gjson.Result) {
	var d decoder
	for _, it := range response.Get("output").Array() {
		d.object(it)
	}
	if d.Role != "" {
		r.text.Reset()
		r.reasoning.Reset()
		r.calls = nil
		r.add(d.result())
	}
	r.Finish = cmp.Or(response.Get("status").Str, r.Finish)
	r.fail(response.Get("error"))
	r.readUsage(response.Get("usage"), "input_tokens", "output_tokens")
	r.readTimings(response.Get("timings"))
}

func responsesRefusal(e *Error) any {
	kind, code := e.Type, any(nil)
	if e.Type == overflowType {
		kind, code = "invalid_request_error", "context_length_exceeded"
	}
	return object{"error": object{"type": kind, "code": code, "param": nil, "message": e.Message}}
}
