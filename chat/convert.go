package chat

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// toolCall returns a call as Chat Completions has it. Each argument is JSON.
func toolCall(id, name, arguments string) string {
	return fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, id, name, arguments)
}

// toolMessage returns a result as Chat Completions has it. Each argument is JSON.
func toolMessage(id, content string) Raw {
	return fmt.Appendf(nil, `{"role":"tool","tool_call_id":%s,"content":%s}`, id, content)
}

// draft is a Chat Completions message being put together. Each field is JSON.
type draft struct {
	role, reasoning string
	parts, calls    []string
}

func (d *draft) raw() Raw {
	m := fmt.Appendf(nil, `{"role":%s,"content":[%s]`, d.role, strings.Join(d.parts, ","))
	if d.reasoning != "" {
		m = append(append(m, `,"reasoning_content":`...), d.reasoning...)
	}
	if d.calls != nil {
		m = fmt.Appendf(m, `,"tool_calls":[%s]`, strings.Join(d.calls, ","))
	}
	return append(m, '}')
}

// quoted returns an object's string member as JSON, or an empty one.
func quoted(object gjson.Result, name string) string {
	if value := member(object, name); value.Type == gjson.String {
		return value.Raw
	}
	return `""`
}
