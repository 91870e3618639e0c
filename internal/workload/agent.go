package workload

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Agent generates a coding agent's session of so many requests: a long system prompt, and tool calls
// that read, search, edit and test a made-up repository, with a new task now and then.
func Agent(seed uint64, turns int) Conversation {
	c := &coder{repo: newRepo(newDice(seed))}
	messages := []json.RawMessage{say("system", agentPrompt(c.repo)), say("user", c.task())}
	for k := 1; k < turns; k++ {
		s := c.next()
		if s.tool == "" {
			messages = append(messages, say("assistant", s.thought), say("user", s.result))
			continue
		}
		id := fmt.Sprintf("call_%08x", c.Uint32())
		call := toolCall{id, "function", function{s.tool, string(encode(s.args))}}
		messages = append(messages,
			encode(message{Role: "assistant", Content: s.thought, Calls: []toolCall{call}}),
			encode(message{Role: "tool", Content: s.result, CallID: id}))
	}
	return divide("agent", agentTools(), messages, codingRule).First(turns)
}

// Shell generates the same kind of work by an agent without tools. It writes commands in its replies,
// and their output arrives as user messages.
func Shell(seed uint64, turns int) Conversation {
	c := &coder{repo: newRepo(newDice(^seed))}
	prompt := conduct + "\nEnd each reply with one command in a bash block. Its output is the next message."
	messages := []json.RawMessage{say("system", prompt), say("user", c.task())}
	for k := 1; k < turns; k++ {
		s := c.next()
		if s.tool != "" {
			s.thought += "\n\n```bash\n" + s.command + "\n```"
			s.result = "<output>\n" + s.result + "\n</output>"
		}
		messages = append(messages, say("assistant", s.thought), say("user", s.result))
	}
	return divide("shell", nil, messages, codingRule).First(turns)
}

const conduct = `You are a coding agent in a Go repository that runs a parcel service.

Read code before you change it, and search for a function's callers before you change what it returns.
Make the smallest edit that solves the task, in the style of the lines around it. Run the package's tests
after each change; if one fails, find the cause and do not weaken the test. Do not add a dependency, commit
or push unless the user asks. Say briefly what you are about to do and why. When you have finished, list
what changed and anything that you could not check.
`

// agentPrompt is as long as those of real agents, which add the project's notes to their own.
func agentPrompt(r *repo) string {
	var prompt strings.Builder
	prompt.WriteString(conduct + "\n# Project notes\n\n")
	for _, f := range r.files {
		prompt.WriteString(r.words(f).fill("- <path> holds the code to <verb> and <verb> each <aspect> <noun>. Keep <field> and <field> in step when you change it.\n"))
	}
	return prompt.String()
}

func agentTools() json.RawMessage {
	text, number := object{"type": "string"}, object{"type": "integer"}
	tool := func(name, description string, properties object) object {
		return object{"type": "function", "function": object{
			"name": name, "description": description, "parameters": object{"type": "object", "properties": properties},
		}}
	}
	return encode([]object{
		tool("read", "Show numbered lines of a file, from offset on.", object{"path": text, "offset": number, "limit": number}),
		tool("grep", "List the lines of the repository that hold the pattern.", object{"pattern": text}),
		tool("edit", "Replace old_string, which must match the file exactly.", object{"path": text, "old_string": text, "new_string": text}),
		tool("bash", "Run a command at the repository's root and return its output.", object{"command": text}),
	})
}
