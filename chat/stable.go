package chat

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ToolsMeaning returns what the tools say, whatever their order and that of their keys and required names.
func (r *Request) ToolsMeaning() []byte {
	var tools []map[string]any
	if json.Unmarshal(r.Tools, &tools) != nil {
		return r.Tools
	}
	spelled := make([]Raw, len(tools))
	for i, tool := range tools {
		delete(tool, "cache_control")
		sortRequired(tool)
		spelled[i], _ = json.Marshal(tool, json.Deterministic(true))
	}
	slices.SortFunc(spelled, func(a, b Raw) int { return bytes.Compare(a, b) })
	return appendList([]byte(r.Dialect.Name), spelled)
}

func sortRequired(value any) {
	switch value := value.(type) {
	case map[string]any:
		if names, ok := value["required"].([]any); ok {
			slices.SortStableFunc(names, func(a, b any) int {
				x, _ := a.(string)
				y, _ := b.(string)
				return cmp.Compare(x, y)
			})
		}
		for _, inner := range value {
			sortRequired(inner)
		}
	case []any:
		for _, inner := range value {
			sortRequired(inner)
		}
	}
}

// billing matches the line where it opens a JSON string. All of it but the name changes with the client's version or the chat.
var billing = regexp.MustCompile(`^"` + billingLine + `( ?\w+=[\w.-]*;)+`)

// WithoutBilling returns JSON with the values taken out of its billing line, if it has one.
func WithoutBilling(text []byte) []byte {
	if at := bytes.Index(text, []byte(`"`+billingLine)); at == 0 || at > 0 && text[at-1] != '\\' {
		if line := billing.Find(text[at:]); line != nil {
			return slices.Concat(text[:at], []byte(`"`+billingLine+" cch=fffff;"), text[at+len(line):])
		}
	}
	return text
}

// Stable returns the body with tools, another spelling of its own, in their place, with a constant
// billing line, and with each call's arguments in the order of their schema, as a model writes them.
func (r *Request) Stable(tools []byte) []byte {
	schemas := map[string]gjson.Result{}
	for _, tool := range gjson.ParseBytes(r.Dialect.tools(tools)).Array() {
		schemas[tool.Get("function.name").Str] = tool.Get("function.parameters")
	}
	items := r.Items(func(yield func(int, Raw) bool) {
		for i, m := range r.Messages {
			if m.Role == Assistant {
				m.Raw = m.Raw.withOrderedArguments(schemas)
			}
			if !yield(i, m.Raw) {
				return
			}
		}
	})
	system := slices.Clone(r.System)
	if r.prompt == nil && len(system) > 0 {
		system[0] = WithoutBilling(system[0])
	}
	body := r.Body(slices.Concat(system, items))
	var edits []edit
	start := bytes.IndexByte(body, '{')
	for key, value := range (gjson.Result{Type: gjson.JSON, Raw: string(body[start:]), Index: start}).ForEach {
		switch {
		case key.Str == "tools" && tools != nil:
			edits = append(edits, replacing(value, string(tools)))
		case key.Str == "system" || key.Str == "instructions":
			edits = append(edits, replacing(value, string(WithoutBilling([]byte(value.Raw)))))
		}
	}
	return Raw(body).edited(edits...)
}

func (m Raw) withOrderedArguments(schemas map[string]gjson.Result) Raw {
	var edits []edit
	order := func(call gjson.Result, name string) {
		arguments := member(call, name)
		text := jsontext.Value(arguments.String())
		if text.Format(jsontext.ReorderRawObjects(true)) != nil {
			return
		}
		ordered := bySchema(gjson.ParseBytes(text), schemas[member(call, "name").Str], 8)
		if arguments.Type == gjson.String {
			ordered = quote(ordered)
		}
		edits = append(edits, replacing(arguments, ordered))
	}
	for _, object := range m.objects().ForEach {
		if member(object, "type").Str == "function_call" {
			order(object, "arguments")
		}
		for key, list := range object.ForEach {
			for _, entry := range list.ForEach {
				if key.Str == "tool_calls" {
					order(member(entry, "function"), "arguments")
				} else if key.Str == "content" && member(entry, "type").Str == "tool_use" {
					order(entry, "input")
				}
			}
		}
	}
	return m.edited(edits...)
}

// bySchema puts the keys that the schema names first, down to that depth. The rest keep their order.
func bySchema(value, schema gjson.Result, depth int) string {
	if value.Type != gjson.JSON || !schema.IsObject() || depth == 0 {
		return value.Raw
	}
	var parts []string
	if value.IsArray() {
		items := member(schema, "items")
		for _, element := range value.ForEach {
			parts = append(parts, bySchema(element, items, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	left := value.Map()
	for name, inner := range member(schema, "properties").ForEach {
		if element, ok := left[name.Str]; ok {
			parts = append(parts, name.Raw+":"+bySchema(element, inner, depth-1))
			delete(left, name.Str)
		}
	}
	for name, element := range value.ForEach {
		if _, ok := left[name.Str]; ok {
			parts = append(parts, name.Raw+":"+element.Raw)
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}
