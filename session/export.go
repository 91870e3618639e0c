package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sakur4/fabric"
	"sakur4/receipt"
)

// Summary describes a session, over all the keys that have used it.
type Summary struct {
	Name     string    `json:"session_id"`
	Project  string    `json:"project_id"`
	Turns    int       `json:"turns"`
	Messages int       `json:"messages"` // on its chats' live branches
	First    time.Time `json:"first_at"`
	Last     time.Time `json:"last_at"`
}

// List returns the sessions of a project, or of all for "", most recently used first.
func List(ctx context.Context, store *fabric.Store, project string) ([]Summary, error) {
	infos, err := store.Sessions(ctx, nil, 0)
	var list []Summary
	index := map[[2]string]int{}
	for _, info := range infos {
		if project != "" && info.Scope.Project != project {
			continue
		}
		key := [2]string{info.Scope.Project, info.Scope.Session}
		if _, seen := index[key]; !seen {
			index[key] = len(list)
			list = append(list, Summary{Name: info.Scope.Session, Project: info.Scope.Project, First: info.First, Last: info.Last})
		}
		s := &list[index[key]]
		if s.Turns, s.Messages = s.Turns+info.Turns, s.Messages+info.Messages; info.First.Before(s.First) {
			s.First = info.First
		}
	}
	return list, err
}

// Find returns the only session of that name, in a project or in any for "". An unknown one is [fabric.ErrNotFound].
func Find(ctx context.Context, store *fabric.Store, project, name string) (Summary, error) {
	all, err := List(ctx, store, project)
	if err != nil {
		return Summary{}, err
	}
	var found Summary
	var projects, recent []string
	for _, s := range all {
		if s.Name == name {
			found, projects = s, append(projects, s.Project)
		} else if len(recent) < 8 && !slices.Contains(recent, s.Name) {
			recent = append(recent, s.Name)
		}
	}
	switch len(projects) {
	case 0:
		return found, fmt.Errorf("session %q: %w; the latest sessions are: %s", name, fabric.ErrNotFound, cmp.Or(strings.Join(recent, ", "), "none"))
	case 1:
		return found, nil
	}
	return Summary{}, fmt.Errorf("session %q is in several projects; choose one with --project: %s", name, strings.Join(projects, ", "))
}

// Export is all that was said in a session.
type Export struct {
	Summary
	Episodes []ExportedEpisode `json:"episodes"`
	Requests []ExportedTurn    `json:"requests"`
	Anchors  []ExportedAnchor  `json:"anchors"`
}

// ExportedEpisode is a message. Following Parent gives its chat.
type ExportedEpisode struct {
	ID        string         `json:"episode_id"`
	Parent    string         `json:"parent_id,omitempty"`
	At        time.Time      `json:"at"`
	Role      string         `json:"role"`
	Content   string         `json:"content"`
	Reasoning string         `json:"reasoning,omitempty"`
	Calls     []ExportedCall `json:"tool_calls,omitempty"`
	Tool      string         `json:"tool_name,omitempty"`
	CallID    string         `json:"tool_call_id,omitempty"`
	Media     []string       `json:"media,omitempty"`        // each as the client's JSON
	Extra     string         `json:"extra_fields,omitempty"` // likewise
	Aborted   bool           `json:"aborted,omitzero"`
}

// ExportedCall is a tool call.
type ExportedCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// ExportedTurn is a request. Head is its tools and then its system messages as JSON, if they differ from the last request's.
type ExportedTurn struct {
	Last    string          `json:"last_episode_id,omitempty"`
	Reply   string          `json:"reply_id,omitempty"`
	Head    []string        `json:"head,omitempty"`
	Receipt receipt.Receipt `json:"receipt"`
}

// ExportedAnchor is a pin of the session's own.
type ExportedAnchor struct {
	ID      string    `json:"anchor_id"`
	Kind    string    `json:"kind"`
	Content string    `json:"content"`
	At      time.Time `json:"at"`
}

// Episodes returns a session's messages on all branches, oldest first.
func Episodes(ctx context.Context, store *fabric.Store, s Summary) (episodes []ExportedEpisode, err error) {
	err = store.SessionEpisodes(ctx, s.Project, s.Name, func(e fabric.Episode) { episodes = append(episodes, exportEpisode(e)) })
	return episodes, err
}

func optionalID(id fabric.EpisodeID) string {
	if id == 0 {
		return ""
	}
	return id.String()
}

func exportEpisode(e fabric.Episode) ExportedEpisode {
	x := ExportedEpisode{ID: e.ID.String(), Parent: optionalID(e.Parent), At: e.At, Role: e.Role, Tool: e.Tool, CallID: e.CallID, Aborted: e.Aborted}
	for _, part := range e.Parts {
		switch part.Kind {
		case fabric.PartText:
			x.Content += part.Text
		case fabric.PartReasoning:
			x.Reasoning += part.Text
		case fabric.PartCall:
			x.Calls = append(x.Calls, ExportedCall{part.ID, part.Name, part.Text})
		case fabric.PartMedia:
			x.Media = append(x.Media, part.Text)
		case fabric.PartExtra:
			x.Extra = part.Text
		}
	}
	return x
}

// ExportOf reads a whole session.
func ExportOf(ctx context.Context, store *fabric.Store, s Summary) (x Export, err error) {
	x.Summary = s
	// The turns come first, so that while a chat goes on none names an episode that the export lacks.
	if x.Requests, err = exportTurns(ctx, store, s); err != nil {
		return x, err
	}
	if x.Episodes, err = Episodes(ctx, store, s); err != nil {
		return x, err
	}
	anchors, err := store.Anchors(ctx, s.Project, s.Name)
	for _, a := range anchors {
		if a.Session != "" {
			x.Anchors = append(x.Anchors, ExportedAnchor{a.ID.String(), string(a.Kind), a.Text, a.At})
		}
	}
	return x, err
}

func exportTurns(ctx context.Context, store *fabric.Store, s Summary) (exported []ExportedTurn, err error) {
	turns, err := store.Turns(ctx, fabric.TurnFilter{Project: s.Project, Session: s.Name})
	if err != nil {
		return nil, err
	}
	var head []string
	for _, turn := range slices.Backward(turns) {
		x := ExportedTurn{Last: optionalID(turn.Leaf), Reply: optionalID(turn.Reply)}
		if x.Receipt, err = receiptOf(turn); err != nil {
			return nil, err
		}
		whole, err := store.Turns(ctx, fabric.TurnFilter{ID: turn.ID})
		if err != nil {
			return nil, err
		}
		if len(whole) == 1 && !slices.Equal(whole[0].Head, head) {
			head, x.Head = whole[0].Head, whole[0].Head
		}
		exported = append(exported, x)
	}
	return exported, nil
}
