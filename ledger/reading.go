package ledger

import (
	"strings"

	"sakur4/internal/lazy"
)

// Reading is what a [Read] showed.
type Reading struct {
	Read
	// Body is the tool's output without its wrapping. It is empty if the file was Missing.
	Body    string
	Missing bool
}

var (
	missing = lazy.MustCompile(`(?i)no such file|file (?:does not exist|not found)|ENOENT|\bpath \S+ does not exist`)
	// refusal opens a harness's answer that is not the file.
	refusal = lazy.MustCompile(`(?i)^\W{0,2}(?:tool_use_error>|error>|(?-i:Error|ERROR): |error"?:.*$|error (?:reading|executing|calling)|(?-i:E[A-Z]{4,}): |(?:cat|sed|nl|head): |` +
		`file (?:unchanged|not found|does not exist|content \(|has not changed)|no such file|permission denied|system-reminder>|the user (?:doesn't|rejected|denied)|` +
		`request interrupted|tool execution aborted)`)
	// stub is what a client leaves in place of an old result.
	stub = lazy.MustCompile(`(?i)^[\[(<].*\b(?:cleared|compacted|elided|omitted|pruned|truncated)\b.*[\])>]$|^(?:old )?(?:tool )?(?:output|result)\b.*\b(?:cleared|compacted|elided|omitted|pruned)\b`)
)

const longestRefusal = 600

// Showed returns what a read's output says of the file. A failure or a stub says nothing.
func (r Read) Showed(text string) (reading Reading, ok bool) {
	o := unwrap(text)
	short := ""
	if len(o.body) <= longestRefusal {
		short = strings.TrimSpace(o.body)
	}
	if o.exit != 0 || refusal.MatchString(short) {
		gone := missing.MatchString(short)
		return Reading{Read: r, Missing: gone}, gone
	}
	return Reading{Read: r, Body: o.body}, !stub.MatchString(short)
}

// A line is a line of a file, or a clause of a very long one.
type line struct {
	text       string // without its number and trailing space
	number     int
	start, end int // in the body, with those
}

const longLine = 400

// notice is a harness's remark after the lines.
var notice = lazy.MustCompile(`(?i)^[. …]*[\[(].*(?:more lines|showing lines|use offset|end of file|truncated).*[\])]$`)

func (r Reading) lines() (lines []line) {
	whole := numberedLines(r.Body)
	if whole == nil {
		at := 0
		for text := range strings.Lines(r.Body) {
			whole = append(whole, line{strings.TrimRight(text, " \t\r\n"), r.From + len(whole), at, at + len(text)})
			at += len(text)
		}
	}
	for n := len(whole); n > 0 && (whole[n-1].text == "" || len(whole[n-1].text) < longLine && notice.MatchString(whole[n-1].text)); n-- {
		whole = whole[:n-1]
	}
	for _, l := range whole {
		if len(l.text) <= longLine {
			lines = append(lines, l)
			continue
		}
		at := l.start + strings.Index(r.Body[l.start:l.end], l.text)
		for rest := l.text; rest != ""; {
			size := strings.IndexAny(rest, ",;") + 1
			if size == 0 {
				size = len(rest)
			}
			lines, rest, at = append(lines, line{rest[:size], l.number, at, at + size}), rest[size:], at+size
		}
	}
	return lines
}

// numberedLines returns the lines of a listing that numbers them, or nil if body is none.
func numberedLines(body string) (lines []line) {
	const mostBefore, mostAfter = 5, 12 // a harness's tags and remarks
	at, others := 0, 0
	for text := range strings.Lines(body) {
		number, rest, numbered := cutNumber(strings.TrimRight(text, "\r\n"))
		switch {
		case numbered && (lines == nil || others == 0 && number == lines[len(lines)-1].number+1):
			lines, others = append(lines, line{strings.TrimRight(rest, " \t"), number, at, at + len(text)}), 0
		case numbered, lines == nil && (others == mostBefore || !isRemark(text)), others == 0 && !isRemark(text), others == mostAfter:
			return nil
		default:
			others++
		}
		at += len(text)
	}
	return lines
}

func isRemark(text string) bool {
	return strings.IndexByte("<[(\r\n", text[0]) >= 0 || strings.Contains(text, "`cat -n`")
}

func cutNumber(text string) (number int, rest string, ok bool) {
	text = strings.TrimLeft(text, " ")
	digits := 0
	for ; digits < min(len(text), 9) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
		number = 10*number + int(text[digits]-'0')
	}
	if rest = text[digits:]; digits > 0 {
		for _, mark := range [...]string{"\t", "→", " | ", " |", "| ", "|", ": "} {
			if after, found := strings.CutPrefix(rest, mark); found {
				return number, after, true
			}
		}
	}
	return number, "", digits > 0 && (rest == "" || rest == ":") // an empty line, trimmed
}

func withoutNumbers(body string) string {
	lines := numberedLines(body)
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text)
		text.WriteByte('\n')
	}
	if strings.TrimSpace(text.String()) == "" { // the numbers are all that it says
		return body
	}
	return text.String()
}
