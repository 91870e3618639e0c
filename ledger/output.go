// Package ledger reads tool output with parsers, never with a model: the facts that it states, the file
// that it shows, and what changed between two readings of a file.
//
// It is pure, and its time is linear in the output's size.
package ledger

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/internal/lazy"
)

// output is a tool's result without what the harness wrapped it in.
type output struct {
	body   string
	exit   int
	exited bool
}

var (
	exitLine = lazy.MustCompile(`(?i)^\W{0,2}(?:(?:the )?(?:process|command) )?` +
		`(?:exit[_ ](?:code|status)|return ?code|exited with(?: exit)?(?: code| status)?)[ :=>]{1,3}(-?\d{1,10})(?:\W{0,2}|</\w+>)$`)
	// preamble opens the lines that Codex puts before "Output:".
	preamble = []string{"Exit code: ", "Chunk ID: ", "Wall time: "}
)

const longestPreamble = 300

func unwrap(text string) output {
	text = strings.TrimPrefix(text, "\uFEFF")
	if o, ok := unwrapJSON(text); ok {
		return o
	}
	o, head := output{body: text}, text[:min(len(text), longestPreamble)]
	after := func(mark string) string {
		if !strings.Contains(head, mark) {
			return text
		}
		_, rest, _ := strings.Cut(text, mark)
		return strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
	}
	switch {
	case strings.HasPrefix(text, "<returncode>"):
		o.body = strings.TrimSuffix(strings.TrimRight(after("<output>"), " \r\n"), "</output>")
	case hasAnyPrefix(text, preamble):
		o.body = after("\nOutput:")
	}
	first, _, _ := strings.Cut(head, "\n")
	if strings.HasPrefix(first, "Chunk ID: ") || strings.HasPrefix(first, "Wall time: ") {
		_, rest, _ := strings.Cut(head, "\nProcess ")
		first, _, _ = strings.Cut(rest, "\n")
	}
	trimmed := strings.TrimSpace(text)
	for _, line := range [...]string{first, trimmed[strings.LastIndexByte(trimmed, '\n')+1:]} {
		if len(line) > 60 || !strings.ContainsAny(line, "0123456789") {
			continue
		}
		if m := exitLine.FindStringSubmatch(strings.TrimSpace(line)); m != nil {
			o.exit, _ = strconv.Atoi(m[1])
			o.exited = true
			break
		}
	}
	return o
}

// unwrapJSON takes an object for a wrapper only if it also has a field that a harness adds, since a file
// may well be an object with an "output".
func unwrapJSON(text string) (o output, ok bool) {
	if !strings.HasPrefix(text, "{") {
		return o, false
	}
	var hasBody, counted bool
	var complaint string
	for key, value := range gjson.Parse(text).ForEach {
		switch key.Str {
		case "output", "stdout", "content":
			o.body, hasBody = value.Str, value.Type == gjson.String
		case "metadata":
			if value = value.Get("exit_code"); value.Type == gjson.Number {
				o.exit, o.exited = int(value.Int()), true
			}
		case "exit_code", "exitCode", "returncode":
			o.exit, o.exited = int(value.Int()), value.Type == gjson.Number
		case "total_lines":
			counted = true
		case "error", "stderr":
			complaint = value.Str
		}
	}
	if o.body == "" && complaint != "" {
		o.body = "Error: " + complaint
	}
	return o, hasBody && (o.exited || counted)
}

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// Body returns a tool's result without the harness's wrapping and line numbers.
func Body(text string) string { return withoutNumbers(unwrap(text).body) }

// Clip shortens text to about size bytes, and marks where it did.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
