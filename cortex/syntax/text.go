package syntax

import (
	"bytes"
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
	return strings.ReplaceAll(string(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))), "\r\n", "\n"), true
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

// Comment returns the comment just above a definition, as it is written.
func Comment(text string, d *Def) string {
	return strings.TrimSpace(text[above(text, d.Start, "//", "/*", "* ", "*\n", "*/", "# "):d.Start])
}

// withoutTables blanks the rows of literals in the middle of a list. They name nothing, and are
// the densest text that the parser meets.
func withoutTables(text string) string {
	var blanked []byte
	at, inList := 0, false
	for line := range strings.Lines(text) {
		if inList && isRow(line) {
			if blanked == nil {
				blanked = []byte(text)
			}
			for i := range len(line) - 1 {
				blanked[at+i] = ' '
			}
		} else if code, _, _ := strings.Cut(line, "//"); strings.TrimSpace(code) != "" {
			inList = strings.HasSuffix(strings.TrimSpace(code), ",")
		}
		at += len(line)
	}
	if blanked == nil {
		return text
	}
	return string(blanked)
}

// isRow reports whether a line is only numbers and plain strings, in balanced braces, and ends with a comma.
func isRow(line string) bool {
	if strings.ContainsAny(line, "`*") {
		return false // it could end a comment or a longer string that the line is in
	}
	line, _, _ = strings.Cut(line, " //")
	depth, inNumber, inString := 0, false, false
	for i := range len(line) {
		switch b := line[i]; {
		case b == '\\' || b == '$' || b == '\'' || b == '"' && i > 0 && line[i-1] == '"':
			return false
		case b == '"':
			inString = !inString
		case inString:
		case '0' <= b && b <= '9':
			inNumber = true
		case inNumber && (isWordByte(b) || b == '.'):
		case b == '{' || b == '[':
			depth, inNumber = depth+1, false
		case (b == '}' || b == ']') && depth > 0:
			depth, inNumber = depth-1, false
		case b == ',' || b == ' ' || b == '\t' || b == '\n' || b == ':' || b == '-':
			inNumber = false
		default:
			return false
		}
	}
	return depth == 0 && !inString && strings.HasSuffix(strings.TrimSpace(line), ",")
}
