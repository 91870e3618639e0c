package embedded

import (
	"encoding/json/jsontext"
	"fmt"

	"github.com/tidwall/gjson"

	"sakur4/chat"
)

// converted turns a request into Chat Completions. The proxy's tests hold that conversion to a real server's.
func converted(d *chat.Dialect, c *call) (request gjson.Result, maxTokens int, err error) {
	r, err := d.Parse([]byte(c.body.Raw))
	if err != nil {
		return request, 0, invalid(err.Error())
	}
	return gjson.ParseBytes(r.Converted()), r.MaxTokens, nil
}

func (s *Server) countMessages(c *call) (any, error) {
	request, _, err := converted(chat.Messages, c)
	if err != nil {
		return nil, err
	}
	rendered, err := s.parseChat(request)
	return object{"input_tokens": len(tokenize(rendered.prompt))}, err
}

func (s *Server) messages(c *call) (any, error) {
	request, maxTokens, err := converted(chat.Messages, c)
	if err != nil {
		return nil, err
	}
	t, err := s.newTurn(c, request, gjson.Result{}) // the server drops its own fields here
	if err != nil {
		return nil, err
	}
	t.limit = maxTokens
	if t.streams() {
		return nil, s.streamMessages(t)
	}
	if err := s.run(c.Context(), t.task); err != nil {
		return nil, err
	}
	said, blocks := t.said(), []object{}
	if said.Reasoning != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": said.Reasoning, "signature": ""})
	}
	if said.Content != "" {
		blocks = append(blocks, object{"type": "text", "text": said.Content})
	}
	for _, call := range said.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": jsontext.Value(call.Arguments)})
	}
	return t.anthropicMessage(blocks, t.stopReason(), t.generated), nil
}

func (t *chatTurn) anthropicMessage(blocks []object, stopReason any, generated int) object {
	return object{
		"id": fmt.Sprintf("chatcmpl-%d", t.id), "type": "message", "role": "assistant", "model": t.model,
		"content": blocks, "stop_reason": stopReason, "stop_sequence": nil,
		"usage": object{"cache_read_input_tokens": t.cached, "input_tokens": len(t.prompt) - t.cached, "output_tokens": generated},
	}
}

func (t *chatTurn) stopReason() string {
	return map[string]string{"length": "max_tokens", "tool_calls": "tool_use", "stop": "end_turn"}[t.finishReason()]
}

// streamMessages closes every block at the end, as the server does.
func (s *Server) streamMessages(t *chatTurn) error {
	send := t.call.events.sendTyped
	var blocks []string
	start := func(kind string, block object) {
		block["type"], blocks = kind, append(blocks, kind)
		send("content_block_start", object{"index": len(blocks) - 1, "content_block": block})
	}
	grow := func(index int, kind, key, text string) {
		send("content_block_delta", object{"index": index, "delta": object{"type": kind, key: text}})
	}
	say := func(kind, text string) {
		if len(blocks) == 0 || blocks[len(blocks)-1] != kind {
			start(kind, object{kind: ""})
		}
		grow(len(blocks)-1, kind+"_delta", kind, text)
	}
	t.emit = func(i int) {
		if i == 0 {
			send("message_start", object{"message": t.anthropicMessage(nil, nil, 0)})
		}
		switch d := t.spoken.deltas[i]; {
		case d == nil:
		case d.Reasoning != "":
			say("thinking", d.Reasoning)
		case d.Content != "":
			say("text", d.Content)
		case d.Calls[0].ID != "":
			start("tool_use", object{"id": d.Calls[0].ID, "name": d.Calls[0].Function.Name})
		default:
			grow(len(blocks)-1, "input_json_delta", "partial_json", d.Calls[0].Function.Arguments)
		}
	}
	if err := s.run(t.call.Context(), t.task); err != nil {
		if !t.call.events.started {
			return err
		}
		t.call.events.write("event: error\ndata: " + string(encode(asAPIError(err))) + "\n\n")
		return nil
	}
	for i, kind := range blocks {
		if kind == "thinking" {
			grow(i, "signature_delta", "signature", "")
		}
		send("content_block_stop", object{"index": i})
	}
	send("message_delta", object{"delta": object{"stop_reason": t.stopReason(), "stop_sequence": nil}, "usage": object{"output_tokens": t.generated}})
	send("message_stop", object{})
	return nil
}
