package main

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sakur4/recall"
)

// readTrace reads a Chat Completions history. In one without tool calls, the user messages that follow a
// fenced command are its output.
func readTrace(path string) (messages []recall.Message, err error) {
	var trace struct {
		Messages []struct {
			Role, Content, ToolCallID string
			ToolCalls                 []struct {
				ID       string
				Function struct{ Name, Arguments string }
			}
		}
	}
	if err := readJSON(path, &trace); err != nil {
		return nil, err
	}
	tools, commanded := map[string]string{}, false
	for _, in := range trace.Messages {
		m := recall.Message{Role: in.Role, Text: in.Content, Tool: tools[in.ToolCallID], Output: in.Role == "tool" || in.Role == "user" && commanded}
		for _, call := range in.ToolCalls {
			tools[call.ID], m.Calls = call.Function.Name, append(m.Calls, call.Function.Name+" "+call.Function.Arguments)
		}
		commanded = len(tools) == 0 && in.Role == "assistant" && strings.Contains(in.Content, "```")
		if in.Role != "system" {
			messages = append(messages, m)
		}
	}
	if len(messages) == 0 {
		return nil, fmt.Errorf("%s has no messages", path)
	}
	return messages, nil
}

// mostTurns is as many as the replay benchmark takes of a trace.
const mostTurns = 150

func cost(ctx context.Context, o options, paths []string) error {
	var allInjected, allNew int
	for _, path := range paths {
		injected, fresh, err := replay(ctx, o, path)
		if err != nil {
			return err
		}
		fmt.Fprintf(o.out, "%-32s injected %5d  new %6d  ratio %.4f\n", filepath.Base(path), injected, fresh, float64(injected)/float64(fresh))
		allInjected, allNew = allInjected+injected, allNew+fresh
	}
	fmt.Fprintf(o.out, "%-32s injected %5d  new %6d  ratio %.4f\n", "all", allInjected, allNew, float64(allInjected)/float64(allNew))
	return nil
}

// replay returns the tokens injected into a trace's requests, and the tokens that they added themselves.
func replay(ctx context.Context, o options, path string) (injected, fresh int, err error) {
	messages, err := readTrace(path)
	if err != nil {
		return 0, 0, err
	}
	c, err := newChat(ctx, o, messages)
	if err != nil {
		return 0, 0, err
	}
	defer c.store.Close()
	carriers := map[string]int{} // the message that shows each injected passage
	for start, end, turns := 0, 1, 0; end <= len(messages) && turns < mostTurns; end++ {
		fresh += o.tokens(text(messages[end-1])) + messageOverhead
		if messages[end-1].Role == "assistant" || end < len(messages) && messages[end].Role != "assistant" {
			continue
		}
		shown, tail := map[string]bool{}, c.tailStart(start)
		for ref, carrier := range carriers {
			shown[ref] = carrier >= tail
		}
		result, err := c.recall(ctx, start, messages[start:end], shown)
		if err != nil {
			return 0, 0, err
		}
		for _, ref := range result.Refs {
			carriers[ref] = end - 1
		}
		if injected += o.tokens(result.Text); o.verbose && result.Text != "" {
			fmt.Fprintf(o.out, "message %d, %d tokens: %.200q%s\n\n", end-1, o.tokens(result.Text), messages[end-1].Text, result.Text)
		}
		start, turns = end, turns+1
	}
	return injected, fresh, nil
}

// The questions are model-labelled. They name each trace's file, which is not in the repository.
//
//go:embed questions.json
var labelled []byte

// A question is asked after the first After messages of its trace, or after all if that is 0.
// One of User, Agent and Output is set, and says who raises it.
type question struct {
	Kind                string
	After               int
	User, Agent, Output string
	Evidence            []string // must reach the model
}

func (q question) newest() []recall.Message {
	if q.User != "" {
		return []recall.Message{{Role: "user", Text: q.User}}
	}
	return []recall.Message{{Role: "assistant", Text: q.Agent}, {Role: "tool", Text: q.Output, Output: true}}
}

func questions(ctx context.Context, o options, paths []string) error {
	var set map[string][]question
	if err := json.Unmarshal(labelled, &set, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	var all tally
	kinds := map[string]*tally{}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		messages, err := readTrace(filepath.Join(paths[0], name))
		if err != nil {
			return err
		}
		c, err := newChat(ctx, o, messages)
		if err != nil {
			return err
		}
		defer c.store.Close()
		for _, q := range set[name] {
			if q.After > 0 {
				c.messages = messages[:min(q.After, len(messages))]
			}
			t, err := c.askEvicted(ctx, q)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if c.messages = messages; kinds[q.Kind] == nil {
				kinds[q.Kind] = new(tally)
			}
			kinds[q.Kind].add(t)
			all.add(t)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		o.report(kind, *kinds[kind])
	}
	o.report("all", all)
	return nil
}

// askEvicted refuses a question that the prompt would answer with no recall at all.
func (c *chat) askEvicted(ctx context.Context, q question) (tally, error) {
	quiet := *c
	quiet.verbose = false
	if t, err := quiet.ask(ctx, q.Evidence); err != nil || t.evidence > 0 {
		return t, errors.Join(err, fmt.Errorf("the prompt already holds %q", q.Evidence))
	}
	return c.ask(ctx, q.Evidence, q.newest()...)
}
