package fabric

import (
	"context"
	"time"
)

// HostChat is a chat that an agent host runs without the proxy, and reports message by message.
// It counts as committed to its session, and has a tree of its own there.
type HostChat struct {
	Project, Session string
	ID               string // the host's own name for it
}

// Root returns the root of the chat's tree.
func (h HostChat) Root() Hash {
	return Sum([]byte("hosted"), []byte(h.Project), []byte(h.Session), []byte(h.ID))
}

// HostMessage is a message of a [HostChat].
type HostMessage struct {
	// ID, if the host has one, is what the message is known by, since hosts shrink old results in place.
	ID                 string
	Role, Tool, CallID string
	Parts              []Part
}

// RecordHosted stores messages that follow after, which is 0 at the chat's start, and makes the last one the end of its
// live branch. Those that are stored already keep their ids. If after is not of this chat, the error is [ErrNotFound].
func (s *Store) RecordHosted(ctx context.Context, h HostChat, after EpisodeID, messages []HostMessage) ([]EpisodeID, error) {
	scope, root, ids := Scope{Project: h.Project, Session: h.Session}, h.Root(), make([]EpisodeID, len(messages))
	err := s.write(ctx, func(c conn) error {
		last, err := c.hosted(root, after)
		for i := 0; i < len(messages) && err == nil; i++ {
			last, err = c.putHosted(scope, last, messages[i])
			ids[i] = last.ID
		}
		if err != nil || last.ID == 0 {
			return err
		}
		return c.advance(chat{scope: scope, root: root, head: last.ID, at: orNow(time.Time{}), committed: true})
	})
	if err != nil {
		return nil, failed("record a host's messages", err)
	}
	s.recorded()
	return ids, nil
}

// HostedBranch returns the ids from the start of a chat to head, which may be 0.
func (s *Store) HostedBranch(ctx context.Context, h HostChat, head EpisodeID) (ids []EpisodeID, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		if _, err = c.hosted(h.Root(), head); err == nil {
			ids, err = c.branch(head)
		}
		return err
	})
	return ids, failed("read the chat up to "+head.String(), err)
}

// hosted returns the place of an episode in a tree, or for id 0 the place before the first.
func (c conn) hosted(root Hash, id EpisodeID) (Episode, error) {
	e := Episode{ID: id, Root: root, Node: root}
	if id == 0 {
		return e, nil
	}
	found, err := c.query(`SELECT node, depth FROM episodes WHERE id = ? AND root = ?`, id, root).one(&e.Node, &e.Depth)
	if err == nil && !found {
		err = ErrNotFound
	}
	return e, err
}

func (c conn) putHosted(scope Scope, parent Episode, m HostMessage) (e Episode, err error) {
	e = Episode{Root: parent.Root, Depth: parent.Depth + 1, Tool: m.Tool, CallID: m.CallID, Parts: m.Parts, Session: scope.Session}
	if e.Role, err = oneOf("role", m.Role, Roles); err != nil {
		return e, err
	}
	fields := [][]byte{[]byte(e.Role), []byte(m.Tool), []byte(m.CallID)}
	for _, part := range m.Parts {
		fields = append(fields, []byte(part.ID), []byte(part.Name), []byte(part.Text))
	}
	e.Version = Sum(fields...)
	if e.Node = Sum(parent.Node[:], e.Version[:]); m.ID != "" {
		e.Node = Sum(parent.Node[:], []byte("id"), []byte(m.ID))
	}
	found, err := c.query(`SELECT id FROM episodes WHERE node = ?`, e.Node).one(&e.ID)
	if err == nil && !found {
		e.At = orNow(time.Time{})
		e.ID, err = c.putEpisode(scope, parent.ID, e)
	}
	return e, err
}
