package main

import (
	"encoding/json"
	"encoding/json/jsontext"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/internal/workload"
)

var (
	longWord = regexp.MustCompile(`[A-Za-z_]\w{5,}`)
	compound = regexp.MustCompile(`_|[a-z][A-Z]`)
)

// text is what a model reads of the messages: their content and their tool calls.
func text(messages ...json.RawMessage) string {
	var b strings.Builder
	for i, m := range messages {
		if i > 0 {
			b.WriteByte('\n')
		}
		content := gjson.GetBytes(m, "content")
		b.WriteString(content.Str)
		if content.IsArray() {
			for _, part := range content.Array() {
				b.WriteString(part.Get("text").Str)
			}
		}
		for _, call := range calls(m) {
			b.WriteString("\n" + call.Get("function.name").Str)
			for _, value := range arguments(call).ForEach {
				b.WriteString(" " + value.String())
			}
		}
	}
	return b.String()
}

func calls(m json.RawMessage) []gjson.Result { return gjson.GetBytes(m, "tool_calls").Array() }

func arguments(call gjson.Result) gjson.Result {
	// A dialect that sends arguments as an object spells them anew.
	value := jsontext.Value(call.Get("function.arguments").String())
	_ = value.Format() // what is not JSON stays as it is
	return gjson.ParseBytes(value)
}

// names returns the identifiers in s: the long words in snake or camel case.
func names(s string) map[string]bool {
	found := map[string]bool{}
	for _, word := range longWord.FindAllString(s, -1) {
		if compound.MatchString(word) {
			found[word] = true
		}
	}
	return found
}

// replaced returns the old text of each edit in a reply, under the names that common agents give it.
func replaced(reply json.RawMessage) (texts []string) {
	for _, call := range calls(reply) {
		for _, key := range []string{"old_string", "old_str", "old_text", "oldString", "oldText"} {
			if old := arguments(call).Get(key).Str; strings.TrimSpace(old) != "" {
				texts = append(texts, old)
			}
		}
	}
	return texts
}

// shows compares line by line, because a tool that reads a file may number its lines.
func shows(prompt, code string) bool {
	for line := range strings.Lines(code) {
		if !strings.Contains(prompt, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}

// paired reports whether every tool call is followed at once by its results, and every result has a call.
func paired(messages []json.RawMessage) bool {
	open := map[string]bool{}
	for _, m := range messages {
		if workload.Role(m) == "tool" {
			id := gjson.GetBytes(m, "tool_call_id").Str
			if !open[id] {
				return false
			}
			delete(open, id)
			continue
		}
		if len(open) > 0 {
			return false
		}
		for _, call := range calls(m) {
			open[call.Get("id").Str] = true
		}
	}
	return len(open) == 0
}
