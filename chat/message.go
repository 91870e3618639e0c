package chat

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Content is what a message says, free of the wire format.
type Content struct {
	Role      Role
	Text      string
	Reasoning string
	Calls     []Call
	// CallID is the call that a tool result answers.
	CallID string
	// Media holds the parts that are not text, as JSON.
	Media []string
	// Extra is an object of the members that none of the above holds, or empty.
	Extra string
}

// Call is one use of a tool.
type Call struct {
	ID, Name, Arguments string
}

func roleOf(name string) Role {
	switch name {
	case "developer":
		return System
	case "function":
		return Tool
	default:
		return Role(name)
	}
}

// member returns the last member of that name, which is the one that llama-server reads.
func member(object gjson.Result, name string) (found gjson.Result) {
	for key, value := range object.ForEach {
		if key.Str == name {
			found = value
		}
	}
	return found
}

// Content decodes the message. Text parts are joined by newlines, as llama-server joins them.
func (m Raw) Content() Content {
	var c Content
	var content, calls gjson.Result
	var extra []string
	for key, value := range gjson.ParseBytes(m).ForEach {
		switch {
		case key.Str == "role":
			c.Role = roleOf(value.Str)
		case key.Str == "content":
			content = value
		case key.Str == "tool_calls":
			calls = value
		case key.Str == "tool_call_id":
			c.CallID = value.String()
		case isReasoning(key.Str) && value.Type == gjson.String:
			c.Reasoning = cmp.Or(value.Str, c.Reasoning)
		case value.Type != gjson.Null:
			extra = append(extra, key.Raw+":"+value.Raw)
		}
	}
	if content.IsArray() {
		c.readParts(content)
	} else {
		c.Text = content.String()
	}
	for _, call := range calls.Array() {
		c.Calls = append(c.Calls, readCall(call))
	}
	if extra != nil {
		c.Extra = "{" + strings.Join(extra, ",") + "}"
	}
	return c
}

// isReasoning knows both names of the member. Some servers send the same text under each.
func isReasoning(key string) bool { return key == "reasoning_content" || key == "reasoning" }

func (c *Content) readParts(parts gjson.Result) {
	var texts []string
	for _, part := range parts.Array() {
		if text := member(part, "text"); text.Type == gjson.String {
			texts = append(texts, text.Str)
		} else {
			c.Media = append(c.Media, part.Raw)
		}
	}
	c.Text = strings.Join(texts, "\n")
}

func readCall(call gjson.Result) Call {
	function := member(call, "function")
	return Call{ID: member(call, "id").String(), Name: member(function, "name").Str, Arguments: member(function, "arguments").String()}
}

// Canonical returns what identifies the content however a client resends it:
// no reasoning, unknown members, outer white space, or spelling of the arguments' JSON.
func (c Content) Canonical() [][]byte {
	parts := [][]byte{[]byte(c.Role), []byte(c.CallID), []byte(strings.TrimSpace(c.Text))}
	for _, call := range c.Calls {
		parts = append(parts, []byte(call.ID), []byte(call.Name), canonicalJSON(cmp.Or(call.Arguments, "{}")))
	}
	for _, part := range c.Media {
		bare, _ := sjson.Delete(part, "cache_control")
		parts = append(parts, canonicalJSON(bare))
	}
	return parts
}

func canonicalJSON(text string) []byte {
	value := jsontext.Value(text)
	if value.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true)) != nil {
		return []byte(text)
	}
	return value
}
