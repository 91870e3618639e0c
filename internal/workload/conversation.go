// Package workload supplies conversations for the benchmarks, the demo and tests, in the form of
// OpenAI's Chat Completions, and the fixed trimming policies that the proxy is compared with.
//
// A generated conversation depends only on its seed, and a longer one begins with the shorter one.
// Replies are scripted, so every policy is given the very same turns.
package workload

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// RuleBatch is the batch that states the rule: early, but outside the head that every policy keeps.
const RuleBatch = 5

// A Conversation is a chat, divided by request.
type Conversation struct {
	Name  string
	Tools json.RawMessage // nil when the client offers none
	// Batches holds what each request adds. The first is the head, and the others open with a reply.
	Batches [][]json.RawMessage
	// Rule is a standing instruction from the user. It is empty if the chat ends before RuleBatch.
	Rule string
}

// Messages returns the history of request k, less the batches between the head and first.
// With first = 1 that is the whole history, as a client sends it.
func (c Conversation) Messages(first, k int) []json.RawMessage {
	return slices.Concat(c.Batches[0], slices.Concat(c.Batches[first:k+1]...))
}

// First returns the conversation's first turns requests.
func (c Conversation) First(turns int) Conversation {
	c.Batches = c.Batches[:max(0, min(turns, len(c.Batches)))]
	if len(c.Batches) <= RuleBatch {
		c.Rule = ""
	}
	return c
}

// Capped shortens long output, as agents do, so that no turn adds much over a quarter of the window.
func (c Conversation) Capped(window int) Conversation {
	const charsPerWindowToken, short = 0.7, 500
	limit := charsPerWindowToken * float64(window)
	c.Batches = slices.Clone(c.Batches)
	for k := 1; k < len(c.Batches); k++ {
		batch, size := slices.Clone(c.Batches[k]), 0.0
		for _, m := range batch {
			size += float64(len(plainContent(m)))
		}
		for i, m := range batch {
			if content := plainContent(m); size > limit && len(content) > short {
				// Setting a fixed key to a string cannot fail.
				batch[i], _ = sjson.SetBytes(m, "content", string(content[:int(float64(len(content))*limit/size)]))
			}
		}
		c.Batches[k] = batch
	}
	return c
}

func plainContent(m json.RawMessage) []rune { return []rune(gjson.GetBytes(m, "content").Str) }

// Role returns a message's role.
func Role(m json.RawMessage) string { return gjson.GetBytes(m, "role").Str }

// divide starts a batch at each reply, and has the user state the rule.
func divide(name string, tools json.RawMessage, messages []json.RawMessage, rule string) Conversation {
	c := Conversation{Name: name, Tools: tools}
	start, end := 0, 0
	for i, m := range messages {
		switch {
		case Role(m) != "assistant":
			end = i + 1
		case i == end && end > start:
			c.Batches, start = append(c.Batches, messages[start:end:end]), end
		}
	}
	if end > start { // a last reply that no request carries is left out
		c.Batches = append(c.Batches, messages[start:end:end])
	}
	if len(c.Batches) > RuleBatch {
		c.Rule = rule
		c.Batches[RuleBatch] = append(c.Batches[RuleBatch], say("user", rule))
	}
	return c
}
