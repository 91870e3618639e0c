package embedded

import (
	"cmp"
	"fmt"
	"time"

	"sakur4/chat"
)

func (s *Server) responses(c *call) (any, error) {
	if c.body.Get("previous_response_id").Str != "" {
		return nil, invalid("'previous_response_id' is not supported")
	}
	request, maxTokens, err := converted(chat.Responses, c)
	if err != nil {
		return nil, err
	}
	t, err := s.newTurn(c, request, c.body)
	if err != nil {
		return nil, err
	}
	if t.limit = cmp.Or(maxTokens, -1); t.streams() {
		return nil, s.streamResponse(t)
	}
	if err := s.run(c.Context(), t.task); err != nil {
		return nil, err
	}
	return t.response(), nil
}

func (t *chatTurn) itemID(prefix string) string { return fmt.Sprint(prefix, "_", t.id) }

func (t *chatTurn) reasoningItem(content ...object) object {
	return object{"type": "reasoning", "id": t.itemID("rs"), "summary": []object{}, "content": content, "encrypted_content": ""}
}

func (t *chatTurn) messageItem(status string, content ...object) object {
	return object{"type": "message", "id": t.itemID("msg"), "role": "assistant", "status": status, "content": content}
}

func callItem(status string, c Call) object {
	return object{"type": "function_call", "status": status, "call_id": "fc_" + c.ID, "name": c.Name, "arguments": c.Arguments}
}

func (t *chatTurn) output() (items []object) {
	said := t.said()
	if said.Reasoning != "" {
		items = append(items, t.reasoningItem(object{"type": "reasoning_text", "text": said.Reasoning}))
	}
	if said.Content != "" {
		items = append(items, t.messageItem("completed", object{"type": "output_text", "text": said.Content, "annotations": []object{}, "logprobs": []object{}}))
	}
	for _, c := range said.Calls {
		items = append(items, callItem("completed", c))
	}
	return items
}

// response is completed even when a limit ended it, as the server's is.
func (t *chatTurn) response() object {
	return object{
		"id": t.itemID("resp"), "object": "response", "created_at": time.Now().Unix(), "status": "completed", "model": t.model, "output": t.output(),
		"usage": object{
			"input_tokens": len(t.prompt), "output_tokens": t.generated, "total_tokens": len(t.prompt) + t.generated,
			"input_tokens_details": object{"cached_tokens": t.cached},
		},
	}
}

func (s *Server) streamResponse(t *chatTurn) error {
	send := t.call.events.sendTyped
	var open string
	add := func(id string, item object) {
		if id != open {
			open = id
			send("response.output_item.added", object{"item": item})
		}
	}
	grow := func(kind, text string) { send("response."+kind+".delta", object{"item_id": open, "delta": text}) }
	t.emit = func(i int) {
		if i == 0 {
			for _, kind := range []string{"response.created", "response.in_progress"} {
				send(kind, object{"response": object{"id": t.itemID("resp"), "object": "response", "status": "in_progress"}})
			}
		}
		switch d := t.spoken.deltas[i]; {
		case d == nil:
		case d.Reasoning != "":
			add(t.itemID("rs"), t.reasoningItem())
			grow("reasoning_text", d.Reasoning)
		case d.Content != "":
			add(t.itemID("msg"), t.messageItem("in_progress"))
			grow("output_text", d.Content)
		case d.Calls[0].ID != "":
			add("fc_"+d.Calls[0].ID, callItem("in_progress", Call{ID: d.Calls[0].ID, Name: d.Calls[0].Function.Name}))
		default:
			grow("function_call_arguments", d.Calls[0].Function.Arguments)
		}
	}
	if err := s.run(t.call.Context(), t.task); err != nil {
		return err
	}
	for _, item := range t.output() {
		send("response.output_item.done", object{"item": item})
	}
	send("response.completed", object{"response": t.response()})
	return nil
}
