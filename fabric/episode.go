package fabric

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// EpisodeID identifies an episode. Later episodes have larger ids.
type EpisodeID int64

// String returns the id as users see it, such as "ep_7".
func (id EpisodeID) String() string { return "ep_" + strconv.FormatInt(int64(id), 10) }

// ParseEpisodeID reads "ep_7" in any letter case, or just "7".
func ParseEpisodeID(s string) (EpisodeID, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "ep_"), 10, 63)
	return EpisodeID(n), err == nil
}

// PartKind says what a [Part] holds. The values are stored, so they never change.
type PartKind int

// The kinds of part. Only text and calls are searchable.
const (
	PartText      PartKind = iota
	PartCall               // a tool call: ID, Name, and its arguments as Text
	PartReasoning          // the model's thinking
	PartMedia              // an image, sound or file, as raw JSON
	PartExtra              // the message's unknown fields, as raw JSON
)

// Part is a piece of a message. Text is kept verbatim, whatever its bytes.
type Part struct {
	Kind           PartKind
	ID, Name, Text string
}

// Episode is one message in a chat's tree.
type Episode struct {
	ID, Parent EpisodeID // set by the store
	Node       Hash      // the history up to and including this message, with its tenant and project
	Version    Hash      // the content; only a tool result has several versions of one Node
	Root       Hash      // the Node of the chat's first message
	Depth      int
	Role       string // one of [Roles]
	Tool       string // for a tool result, the tool and the call that it answers
	CallID     string
	Parts      []Part
	Output     bool      // a tool's output that the client sent as a user message
	Aborted    bool      // a reply that was cut short
	At         time.Time // now, if unset
	Session    string    // set by the store: the first session that recorded it
}

func (e Episode) isOutput() bool { return e.Output || e.Role == "tool" }

// Record stores consecutive messages that follow parent, which is 0 at the start of a chat, and returns
// their ids. Messages that are already stored keep theirs. The last one becomes the end of the chat's live
// branch in the scope's session.
func (s *Store) Record(ctx context.Context, scope Scope, parent EpisodeID, path []Episode) ([]EpisodeID, error) {
	if len(path) == 0 {
		return nil, nil
	}
	ids := make([]EpisodeID, len(path))
	err := s.write(ctx, func(c conn) error {
		if _, err := c.rootOf(parent); err != nil {
			return err
		}
		last := parent
		for i, e := range path {
			var err error
			if last, err = c.putEpisode(scope, last, e); err != nil {
				return err
			}
			ids[i] = last
		}
		leaf := path[len(path)-1]
		return c.advance(chat{scope: scope, root: leaf.Root, head: last, at: orNow(leaf.At)})
	})
	if err != nil {
		return nil, failed("record episodes", err)
	}
	s.recorded()
	return ids, nil
}

// Transcript returns the episodes from the start of a chat to leaf.
func (s *Store) Transcript(ctx context.Context, leaf EpisodeID) (transcript []Episode, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		ids, err := c.branch(leaf)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return ErrNotFound
		}
		return c.episodes(ids, true, func(e Episode, _ string) { transcript = append(transcript, e) })
	})
	return transcript, failed("read the transcript of "+leaf.String(), err)
}

// rootOf returns the Root of an episode that must exist, or zero for id 0.
func (c conn) rootOf(id EpisodeID) (root Hash, err error) {
	if id == 0 {
		return root, nil
	}
	found, err := c.query(`SELECT root FROM episodes WHERE id = ?`, id).one(&root)
	if err == nil && !found {
		err = fmt.Errorf("episode %s: %w", id, ErrNotFound)
	}
	return root, err
}

func (c conn) putEpisode(scope Scope, parent EpisodeID, e Episode) (id EpisodeID, err error) {
	found, err := c.query(`SELECT id FROM episodes WHERE node = ? AND version = ?`, e.Node, e.Version).one(&id)
	if found || err != nil {
		return id, err
	}
	passages, size := e.passages(), 0
	for _, passage := range passages {
		size += len(passage)
	}
	row, err := c.insert(`INSERT INTO episodes (parent, node, version, root, depth, project, session, role, label, output, aborted, at, size, passages)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		parent, e.Node, e.Version, e.Root, e.Depth, scope.Project, scope.Session, e.Role, label(e.Tool, e.CallID),
		e.Output, e.Aborted, orNow(e.At), size, len(passages))
	if err != nil {
		return 0, err
	}
	for i, part := range e.Parts {
		text, err := c.putText(part.Text)
		if err != nil {
			return 0, err
		}
		err = c.exec(`INSERT INTO parts VALUES (?, ?, ?, ?, ?)`, row, i, part.Kind, label(part.Name, part.ID), text)
		if err != nil {
			return 0, err
		}
	}
	e.ID, e.Parent = EpisodeID(row), parent
	return e.ID, c.enter(scope.Project, e)
}

// branch returns the ids from the start of a chat to leaf.
func (c conn) branch(leaf EpisodeID) ([]EpisodeID, error) {
	ids, err := column[EpisodeID](c.query(`WITH RECURSIVE up (id, parent) AS (
			SELECT id, parent FROM episodes WHERE id = ?
			UNION ALL SELECT e.id, e.parent FROM up JOIN episodes e ON e.id = up.parent)
		SELECT id FROM up`, leaf))
	slices.Sort(ids)
	return ids, err
}

// episodes calls fn with each episode of ids and its project, in the order of their ids. Unless whole is
// set they hold only their searchable parts, which spares reading images.
func (c conn) episodes(ids []EpisodeID, whole bool, fn func(e Episode, project string)) error {
	var (
		row, e              Episode
		rowProject, project string
		kind                PartKind
		tool, name, body    sealed
	)
	flush := func() {
		if e.ID != 0 {
			fn(e, project)
		}
	}
	err := c.query(`SELECT e.id, parent, node, version, root, depth, project, session, role, e.label, output, aborted, at,
			coalesce(kind, -1), coalesce(p.label, e.label), coalesce(body, e.label)
		FROM episodes e
		LEFT JOIN parts p ON p.episode = e.id AND (? OR kind <= ?)
		LEFT JOIN texts t ON t.id = p.text
		WHERE e.id IN (SELECT value FROM json_each(?)) ORDER BY e.id, ordinal`, whole, PartCall, jsonInts(ids)).
		each(func() error {
			if row.ID != e.ID {
				flush()
				e, project = row, rowProject
				e.Tool, e.CallID = splitLabel(tool)
			}
			if kind >= 0 { // otherwise the episode has no parts, and the other columns are only placeholders
				part := Part{Kind: kind, Text: string(body)}
				part.Name, part.ID = splitLabel(name)
				e.Parts = append(e.Parts, part)
			}
			return nil
		}, &row.ID, &row.Parent, &row.Node, &row.Version, &row.Root, &row.Depth, &rowProject, &row.Session, &row.Role,
			&tool, &row.Output, &row.Aborted, &row.At, &kind, &name, &body)
	if err == nil {
		flush()
	}
	return err
}
