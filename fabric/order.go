package fabric

import (
	"context"
	"time"
)

// Chat is one tree under one session name, or what was committed to a session.
type Chat struct {
	Scope     Scope
	Root      Hash
	Head      EpisodeID // where its live branch ends
	Committed bool
	// Turn, if set, is the turn that ended at Head. Another branch may have a later one.
	Turn int64
}

// Chats returns a session's chats of tenants (nil for all), and its committed episodes as one more.
// The one that is most surely in use comes first: a lone request, such as for a title, ranks last.
func (s *Store) Chats(ctx context.Context, project, session string, tenants []Hash) (chats []Chat, err error) {
	err = s.read(ctx, func(c conn) error {
		row := Chat{Scope: Scope{Project: project, Session: session}}
		chats, err = collect(c.query(`SELECT tenant, root, head, committed FROM chats
			WHERE project = ? AND session = ? AND (committed OR turns > 0 AND `+ofTenants+`) ORDER BY committed, turns > 1 DESC, last_at DESC`,
			project, session, tenants == nil, c.jsonHashes(tenants)), &row, &row.Scope.Tenant, &row.Root, &row.Head, &row.Committed)
		return err
	})
	return chats, failed("list a session's chats", err)
}

// LatestTurn returns a proxied chat's latest turn.
func (s *Store) LatestTurn(ctx context.Context, chat Chat) (Turn, error) {
	id := chat.Turn
	err := s.read(ctx, func(c conn) error {
		if id != 0 {
			return nil
		}
		_, err := c.query(`SELECT t.id FROM turns t CROSS JOIN episodes e ON e.id = t.leaf WHERE t.session = ? AND e.root = ? ORDER BY t.id DESC LIMIT 1`,
			chat.Scope.Session, chat.Root).one(&id)
		return err
	})
	if err != nil {
		return Turn{}, failed("find the latest turn", err)
	}
	turns, err := s.Turns(ctx, TurnFilter{ID: id, Limit: 1})
	if err == nil && (id == 0 || turns == nil) {
		err = failed("find the latest turn", ErrNotFound)
	}
	if err != nil {
		return Turn{}, err
	}
	return turns[0], nil
}

// OrderKind says what an [Order] asks of a chat's prompt.
type OrderKind int

// The kinds of order, as they are to be carried out.
const (
	AppliedPlan OrderKind = iota // ID is a PlanID, made for the path up to End
	ClosedFold                   // ID is a FoldID, from message Start to End
	OpenedFold                   // ID is a FoldID of the chat's session, opened At
)

// Order is something that was done to a chat from outside its requests.
type Order struct {
	Kind  OrderKind
	ID    int64
	Start int
	End   Place
	At    time.Time
}

// Orders returns a chat's orders. Every request asks, so it is one statement, on indexes.
func (s *Store) Orders(ctx context.Context, scope Scope, root Hash) (orders []Order, err error) {
	err = s.read(ctx, func(c conn) error {
		var o Order
		orders, err = collect(c.query(`SELECT 0, plan, 0, depth, node, 0 FROM applied WHERE project = ?1 AND session = ?2 AND root = ?3
			UNION ALL SELECT 1, fold, start, depth, node, closed_at FROM traces t CROSS JOIN folds f ON f.id = t.fold
				WHERE t.project = ?1 AND t.session = ?2 AND root = ?3 AND closed_at > 0
			UNION ALL SELECT 2, id, 0, 0, ?3, opened_at FROM folds WHERE project = ?1 AND session = ?2 AND closed_at = 0
			ORDER BY 1, 6`, scope.Project, scope.Session, root), &o, &o.Kind, &o.ID, &o.Start, &o.End.Depth, &o.End.Node, &o.At)
		return err
	})
	return orders, failed("read a chat's orders", err)
}

// Apply makes a stored plan the chat's, for the paths that go through end.
func (s *Store) Apply(ctx context.Context, chat Chat, end Place, plan PlanID) error {
	return failed("apply a plan", s.write(ctx, func(c conn) error {
		return c.exec(`INSERT INTO applied VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET depth = ?4, node = ?5, plan = ?6`,
			chat.Scope.Project, chat.Scope.Session, chat.Root, end.Depth, end.Node, plan)
	}))
}
