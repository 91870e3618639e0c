package workload

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Load reads a recorded conversation: a JSON object with "messages" and, optionally, "tools".
// It adds the standing rule, and a system prompt if the recording has none, since most logs omit it.
func Load(path string) (Conversation, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Conversation{}, err
	}
	var trace struct {
		Tools, Messages []json.RawMessage
	}
	if err := json.Unmarshal(data, &trace); err != nil {
		return Conversation{}, fmt.Errorf("read %s: %w", path, err)
	}
	if !slices.ContainsFunc(trace.Messages, func(m json.RawMessage) bool { return Role(m) == "user" }) {
		return Conversation{}, fmt.Errorf(`read %s: no user message in "messages"`, path)
	}
	if Role(trace.Messages[0]) != "system" {
		trace.Messages = slices.Insert(trace.Messages, 0, say("system", agentPrompt(newRepo(newDice(0)))))
	}
	var tools json.RawMessage
	if len(trace.Tools) > 0 {
		tools = encode(trace.Tools)
	}
	return divide(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), tools, trace.Messages, codingRule), nil
}
