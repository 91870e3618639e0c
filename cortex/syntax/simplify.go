package syntax

import (
	"regexp"
	"strings"
	"sync"
)

// simplified returns the text for the parser. It has spaces in place of what would only slow or mislead it.
func (l *Language) simplified(text string) string {
	if l.Modules == CLinkage {
		text = withoutClassMacros(text)
	}
	return withoutTables(text)
}

// withoutClassMacros blanks the macro in `class EXPORT Name {`, which would make a function of the class.
func withoutClassMacros(text string) string {
	var blanked []byte
	for _, keyword := range []string{"class ", "struct "} {
		for at := 0; ; {
			i := strings.Index(text[at:], keyword)
			if i < 0 {
				break
			}
			at += i + len(keyword)
			m := classMacro().FindStringSubmatch(text[at:min(len(text), at+longestSignature)])
			if m == nil || m[2] == "final" {
				continue
			} else if blanked == nil {
				blanked = []byte(text)
			}
			copy(blanked[at:], strings.Repeat(" ", len(m[1])))
		}
	}
	if blanked == nil {
		return text
	}
	return string(blanked)
}

var classMacro = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Z][A-Z0-9_]+(?:\([^()\n]*\))?) +(\w+)(?: final)?\s*(?:\{|:[^:])`)
})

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
