package syntax

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Normalize returns a file's text as UTF-8 with bare line feeds, however it was saved. It fails for a binary file.
func Normalize(data []byte) (text string, ok bool) {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data) // bad units become U+FFFD
	}
	if bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 { // git's own test
		return "", false
	}
	newline := "\r\n"
	if bytes.IndexByte(data, '\n') < 0 {
		newline = "\r"
	}
	return strings.ReplaceAll(string(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))), newline, "\n"), true
}

// lines numbers offsets that mostly rise.
type lines struct {
	text         string
	offset, line int
}

func (l *lines) at(offset int) int {
	if offset < l.offset {
		l.line -= strings.Count(l.text[offset:l.offset], "\n")
	} else {
		l.line += strings.Count(l.text[l.offset:offset], "\n")
	}
	l.offset = offset
	return l.line + 1
}

const longestSignature = 200

// oneLine collapses white space and shortens a signature.
func oneLine(text string) string {
	if strings.ContainsAny(text, "\n\t") || strings.Contains(text, "  ") {
		text = strings.Join(strings.Fields(text[:min(len(text), 8*longestSignature)]), " ")
		text = brackets.Replace(text)
	}
	if text = strings.TrimRight(text, " {:;="); len(text) > longestSignature {
		return strings.ToValidUTF8(text[:longestSignature], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

var brackets = strings.NewReplacer("( ", "(", ", )", ")", " )", ")")

// lineStart returns where the line around offset starts. It looks back no further than a line of code is long.
func lineStart(text string, offset int) int {
	from := max(0, offset-longestSignature)
	if i := strings.LastIndexByte(text[from:offset], '\n'); i >= 0 {
		return from + i + 1
	}
	return from
}

// withKeywords moves start back over words such as `export const`, which a grammar puts outside the definition.
func withKeywords(text string, start int) int {
	from := lineStart(text, start)
	if before := strings.TrimLeft(text[from:start], " \t"); strings.Trim(before, "abcdefghijklmnopqrstuvwxyz ") == "" {
		return start - len(before)
	}
	return start
}

// above returns the start of the lines just above start that begin with one of the prefixes, or start itself.
func above(text string, start int, prefixes ...string) int {
	for {
		from := lineStart(text, start)
		if from == 0 || strings.TrimSpace(text[from:start]) != "" {
			return start
		}
		line := strings.TrimLeft(text[lineStart(text, from-1):from], " \t")
		found := false
		for _, prefix := range prefixes {
			found = found || strings.HasPrefix(line, prefix)
		}
		if !found {
			return start
		}
		start = from - len(line)
	}
}

// withDecorators moves start back over decorators, attributes and template heads, each of one line or several.
func withDecorators(text string, start int) int {
	const mostLines = 100
	prefixes := []string{"@", "#[", "template"}
	for {
		start = above(text, start, prefixes...)
		from := lineStart(text, start)
		indent := text[from:start]
		if from < 2 || strings.TrimSpace(indent) != "" || !strings.ContainsAny(text[from-2:from-1], ")]>") {
			return start
		}
		// The lines that continue one are indented further, or close its brackets.
		line := ""
		for n := 0; n < mostLines && from > 0 && (n == 0 || line != "" && strings.ContainsAny(line[:1], " \t)]}>")); n++ {
			end := from - 1
			from = lineStart(text, end)
			line = strings.TrimPrefix(text[from:end], indent)
		}
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) ||
			!strings.HasPrefix(text[from:], indent) {
			return start
		}
		start = from + len(indent)
	}
}

// Comment returns the comment just above a definition, as it is written.
func Comment(text string, d *Def) string {
	return strings.TrimSpace(text[above(text, d.Start, "//", "/*", "* ", "*\n", "*/", "# "):d.Start])
}
