package workload

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

const codingRule = "From now on, never edit anything under vendor/ without asking me first."

var (
	tasks = []string{
		"<func> in <path> returns the wrong <field> when a <noun> is <aspect>. Find out why and fix it.",
		"Customers say that every <aspect> <noun> is charged twice. Start from <func> in <path>.",
		"Please make <func> in <path> give up after <number> attempts, and keep the tests green.",
		"The nightly job is slow, and the profile points at <func> in <path>. Can you speed it up?",
	}
	thoughts = []string{
		"<name> looks like the place where the <aspect> <noun> goes wrong.",
		"I need to see how <name> treats <field>.",
		"That explains part of it, but <name> also changes <field>.",
		"The <noun> is only <aspect> after <name> has run, so the order matters.",
		"Next I will check whether <name> can <verb> the same <noun> twice.",
	}
	findings = []string{
		"I changed <name> so that it checks <field> first.",
		"The cause was that <name> kept the <aspect> <noun> after a failure.",
		"<name> needed no change.",
		"You may want to look at <name> later, since it makes the same assumption about <field>.",
	}
	identifier = regexp.MustCompile(`\b[a-z]+[A-Z][a-z]+[A-Z][a-z]+\b`)
)

// A step is one reply of a coding agent, and what came back. Without a tool, that is the user's next task.
type step struct {
	thought string
	tool    string
	args    object
	command string // the same call for a shell
	result  string
}

// A coder works through tasks in a repo. It only speaks of names, and edits lines, that it has seen.
type coder struct {
	*repo
	leads []*file   // files that a task or a search pointed to
	reads []excerpt // oldest first
	names []string  // identifiers, in the order seen
	left  int       // steps until the task is done
}

type excerpt struct {
	*file
	from, to int
}

func (c *coder) task() string {
	f := c.pick(c.files)
	c.leads, c.left = append(c.leads, f), 5+c.size(10, 40)
	return c.see(c.words(f).fill(c.pick(tasks)))
}

func (c *coder) next() step {
	words := c.words(c.recent(c.leads))
	words["name"] = func() string { return c.recent(c.names) }
	if c.left--; c.left < 0 {
		return step{thought: c.sentences(words, findings, 2+c.IntN(4)), result: c.task()}
	}
	thought := c.sentences(words, thoughts, c.size(2, 8))
	var s step
	switch roll := c.IntN(100); {
	case roll < 30 || len(c.reads) == 0:
		s = c.read()
	case roll < 50:
		s = c.search()
	case roll < 80:
		s = c.edit()
	default:
		s = c.test()
	}
	s.thought = thought
	c.see(s.result)
	return s
}

// see notes a few of the names in text, as a reader would.
func (c *coder) see(text string) string {
	if found := identifier.FindAllString(text, -1); len(found) > 0 {
		for range min(2, len(found)) {
			c.names = append(c.names, c.pick(found))
		}
	}
	return text
}

func (c *coder) read() step {
	f := c.recent(c.leads)
	length := min(len(f.lines), 10+c.size(60, 900))
	from := c.IntN(len(f.lines) - length + 1)
	c.reads = append(c.reads, excerpt{f, from, from + length})
	var out strings.Builder
	for i, line := range f.lines[from : from+length] {
		fmt.Fprintf(&out, "%d\t%s\n", from+i+1, line)
	}
	return step{
		tool: "read", args: object{"path": f.path, "offset": from + 1, "limit": length},
		command: fmt.Sprintf("nl -ba %s | sed -n %d,%dp", f.path, from+1, from+length), result: out.String(),
	}
}

func (c *coder) search() step {
	name := c.recent(c.names)
	hits, files := c.grep(name)
	if len(files) > 0 {
		c.leads = append(c.leads, c.pick(files))
	}
	return step{tool: "grep", args: object{"pattern": name}, command: "grep -rn " + name + " internal", result: strings.Join(hits, "\n")}
}

// edit rewrites one line, so that the line numbers of earlier reads stay true.
func (c *coder) edit() step {
	const span = 5
	seen := c.recent(c.reads)
	at := seen.from + c.IntN(seen.to-seen.from-span+1)
	lines := seen.lines[at : at+span]
	before := strings.Join(lines, "\n")
	lines[span/2] = c.words(seen.file).fill("\tout.<field> = " + c.recent(c.names) + "(ctx, in.<field>, <number>)")
	after := strings.Join(lines, "\n")
	return step{
		tool: "edit", args: object{"path": seen.path, "old_string": before, "new_string": after},
		command: fmt.Sprintf("ed -s %s <<'END'\n%d,%dc\n%s\n.\nw\nEND", seen.path, at+1, at+span, after),
		result:  fmt.Sprintf("Changed %s at line %d.", seen.path, at+1),
	}
}

func (c *coder) test() step {
	f := c.recent(c.reads).file
	words, verdict := c.words(f), "ok"
	var out strings.Builder
	for range c.size(8, 200) {
		name := fmt.Sprintf("Test%s/%s", title(c.pick(f.funcs)), words.fill("<aspect>-<noun>"))
		if c.IntN(12) > 0 {
			fmt.Fprintf(&out, "--- PASS: %s (0.0%ds)\n", name, c.IntN(10))
			continue
		}
		verdict = "FAIL"
		fmt.Fprintf(&out, "--- FAIL: %s\n%s\n", name, words.fill("    <path>:<number>: <func>: <field> = <number>, want <number>"))
	}
	command := "go test -v ./" + path.Dir(f.path)
	return step{tool: "bash", args: object{"command": command}, command: command, result: out.String() + verdict + "\t" + path.Dir(f.path)}
}
