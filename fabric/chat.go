package fabric

import (
	"context"
	"time"
)

// A chat is one tree under one session name.
type chat struct {
	scope     Scope
	root      Hash
	head      EpisodeID // where its live branch ends
	at        time.Time
	turns     int
	committed bool
}

// advance moves a chat's live branch and adds to its turns.
func (c conn) advance(to chat) error {
	return c.exec(`INSERT INTO chats VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)
		ON CONFLICT DO UPDATE SET head = ?6, turns = turns + ?7, first_at = min(first_at, ?8), last_at = max(last_at, ?8)`,
		to.scope.Project, to.scope.Session, to.scope.Tenant, to.root, to.committed, to.head, to.turns, to.at)
}

// SessionInfo sums up a session. One that holds only committed episodes has no turns.
type SessionInfo struct {
	Scope       Scope
	Turns       int
	Messages    int // on its chats' live branches
	First, Last time.Time
}

// Sessions returns the sessions of tenants, or of everyone if it is nil, most recently used first.
// A limit of 0 returns them all.
func (s *Store) Sessions(ctx context.Context, tenants []Hash, limit int) (sessions []SessionInfo, err error) {
	err = s.read(ctx, func(c conn) error {
		var row SessionInfo
		sessions, err = collect(c.query(`SELECT tenant, project, session, sum(turns),
				coalesce(sum((SELECT depth + 1 - committed FROM episodes WHERE id = head)), 0), min(first_at), max(last_at) FROM chats
			WHERE ? OR tenant IN (SELECT unhex(value) FROM json_each(?))
			GROUP BY project, session, tenant ORDER BY max(last_at) DESC LIMIT +?`,
			tenants == nil, c.jsonHashes(tenants), sqlLimit(limit)),
			&row, &row.Scope.Tenant, &row.Scope.Project, &row.Scope.Session, &row.Turns, &row.Messages, &row.First, &row.Last)
		return err
	})
	return sessions, failed("list sessions", err)
}

// SessionNames returns a project's sessions that tenants (nil for all) may read in, most recently used first.
func (s *Store) SessionNames(ctx context.Context, project string, tenants []Hash) (names []string, err error) {
	err = s.read(ctx, func(c conn) error {
		names, err = column[string](c.query(`SELECT session FROM chats WHERE project = ? AND (committed OR `+ofTenants+`)
			GROUP BY session ORDER BY max(last_at) DESC`, project, tenants == nil, c.jsonHashes(tenants)))
		return err
	})
	return names, failed("list sessions", err)
}

func sqlLimit(limit int) int {
	if limit <= 0 {
		return -1
	}
	return limit
}
