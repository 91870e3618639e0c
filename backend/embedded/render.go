package embedded

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded/chatml"
)

// conversation is a chat request, rendered.
type conversation struct {
	raw    []gjson.Result
	prompt string
	begun  string // the content of a final assistant message, which the reply continues
}

func (s *Server) parseChat(body gjson.Result) (conversation, error) {
	list := body.Get("messages")
	if !list.IsArray() {
		return conversation{}, invalid("'messages' is required")
	}
	chat := conversation{raw: list.Array()}
	messages := make([]chatml.Message, len(chat.raw))
	for i, raw := range chat.raw {
		var err error
		if messages[i], err = s.parseMessage(raw); err != nil {
			return conversation{}, err
		}
	}

	endsWithAssistant := func() bool { return len(messages) > 0 && messages[len(messages)-1].Role == "assistant" }
	generate := body.Get("add_generation_prompt").Type != gjson.False
	var opening string
	if endsWithAssistant() {
		last := messages[len(messages)-1]
		messages, generate = messages[:len(messages)-1], true
		if endsWithAssistant() {
			return conversation{}, invalid("Cannot have 2 or more assistant messages at the end of the list.")
		}
		chat.begun, opening = last.Content, last.Content
		if s.config.Reasoning {
			opening = chatml.ThinkStart + last.Reasoning + chatml.ThinkEnd + last.Content
		}
	}
	chat.prompt = chatml.Render(messages, parseTools(body.Get("tools")), s.config.Reasoning, generate) + opening
	return chat, nil
}

func (c conversation) rawMessages() []json.RawMessage {
	messages := make([]json.RawMessage, len(c.raw))
	for i, m := range c.raw {
		messages[i] = json.RawMessage(m.Raw)
	}
	return messages
}

func (s *Server) parseMessage(raw gjson.Result) (chatml.Message, error) {
	fields := raw.Map()
	m := chatml.Message{Role: fields["role"].Str, Reasoning: fields["reasoning_content"].Str}
	content := fields["content"]
	switch {
	case m.Role != "assistant" && !content.Exists():
		return m, invalid("a message that is not the assistant's needs 'content'")
	case !content.Exists() && !fields["tool_calls"].Exists():
		return m, invalid("an assistant's message needs 'content' or 'tool_calls'")
	case m.Role == "":
		return m, errors.New("a message has no 'role'")
	case m.Role == "developer":
		m.Role = "system"
	}
	for _, raw := range fields["tool_calls"].Array() {
		arguments := raw.Get("function.arguments").String()
		if !isJSON([]byte(arguments)) {
			return m, errors.New("a tool call's arguments are not JSON")
		}
		m.Calls = append(m.Calls, Call{Name: raw.Get("function.name").Str, Arguments: arguments})
	}
	var err error
	m.Content, err = s.parseContent(content)
	return m, err
}

func (s *Server) parseContent(content gjson.Result) (string, error) {
	if content.Type == gjson.String || content.Type == gjson.Null {
		return content.Str, nil
	}
	if !content.IsArray() {
		return "", invalid("'content' must be a string or an array")
	}
	var texts []string
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; kind {
		case "text":
			texts = append(texts, part.Get("text").Str)
		case "image_url", "input_audio":
			if s.config.MediaTokens == 0 {
				return "", fmt.Errorf("%s is not supported without an mmproj", kind)
			}
			texts = append(texts, strings.Repeat(" media", s.config.MediaTokens))
		default:
			return "", invalid("unsupported content[].type")
		}
	}
	return strings.Join(texts, "\n"), nil
}

// parseTools rebuilds each tool's outer keys, as the server does; only the
// parameters reach the prompt in the client's order.
func parseTools(list gjson.Result) []string {
	var tools []string
	for _, tool := range list.Array() {
		f := tool.Get("function").Map()
		tools = append(tools, fmt.Sprintf(`{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`,
			cmp.Or(f["name"].Raw, `""`), cmp.Or(f["description"].Raw, `""`), cmp.Or(f["parameters"].Raw, "{}")))
	}
	return tools
}
