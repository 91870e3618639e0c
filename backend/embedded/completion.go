package embedded

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fixedReply is what the model says when the configuration gives it nothing else.
const fixedReply = "This reply is simulated."

func (s *Server) completion(c *call) (any, error) {
	prompt, err := parsePrompt(c.body.Get("prompt"))
	if err != nil {
		return nil, err
	}
	var content strings.Builder
	words := slices.Collect(pieces(fixedReply))
	t := newTask(c.body, prompt)
	t.script = func() []int32 { return tokenize(fixedReply) }
	t.emit = func(i int) { content.WriteString(words[i]) }
	if err := s.run(c.Context(), t); err != nil {
		return nil, err
	}
	stopType := "limit"
	if t.finished {
		stopType = "eos"
	}
	reply := object{
		"content": content.String(), "id_slot": t.slot.id, "model": s.config.Model,
		"stop": true, "stop_type": stopType, "truncated": len(prompt)+t.generated >= s.config.Window,
		"tokens_evaluated": len(prompt), "tokens_predicted": t.generated,
		"tokens_cached": len(prompt) + max(0, t.generated-1), "timings": t.timings(),
	}
	if c.body.Get("stream").Bool() {
		c.events.send(reply)
		return nil, nil
	}
	return reply, nil
}

// parsePrompt reads a string, or an array of ids and strings.
func parsePrompt(prompt gjson.Result) ([]int32, error) {
	if prompt.Type == gjson.String {
		return tokenize(prompt.Str), nil
	}
	var tokens []int32
	valid := prompt.IsArray()
	prompt.ForEach(func(_, item gjson.Result) bool {
		switch item.Type {
		case gjson.Number:
			tokens = append(tokens, int32(item.Int()))
		case gjson.String:
			tokens = append(tokens, tokenize(item.Str)...)
		default:
			valid = false
		}
		return valid
	})
	if !valid || len(tokens) == 0 {
		return nil, invalid(`"prompt" must be a string or an array of tokens`)
	}
	return tokens, nil
}
