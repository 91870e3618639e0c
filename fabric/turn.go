package fabric

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// Turn is one request and its outcome.
type Turn struct {
	ID          int64
	Scope       Scope
	At          time.Time // now, if unset
	Leaf, Reply EpisodeID // the request's last message, and the answer; 0 for none
	Head        []string  // what is outside the tree: the system prompt, tools and later system messages
	Plan        PlanID
	Receipt     []byte
}

// RecordTurn stores a turn, its marks, and its reply if there is one, as a child of t.Leaf.
func (s *Store) RecordTurn(ctx context.Context, t Turn, reply *Episode, marks ...Mark) (turnID int64, replyID EpisodeID, err error) {
	t.At = orNow(t.At)
	err = s.write(ctx, func(c conn) error {
		root, err := c.rootOf(t.Leaf)
		if err != nil {
			return err
		}
		if reply != nil {
			if t.Reply, err = c.putEpisode(t.Scope, t.Leaf, *reply); err != nil {
				return err
			}
		}
		head, err := c.putTexts(t.Head)
		if err != nil {
			return err
		}
		t.ID, err = c.insert(`INSERT INTO turns (tenant, project, session, at, leaf, reply, head, plan, receipt)
			VALUES (?, ?, ?, ?, ?, ?, ?, coalesce((SELECT id FROM plans WHERE id = ?), 0), ?)`,
			t.Scope.Tenant, t.Scope.Project, t.Scope.Session, t.At, t.Leaf, t.Reply, head, t.Plan, sealed(t.Receipt))
		if err != nil {
			return err
		}
		for _, mark := range marks {
			if err := c.putMark(t.Scope, mark); err != nil {
				return err
			}
		}
		return c.advance(chat{scope: t.Scope, root: root, head: cmp.Or(t.Reply, t.Leaf), at: t.At, turns: 1})
	})
	if err != nil {
		return 0, 0, failed("record a turn", err)
	}
	s.recorded()
	return t.ID, t.Reply, nil
}

// TurnFilter selects turns. A zero field selects all.
type TurnFilter struct {
	ID, After        int64 // exactly this id; only larger ids
	Session, Project string
	Tenants          []Hash // nil for all; empty for none
	Limit            int
}

// Turns returns the selected turns, newest first. Head is filled only when f.ID is set.
func (s *Store) Turns(ctx context.Context, f TurnFilter) (turns []Turn, err error) {
	err = s.read(ctx, func(c conn) error {
		// Only the conditions in use are written out, so that SQLite can choose an index for them.
		conditions, args := []string{"id > ?"}, []any{f.After}
		where := func(used bool, condition string, arg any) {
			if used {
				conditions, args = append(conditions, condition), append(args, arg)
			}
		}
		where(f.ID != 0, "id = ?", f.ID)
		where(f.Session != "", "session = ?", f.Session)
		where(f.Project != "", "project = ?", f.Project)
		where(f.Tenants != nil, "tenant IN (SELECT unhex(value) FROM json_each(?))", c.jsonHashes(f.Tenants))

		var t Turn
		var head string
		turns, err = collect(c.query(`SELECT id, tenant, project, session, at, leaf, reply, head, plan, receipt FROM turns
			WHERE `+strings.Join(conditions, " AND ")+` ORDER BY id DESC LIMIT +?`, append(args, sqlLimit(f.Limit))...),
			&t, &t.ID, &t.Scope.Tenant, &t.Scope.Project, &t.Scope.Session, &t.At, &t.Leaf, &t.Reply, &head, &t.Plan, (*sealed)(&t.Receipt))
		if err == nil && f.ID != 0 && len(turns) == 1 {
			turns[0].Head, err = c.texts(head)
		}
		return err
	})
	return turns, failed("list turns", err)
}
