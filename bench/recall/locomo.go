package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"

	"sakur4/recall"
)

// A dialogue is a LoCoMo conversation (Maharana et al., Snap Research), with its turns in one list.
type dialogue struct {
	Turns     []struct{ ID, Speaker, Text, Date, Photo string }
	Questions []struct {
		Question string
		Evidence []string // ids of turns
	}
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// messages makes the first speaker the user, and the other the assistant.
func (d dialogue) messages() (messages []recall.Message) {
	for _, turn := range d.Turns {
		role, line := "assistant", turn.Speaker+": "+turn.Text
		if turn.Speaker == d.Turns[0].Speaker {
			role = "user"
		}
		if turn.Date != "" {
			line = "[" + turn.Date + "] " + line
		}
		if turn.Photo != "" {
			line += " (photo: " + turn.Photo + ")"
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Text += "\n" + line
		} else {
			messages = append(messages, recall.Message{Role: role, Text: line})
		}
	}
	return messages
}

func locomo(ctx context.Context, o options, paths []string) error {
	var all tally
	for _, path := range paths {
		t, err := askDialogue(ctx, o, path)
		if err != nil {
			return err
		}
		o.report(filepath.Base(path), t)
		all.add(t)
	}
	o.report("all", all)
	return nil
}

func askDialogue(ctx context.Context, o options, path string) (sum tally, err error) {
	var d dialogue
	if err := readJSON(path, &d); err != nil {
		return sum, err
	}
	if len(d.Turns) == 0 {
		return sum, fmt.Errorf("%s has no turns", path)
	}
	c, err := newChat(ctx, o, d.messages())
	if err != nil {
		return sum, err
	}
	defer c.store.Close()
	said := map[string]string{}
	for _, turn := range d.Turns {
		said[turn.ID] = turn.Text
	}
	for _, q := range d.Questions {
		var evidence []string
		for _, id := range q.Evidence {
			evidence = append(evidence, said[id])
		}
		t, err := c.ask(ctx, evidence, recall.Message{Role: "user", Text: q.Question})
		if err != nil {
			return sum, err
		}
		sum.add(t)
	}
	return sum, nil
}
