// Package chatml is the chat template of the simulated server and of the tiny
// test models, in two forms that give the same text: Jinja for a real
// llama-server and Go for the simulation.
package chatml

import (
	_ "embed"
	"encoding/json/jsontext"
	"strings"
)

// The markers of the template. Each is one token.
const (
	Start      = "<|im_start|>"
	End        = "<|im_end|>"
	ThinkStart = "<think>"
	ThinkEnd   = "</think>"
	CallStart  = "<tool_call>"
	CallEnd    = "</tool_call>"
)

//go:embed template.jinja
var template string

const thought = `{%- if message.reasoning_content and loop.index0 > last.user -%}
      {{- '<think>' + message.reasoning_content + '</think>' -}}
    {%- endif -%}`

// Jinja returns the template's source. The reasoning variant shows the
// reasoning that follows the last user message and drops the rest, as Qwen3 does.
func Jinja(reasoning bool) string {
	if reasoning {
		return strings.Replace(template, "{#- thought -#}", thought, 1)
	}
	return template
}

// Message is one message of a chat.
type Message struct {
	Role, Content, Reasoning string
	Calls                    []Call
}

// Call is a tool call, whose arguments are JSON text.
type Call struct{ ID, Name, Arguments string }

// Body returns the text between a message's role line and its end marker,
// which for an assistant is what the model generates.
func (m Message) Body() string {
	if m.Reasoning == "" && len(m.Calls) == 0 {
		return m.Content
	}
	var b strings.Builder
	if m.Reasoning != "" {
		b.WriteString(ThinkStart + m.Reasoning + ThinkEnd)
	}
	b.WriteString(m.Content)
	for _, call := range m.Calls {
		b.WriteString(CallStart + "\n" + `{"name": "` + call.Name + `", "arguments": ` + toJSON(call.Arguments) + "}\n" + CallEnd)
	}
	return b.String()
}

// Render returns what Jinja(reasoning) renders. Each tool is JSON text, and
// generate appends the opening of the assistant's turn.
func Render(messages []Message, tools []string, reasoning, generate bool) string {
	var b strings.Builder
	hasSystem := len(messages) > 0 && messages[0].Role == "system"
	if hasSystem || len(tools) > 0 {
		b.WriteString(Start + "system\n")
		if hasSystem {
			b.WriteString(messages[0].Content)
			messages = messages[1:]
		}
		if len(tools) > 0 {
			b.WriteString("\n\nThese tools can be called:\n")
		}
		for _, tool := range tools {
			b.WriteString(toJSON(tool) + "\n")
		}
		b.WriteString(End + "\n")
	}
	lastUser := -1
	for i, m := range messages {
		if m.Role == "user" {
			lastUser = i
		}
	}
	for i, m := range messages {
		if !reasoning || i <= lastUser {
			m.Reasoning = ""
		}
		b.WriteString(Start + m.Role + "\n")
		b.WriteString(m.Body())
		b.WriteString(End + "\n")
	}
	if generate {
		b.WriteString(Start + "assistant\n")
	}
	return b.String()
}

// toJSON spaces JSON text the way Jinja's tojson does, and leaves other text alone.
func toJSON(text string) string {
	v := jsontext.Value(text)
	if v.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), jsontext.AllowDuplicateNames(true)) != nil {
		return text
	}
	return string(v)
}
