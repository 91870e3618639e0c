package ledger

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sakur4/internal/lazy"
)

// Read is a request to see a file.
type Read struct {
	Path string
	// From is the first line, counted from 1, and Lines how many were asked for; 0 stands for all.
	From, Lines int
}

// WholeFile returns the read of all of a file.
func WholeFile(file string) Read { return Read{Path: cleanPath("", file), From: 1} }

func cleanPath(folder, file string) string {
	slashed := func(p string) string { return strings.ReplaceAll(strings.TrimSpace(p), `\`, "/") }
	if file = slashed(file); path.IsAbs(file) || strings.Contains(file, ":/") || strings.HasPrefix(file, "~") {
		return path.Clean(file)
	}
	return path.Join(slashed(folder), file)
}

var (
	// readingTool allows for the prefix that a host gives a server's tool.
	readingTool = lazy.MustCompile(`(?i)(?:^|[_.:/-])(?:(?:read|view|open|cat)(?:_?text)?(?:_?file)?|(?:get|show)_?file|file_?read)(?:_contents?)?$`)
	commandTool = lazy.MustCompile(`(?i)bash|shell|exec|terminal|command|editor|edit_tool`)
)

// MayRead reports whether some call of this tool could read a file. An unnamed one could.
func MayRead(tool string) bool {
	return tool == "" || commandTool.MatchString(tool) || readingTool.MatchString(tool)
}

// ReadBy returns the file that a tool call shows, if it shows one and nothing else.
func ReadBy(tool, arguments string) (Read, bool) {
	args := gjson.Parse(arguments).Map()
	arg := func(names ...string) (value gjson.Result) {
		for _, name := range names {
			if value = args[name]; value.Type != gjson.Null {
				break
			}
		}
		return value
	}
	file, command := arg("file_path", "filePath", "path", "absolute_path", "target_file", "filename", "file").Str, arg("command", "cmd")
	if file == "" || !readingTool.MatchString(tool) && command.Str != "view" {
		if words := command.Array(); len(words) == 3 && strings.HasPrefix(words[1].Str, "-") && strings.HasSuffix(words[1].Str, "c") {
			command = words[2] // as in ["bash", "-lc", "cat x"]
		}
		return readByCommand(arg("workdir", "cwd").Str, command.Str)
	}
	from := cmp.Or(arg("offset", "start_line", "startLine").Int(), args["view_range"].Get("0").Int())
	last := cmp.Or(arg("end_line", "endLine").Int(), args["view_range"].Get("1").Int())
	r := Read{Path: cleanPath("", file), From: int(max(from, 1)), Lines: int(max(arg("limit", "head").Int(), 0))}
	if int(last) >= r.From {
		r.Lines = int(last) - r.From + 1
	}
	return r, from >= 0 && !arg("tail", "pages").Exists()
}

var taggedRead = lazy.MustCompile(`<read_file>\s*<path>([^<\n]+)</path>\s*</read_file>$`)

// ReadAfter returns the file that a reply asks for at its end, in a harness that has no tool calls.
func ReadAfter(reply string) (Read, bool) {
	const longestRequest = 1000
	reply = strings.TrimSpace(reply)
	reply = reply[max(0, len(reply)-longestRequest):]
	if before, fenced := strings.CutSuffix(reply, "```"); fenced {
		_, command, _ := strings.Cut(before[max(0, strings.LastIndex(before, "```")):], "\n")
		return readByCommand("", command)
	}
	if m := taggedRead.FindStringSubmatch(reply); m != nil {
		return WholeFile(m[1]), true
	}
	return Read{}, false
}

const (
	shellWord = `('[^']+'|"[^"$\x60]+"|[^\s'"|&;<>*?$\x60(){}\[\]-][^\s'"|&;<>*?$\x60(){}\[\]]*)`
	sedRange  = `sed -n ['"]?(\d+),(\d+)p['"]?`
	headCount = `head -(?:n ?)?(\d+)`
)

var printsFile = lazy.MustCompile(`^(?:cd ` + shellWord + ` && )?(?:` +
	`(?:cat(?: -n)?|nl -ba) ` + shellWord + `(?: \| (?:` + sedRange + `|` + headCount + `))?|` +
	`(?:` + sedRange + `|` + headCount + `) ` + shellWord + `)$`)

func readByCommand(folder, command string) (Read, bool) {
	const longestCommand = 1000
	if command = strings.TrimSpace(command); len(command) > longestCommand || !hasAnyPrefix(command, []string{"cd ", "cat ", "nl ", "sed ", "head "}) {
		return Read{}, false
	}
	m := printsFile.FindStringSubmatch(command)
	if m == nil {
		return Read{}, false
	}
	number := func(a, b string) int { n, _ := strconv.Atoi(a + b); return n }
	if m[1] != "" {
		folder = cleanPath(folder, strings.Trim(m[1], `'"`))
	}
	r := Read{Path: cleanPath(folder, strings.Trim(m[2]+m[9], `'"`)), From: max(number(m[3], m[6]), 1), Lines: number(m[5], m[8])}
	if last := number(m[4], m[7]); last >= r.From {
		r.Lines = last - r.From + 1
	}
	return r, true
}
