package embedded

import (
	"fmt"
	"strings"

	"sakur4/backend/embedded/chatml"
)

// script is a reply as the model generates it: tokens, each with the delta that
// the server's parser makes of it, or nil for markup.
type script struct {
	tokens []int32
	deltas []*delta
}

// delta is a piece of an assistant's message.
type delta struct {
	Content   string      `json:"content,omitzero"`
	Reasoning string      `json:"reasoning_content,omitzero"`
	Calls     []callDelta `json:"tool_calls,omitzero"`
}

type callDelta struct {
	Index    int           `json:"index"`
	ID       string        `json:"id,omitzero"`
	Type     string        `json:"type,omitzero"`
	Function functionDelta `json:"function"`
}

type functionDelta struct {
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments"`
}

// newScript generates exactly what the template will render for the reply, so
// that the next turn extends the cache.
func newScript(reply Reply, taskID int) script {
	var s script
	if reply.Reasoning != "" {
		s.say(chatml.ThinkStart, nil)
		s.say(reply.Reasoning, func(piece string) *delta { return &delta{Reasoning: piece} })
		s.say(chatml.ThinkEnd, nil)
	}
	s.say(reply.Content, func(piece string) *delta { return &delta{Content: piece} })
	for i, c := range reply.Calls {
		if c.ID == "" {
			c.ID = fmt.Sprintf("call_%d_%d", taskID, i)
		}
		// A call opens with its first token, and its arguments follow with its last.
		first := len(s.deltas)
		s.say(chatml.Message{Calls: []Call{c}}.Body(), nil)
		s.deltas[first] = &delta{Calls: []callDelta{{Index: i, ID: c.ID, Type: "function", Function: functionDelta{Name: c.Name}}}}
		s.deltas[len(s.deltas)-1] = &delta{Calls: []callDelta{{Index: i, Function: functionDelta{Arguments: c.Arguments}}}}
	}
	return s
}

func (s *script) say(text string, parse func(piece string) *delta) {
	for piece := range pieces(text) {
		var d *delta
		if parse != nil {
			d = parse(piece)
		}
		s.tokens, s.deltas = append(s.tokens, tokenID(piece)), append(s.deltas, d)
	}
}

// said joins the deltas of the first n tokens.
func (s *script) said(begun string, n int) Reply {
	var content, reasoning strings.Builder
	var calls []Call
	var open callDelta
	for _, d := range s.deltas[:min(n, len(s.deltas))] {
		if d == nil {
			continue
		}
		content.WriteString(d.Content)
		reasoning.WriteString(d.Reasoning)
		for _, c := range d.Calls {
			if c.ID != "" {
				open = c
				continue
			}
			calls = append(calls, Call{ID: open.ID, Name: open.Function.Name, Arguments: c.Function.Arguments})
		}
	}
	return Reply{Content: begun + content.String(), Reasoning: reasoning.String(), Calls: calls}
}

func (r Reply) message() object {
	message := object{"role": "assistant", "content": r.Content}
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	var calls []object
	for _, c := range r.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": functionDelta{c.Name, c.Arguments}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}
