package ledger

import (
	"cmp"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/internal/lazy"
)

// Fact is one thing that a tool's output states.
type Fact struct {
	Format     string // "exit", "json", "csv", "headers" or "diff"
	Key, Value string
}

func (f Fact) String() string { return f.Key + " = " + f.Value }

// Facts are those of one output, in its order.
type Facts []Fact

// Summary counts the facts by format, as in "1 exit, 3 json".
func (facts Facts) Summary() string {
	var counts []string
	for len(facts) > 0 {
		n := slices.IndexFunc(facts, func(f Fact) bool { return f.Format != facts[0].Format })
		if n < 0 {
			n = len(facts)
		}
		counts, facts = append(counts, fmt.Sprint(n, " ", facts[0].Format)), facts[n:]
	}
	return cmp.Or(strings.Join(counts, ", "), "none")
}

const (
	// MostFacts bounds the facts of one output. The rest of it is still searched as text.
	MostFacts    = 256
	longestValue = 240
	deepestJSON  = 8
)

// A sheet collects the facts of one format.
type sheet struct {
	format string
	facts  Facts
}

// add reports whether there is room for more.
func (s *sheet) add(key, value string) bool {
	if len(s.facts) < MostFacts {
		s.facts = append(s.facts, Fact{s.format, Clip(key, longestValue), Clip(value, longestValue)})
	}
	return len(s.facts) < MostFacts
}

var formats = []struct {
	name  string
	parse func(*sheet, string) bool
}{{"json", (*sheet).json}, {"diff", (*sheet).diff}, {"headers", (*sheet).headers}, {"csv", (*sheet).table}}

// Parse returns the exit code in a tool's output, and the facts of the first format that the rest is in.
func Parse(text string) Facts {
	o := unwrap(text)
	s := sheet{format: "exit"}
	if o.exited {
		s.add("exit code", strconv.Itoa(o.exit))
	}
	before, body := len(s.facts), strings.TrimSpace(withoutNumbers(o.body))
	for _, format := range formats {
		if s.format = format.name; format.parse(&s, body) {
			break
		}
		s.facts = s.facts[:before]
	}
	return s.facts
}

// isJSON refuses nesting beyond 10,000 levels. gjson.Valid would follow it until the stack overflows.
func isJSON(text string) bool {
	return text != "" && (text[0] == '{' || text[0] == '[') &&
		jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// json takes one document, or one to a line.
func (s *sheet) json(text string) bool {
	if isJSON(text) {
		s.flatten("", gjson.Parse(text), 0)
		return true
	}
	n := 0
	for line := range strings.Lines(text) {
		if !isJSON(line) {
			return false
		}
		if !s.flatten(fmt.Sprintf("[%d]", n), gjson.Parse(line), 1) {
			break
		}
		n++
	}
	return true
}

func (s *sheet) flatten(path string, value gjson.Result, depth int) (more bool) {
	if value.Type != gjson.JSON || depth == deepestJSON {
		return s.add(path, value.Raw)
	}
	empty, array := true, value.IsArray()
	for key, child := range value.ForEach {
		step := "." + Clip(key.Str, longestValue)
		if empty = false; array {
			step = "[" + strconv.Itoa(int(key.Num)) + "]"
		} else if path == "" {
			step = step[1:]
		}
		if !s.flatten(path+step, child, depth+1) {
			return false
		}
	}
	return !empty || path == "" || s.add(path, value.Raw)
}

var (
	statusLine = lazy.MustCompile(`^HTTP/[\d.]+ (\d{3}.*)`)
	headerLine = lazy.MustCompile(`^([A-Za-z][\w-]{0,63}):(?:[ \t]+(.*))?$`)
)

// headers takes an HTTP response with its JSON body, or a block of "Name: value" lines that opens the text.
func (s *sheet) headers(text string) bool {
	const fewest = 2
	found, response := 0, strings.HasPrefix(text, "HTTP/")
	for len(text) > 0 {
		line, rest, _ := strings.Cut(text, "\n")
		if line = strings.TrimRight(line, " \t\r"); line == "" || line == "--" || line == "---" {
			// A redirect is followed by another response.
			if text = strings.TrimSpace(rest); response && strings.HasPrefix(text, "HTTP/") {
				continue
			}
			break
		}
		line = line[:min(len(line), 2*longestValue)]
		m := headerLine.FindStringSubmatch(line)
		if status := statusLine.FindStringSubmatch(line); status != nil && response {
			m, found = []string{line, "status", status[1]}, fewest
		}
		if m == nil {
			return false
		}
		if text, found = rest, found+1; m[2] != "" && !s.add(m[1], m[2]) {
			return true
		}
	}
	if response && isJSON(text) {
		s.format = "json"
		s.json(text)
	}
	return found >= fewest
}

// table takes comma- or tab-separated rows under a row of names.
func (s *sheet) table(text string) bool {
	first, _, several := strings.Cut(text, "\n")
	if !several || !strings.ContainsAny(first, ",\t") {
		return false
	}
	reader := csv.NewReader(strings.NewReader(text))
	if strings.Contains(first, "\t") {
		reader.Comma, reader.LazyQuotes = '\t', true
	}
	names, err := reader.Read()
	if err != nil || slices.ContainsFunc(names, isNoColumnName) {
		return false
	}
	s.add("columns", strings.Join(names, ", "))
	count, rows := len(s.facts), 0
	s.add("rows", "")
	for reader.ReuseRecord = true; ; rows++ {
		row, err := reader.Read()
		if err != nil {
			s.facts[count].Value = strconv.Itoa(rows)
			return errors.Is(err, io.EOF)
		}
		if len(s.facts) < MostFacts {
			for i := range row {
				row[i] = names[i] + ": " + strings.TrimSpace(row[i])
			}
			s.add(row[0], strings.Join(row[1:], ", "))
		}
	}
}

var columnName = lazy.MustCompile(`^[\pL_#][\pL\pN_./%#-]*(?: [\pL\pN_()%]+){0,2}$`)

// isNoColumnName keeps prose and code with commas from passing for a table.
func isNoColumnName(name string) bool {
	return len(name) > 64 || !columnName.MatchString(strings.TrimSpace(name))
}
