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

// objects returns the message as an array, whose values know their place in m.
func (m Raw) objects() gjson.Result {
	return gjson.Result{Type: gjson.JSON, Raw: "[" + string(m) + "]", Index: -1}
}

// Content decodes the message, in any dialect: what has no role says by its type what it is.
// Text parts are joined by newlines, as llama-server joins them.
func (m Raw) Content() Content {
	var d decoder
	for _, object := range m.objects().ForEach {
		d.object(object)
	}
	return d.result()
}

type decoder struct {
	Content
	texts, thoughts, extra []string
	depth                  int // of lists of parts
}

func (d *decoder) result() Content {
	d.Role, d.Text = cmp.Or(d.Role, User), strings.Join(d.texts, "\n")
	d.Reasoning += strings.Join(d.thoughts, "")
	if d.extra != nil {
		d.Extra = "{" + strings.Join(d.extra, ",") + "}"
	}
	return d.Content
}

func (d *decoder) object(object gjson.Result) {
	var role, content, calls gjson.Result
	var extra []string
	for key, value := range object.ForEach {
		switch {
		case key.Str == "role":
			role = value
		case key.Str == "content":
			content = value
		case key.Str == "tool_calls":
			calls = value
		case key.Str == "tool_call_id":
			d.CallID = value.String()
		case isReasoning(key.Str) && value.Type == gjson.String:
			d.Reasoning = cmp.Or(value.Str, d.Reasoning)
		case value.Type != gjson.Null && (key.Str != "type" || value.Str != "message"):
			extra = append(extra, key.Raw+":"+value.Raw)
		}
	}
	if role.Str == "" {
		d.part(object)
		return
	}
	d.Role, d.extra = roleOf(role.Str), append(d.extra, extra...)
	d.content(content)
	for _, call := range calls.Array() {
		d.Calls = append(d.Calls, readCall(call))
	}
}

// isReasoning knows both names of the member. Some servers send the same text under each.
func isReasoning(key string) bool { return key == "reasoning_content" || key == "reasoning" }

func (d *decoder) content(content gjson.Result) {
	if !content.IsArray() {
		d.texts = append(d.texts, content.String())
		return
	}
	d.depth++
	for _, part := range content.ForEach {
		d.part(part)
	}
	d.depth--
}

func (d *decoder) part(part gjson.Result) {
	kind := member(part, "type").Str
	// Parts nest no deeper than in a result in an item, and each level reads the text again.
	if d.depth <= 2 && (d.block(kind, part) || d.item(kind, part)) {
		return
	}
	if text := member(part, "text"); text.Type == gjson.String {
		d.texts = append(d.texts, text.Str)
		return
	}
	// Without its mark, a picture is the same text in every turn, and is stored once.
	bare, _ := sjson.Delete(part.Raw, "cache_control")
	d.Media = append(d.Media, cmp.Or(bare, part.Raw))
}

// Canonical returns what identifies the content however a client resends it:
// no reasoning, unknown members, outer white space, or spelling of the arguments' JSON.
func (c Content) Canonical() [][]byte {
	parts := [][]byte{[]byte(c.Role), []byte(c.CallID), []byte(strings.TrimSpace(c.Text))}
	for _, call := range c.Calls {
		parts = append(parts, []byte(call.ID), []byte(call.Name), canonicalJSON(cmp.Or(call.Arguments, "{}")))
	}
	for _, part := range c.Media {
		parts = append(parts, canonicalMedia(part))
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
