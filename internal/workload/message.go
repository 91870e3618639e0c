package workload

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
)

type message struct {
	Role    string     `json:"role"`
	Content string     `json:"content"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type object = map[string]any

func say(role, content string) json.RawMessage { return encode(message{Role: role, Content: content}) }

// encode is for this package's own values, which always have a JSON form.
func encode(v any) json.RawMessage {
	data, err := jsonv2.Marshal(v, jsonv2.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}
