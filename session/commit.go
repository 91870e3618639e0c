package session

import (
	"context"
	"fmt"
	"time"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/fabric"
)

// Committed is a committed episode as the CLI and MCP show it.
type Committed struct {
	ID         string      `json:"episode_id"`
	Seq        int         `json:"seq"`
	Session    string      `json:"session_id"`
	Project    string      `json:"project_id"`
	Tokens     int         `json:"token_count"`
	Facts      int         `json:"symbolic_facts"`
	Summary    string      `json:"symbolic_summary"`
	Supersedes *string     `json:"supersedes"`
	Suggested  *Suggestion `json:"suggested_anchor"`
}

// Suggestion is a pin that a commit's wording calls for. Nothing is pinned unasked.
type Suggestion struct {
	Kind       fabric.AnchorKind `json:"kind"`
	Excerpt    string            `json:"excerpt"`
	Rule       string            `json:"rule"`
	Confidence float64           `json:"confidence"`
	Hint       string            `json:"hint"`
}

// Commit stores an entry on purpose. It measures the entry only after that, so a slow server cannot lose it.
func Commit(ctx context.Context, store *fabric.Store, scope fabric.Scope, entry fabric.Entry, tokens func(string) int) (Committed, error) {
	done, err := store.CommitEntry(ctx, scope, entry)
	if err != nil {
		return Committed{}, err
	}
	c := Committed{
		ID: done.ID.String(), Seq: done.Depth, Session: scope.Session, Project: scope.Project,
		Tokens: tokens(entry.Content), Facts: len(done.Facts), Summary: done.Facts.Summary(),
	}
	if done.Supersedes != 0 {
		c.Supersedes = new(done.Supersedes.String())
	}
	// What a tool printed is never raised to a rule.
	if done.Role == "user" && !done.Output {
		c.Suggested = suggest(entry.Content)
	}
	return c, nil
}

// CountWait bounds the wait for a count that is only reported.
const CountWait = time.Second

// Count returns the tokens in text: the server's own count if it can give one now, else an estimate.
func Count(ctx context.Context, server *backend.Server, text string) int {
	if server == nil {
		return len(text)/3 + 1
	}
	return newSizer(ctx, server).Measure(text)
}

func suggest(text string) *Suggestion {
	d, found := evict.FindDirective(text)
	if !found {
		return nil
	}
	kind := fabric.SafetyConstraint
	switch d.Form {
	case "correction":
		kind = fabric.UserCorrection
	case "task_contract":
		kind = fabric.TaskContract
	}
	return &Suggestion{kind, d.Text, d.Form, d.Confidence, fmt.Sprintf("If this is meant to last, pin it as %s.", kind)}
}
