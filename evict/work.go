package evict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sakur4/internal/lazy"
)

// work is what the agent did in some messages. Each list has its most useful entry first.
type work struct {
	plan                                     string
	subtasks, changed, read, commands, names []string
}

var (
	changesFile = lazy.MustCompile(`(?i)edit|write|patch|replace|create|insert|delete`)
	readsFile   = lazy.MustCompile(`(?i)read|view|open|cat`)
	plans       = lazy.MustCompile(`(?i)plan|todo`)
	patchedFile = lazy.MustCompile(`\*\*\* (?:Update|Add|Delete) File: (\S+)`)
	shellBlock  = lazy.MustCompile("(?s)^```(?:bash|sh|shell|console)?\n(.*)")
	exitCode    = lazy.MustCompile(`(?i)(?:exit[_ ](?:code|status)|return ?code|exited with(?: code)?)\W{0,3}(\d+)`)
	failure     = lazy.MustCompile(`(?m)^\W*(?:FAIL|ERROR|[Ee]rror|panic:|fatal:|Traceback)`)
)

func (c Call) arg(names ...string) string {
	for _, name := range names {
		if value := c.Args[name]; value != "" {
			return value
		}
	}
	return ""
}

func (c Call) command() string { return c.arg("command", "cmd", "script") }

// files returns the paths that the call reads and changes.
func (c Call) files() (read, changed []string) {
	for _, m := range patchedFile.FindAllStringSubmatch(c.arg("input", "patch", "patchText", "command", "cmd"), -1) {
		changed = append(changed, m[1])
	}
	switch path := c.arg("file_path", "filePath", "path", "filename", "file"); {
	case path == "":
	case changesFile.MatchString(c.Name) && c.command() != "view":
		changed = append(changed, path)
	case readsFile.MatchString(c.Name + c.command()):
		read = append(read, path)
	}
	return read, changed
}

func (c Call) text() string {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		values = append(values, c.Args[name])
	}
	return strings.Join(values, " ")
}

func (m Message) allText() string {
	texts := []string{m.Text}
	for _, call := range m.Calls {
		texts = append(texts, call.text())
	}
	return strings.Join(texts, "\n")
}

// shellCommand returns the block of shell code that ends the message, or "".
func (m Message) shellCommand() string {
	text, ok := strings.CutSuffix(strings.TrimSpace(m.Text), "```")
	if block := shellBlock.FindStringSubmatch(text[max(0, strings.LastIndex(text, "```")):]); ok && block != nil {
		return block[1]
	}
	return ""
}

// enough is more entries than a digest can list.
const enough = 200

// readWork leaves out the names that shown already has.
func readWork(c Chat, messages []int, shown string) *work {
	w := &work{names: rankNames(c, messages, shown)}
	results := map[string]string{}
	for _, i := range slices.Backward(messages) {
		m := c.Message(i)
		if c.Role(i) != Assistant {
			results[m.CallID] = m.Text
			continue
		}
		for _, call := range slices.Backward(m.Calls) {
			read, changed := call.files()
			w.read, w.changed = appendNew(w.read, read...), appendNew(w.changed, changed...)
			if plans.MatchString(call.Name) {
				w.plan = cmp.Or(w.plan, call.text())
			} else if call.command() != "" && len(read)+len(changed) == 0 && len(w.commands) < enough {
				w.ran(call.command(), results[call.ID])
			}
		}
		if command := m.shellCommand(); command != "" && len(w.commands) < enough && i+1 < c.Len() && IsOutput(c, i+1) {
			w.ran(command, c.Message(i+1).Text)
		}
	}
	w.read = slices.DeleteFunc(w.read, func(path string) bool { return slices.Contains(w.changed, path) })
	for _, i := range slices.Backward(messages) {
		if w.plan == "" && c.Role(i) == Assistant {
			w.plan = strings.TrimSpace(c.Message(i).Text)
		}
	}
	return w
}

func (w *work) ran(command, result string) {
	ending := ""
	ends := result[:min(len(result), 300)] + "\n" + result[max(0, len(result)-300):]
	if m := exitCode.FindStringSubmatch(ends); m != nil {
		ending = " (exit " + m[1] + ")"
	} else if failure.MatchString(ends) {
		ending = " (failed)"
	}
	w.commands = appendNew(w.commands, "`"+brief(command, 70)+"`"+ending)
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if len(list) < enough && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// brief returns the start of text on one line.
func brief(text string, bytes int) string {
	text = strings.Join(strings.Fields(text[:min(len(text), 4*bytes)]), " ")
	if len(text) <= bytes {
		return strings.ToValidUTF8(text, "")
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// render writes the record in about the given bytes. Names take whatever the rest leaves.
func (w *work) render(bytes int) string {
	var out strings.Builder
	if share := bytes * 7 / 100; w.plan != "" && share >= 40 {
		out.WriteString("The agent's latest plan: " + brief(w.plan, share) + "\n")
	}
	list := func(title, separator string, items []string, room int) {
		var chosen []string
		room -= len(title)
		for _, item := range items {
			if len(item)+len(separator) <= room {
				chosen, room = append(chosen, item), room-len(item)-len(separator)
			}
		}
		if chosen != nil {
			out.WriteString(title + strings.Join(chosen, separator) + "\n")
		}
	}
	list("Subtasks done, latest first: ", "; ", w.subtasks, bytes*60/100)
	folder := commonFolder(slices.Concat(w.changed, w.read))
	if folder != "" && len(folder) < bytes/10 {
		out.WriteString("Paths are under " + folder + "\n")
	} else {
		folder = ""
	}
	list("Files changed: ", ", ", under(folder, w.changed), bytes*8/100)
	list("Files read: ", ", ", under(folder, w.read), bytes*4/100)
	list("Commands, latest first: ", "; ", w.commands, bytes*6/100)
	list("Names: ", " ", w.names, bytes-out.Len())
	return out.String()
}

// commonFolder returns the folder that holds all of several paths, if naming it once saves room.
func commonFolder(paths []string) string {
	if len(paths) < 2 {
		return ""
	}
	first, last := slices.Min(paths), slices.Max(paths)
	n := 0
	for n < len(first) && first[n] == last[n] {
		n++
	}
	if n = strings.LastIndexAny(first[:n], `/\`) + 1; n < 12 {
		return ""
	}
	return first[:n]
}

func under(folder string, paths []string) []string {
	var out []string
	for _, path := range paths {
		out = append(out, brief(strings.TrimPrefix(path, folder), 200))
	}
	return out
}
