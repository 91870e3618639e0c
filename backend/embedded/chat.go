package embedded

import (
	"fmt"
	"maps"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded/chatml"
)

// chatTurn is a chat request being answered.
type chatTurn struct {
	*task
	call   *call
	model  string
	reply  Reply
	spoken script
	begun  string
}

// newTurn reads a Chat Completions request, whose sampling and cache fields are in options.
func (s *Server) newTurn(c *call, request, options gjson.Result) (*chatTurn, error) {
	chat, err := s.parseChat(request)
	if err != nil {
		return nil, err
	}
	turn := &chatTurn{task: newTask(options, tokenize(chat.prompt)), call: c, model: s.config.Model, begun: chat.begun}
	turn.emit = func(int) {}
	if s.config.Rules == Later {
		turn.userStarts = userStarts(turn.prompt)
	}
	turn.script = func() []int32 {
		turn.reply = Reply{Content: fixedReply}
		if s.config.Reply != nil {
			turn.reply = s.config.Reply(chat.rawMessages())
		}
		turn.spoken = newScript(turn.reply, turn.id)
		return turn.spoken.tokens
	}
	return turn, nil
}

func (t *chatTurn) streams() bool { return t.call.body.Get("stream").Bool() }

// said returns as much of the reply as was generated.
func (t *chatTurn) said() Reply { return t.spoken.said(t.begun, t.generated) }

func (s *Server) chat(c *call) (any, error) {
	turn, err := s.newTurn(c, c.body, c.body)
	if err != nil {
		return nil, err
	}
	if turn.streams() {
		return nil, s.stream(turn)
	}
	if err := s.run(c.Context(), turn.task); err != nil {
		return nil, err
	}
	return turn.envelope("chat.completion", object{
		"choices": choice("message", turn.said().message(), turn.finishReason()),
		"usage":   turn.usage(), "timings": turn.timings(),
	}), nil
}

func userStarts(prompt []int32) []int {
	var starts []int
	marker := tokenize(chatml.Start + "user")
	for at := range prompt {
		if hasPrefix(prompt[at:], marker) {
			starts = append(starts, at)
		}
	}
	return starts
}

func (s *Server) stream(t *chatTurn) error {
	events := &t.call.events
	send := func(fields object) { events.send(t.envelope("chat.completion.chunk", fields)) }
	role := choice("delta", object{"role": "assistant", "content": nil}, nil)
	switch {
	case t.call.body.Get("return_progress").Bool():
		t.progress = func(processed int) {
			send(object{"choices": role, "prompt_progress": object{
				"total": len(t.prompt), "cache": t.cached, "processed": processed, "time_ms": processed - t.cached,
			}})
		}
	case s.config.Rules == Later: // b9222 holds back even the headers until the first token
		t.progress = func(int) { events.write("") }
	}
	t.emit = func(i int) {
		if i == 0 {
			send(object{"choices": role})
		}
		if d := t.spoken.deltas[i]; d != nil {
			send(object{"choices": choice("delta", d, nil)})
		}
	}
	if err := s.run(t.call.Context(), t.task); err != nil {
		return err
	}
	last := object{"choices": choice("delta", object{}, t.finishReason())}
	if t.call.body.Get("stream_options.include_usage").Bool() {
		send(last)
		last = object{"choices": []object{}, "usage": t.usage()}
	}
	last["timings"] = t.timings()
	send(last)
	events.write("data: [DONE]\n\n")
	return nil
}

func choice(key string, value, finishReason any) []object {
	return []object{{"index": 0, key: value, "finish_reason": finishReason}}
}

func (t *chatTurn) envelope(kind string, fields object) object {
	body := object{
		"id": fmt.Sprintf("chatcmpl-%d", t.id), "object": kind, "created": time.Now().Unix(),
		"model": t.model, "system_fingerprint": buildInfo,
	}
	maps.Copy(body, fields)
	return body
}

func (t *chatTurn) finishReason() string {
	switch {
	case !t.finished:
		return "length"
	case len(t.reply.Calls) > 0:
		return "tool_calls"
	default:
		return "stop"
	}
}

func (t *chatTurn) usage() object {
	return object{
		"prompt_tokens": len(t.prompt), "completion_tokens": t.generated, "total_tokens": len(t.prompt) + t.generated,
		"prompt_tokens_details": object{"cached_tokens": t.cached},
	}
}
