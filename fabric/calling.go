package fabric

import (
	"context"
	"time"
)

// latestTurns is how far back [Store.Calling] looks. Few chats run at once on one server.
const latestTurns = 32

// Calling returns the chat of tenants (nil for all) that waits for a tool: its latest reply, made since then,
// has the call that fits best. Of equals it is the most recent, and a fit of 0 is no match.
func (s *Store) Calling(ctx context.Context, project string, tenants []Hash, since time.Time, fit func(call Part) int) (scope Scope, found bool, err error) {
	err = s.read(ctx, func(c conn) error {
		var t Turn
		turns, err := collect(c.query(`SELECT t.tenant, t.session, t.reply
			FROM (SELECT * FROM turns ORDER BY id DESC LIMIT ?1) t CROSS JOIN episodes e ON e.id = t.reply
			CROSS JOIN chats c ON (c.project, c.session, c.tenant, c.root) = (t.project, t.session, t.tenant, e.root) AND c.head = t.reply
			WHERE t.project = ?2 AND t.at >= ?3 AND (?4 OR t.tenant IN (SELECT unhex(value) FROM json_each(?5))) ORDER BY t.id DESC`,
			latestTurns, project, since, tenants == nil, c.jsonHashes(tenants)), &t, &t.Scope.Tenant, &t.Scope.Session, &t.Reply)
		best := 0
		for i := 0; i < len(turns) && err == nil; i++ {
			err = c.episodes([]EpisodeID{turns[i].Reply}, false, func(e Episode, _ string) {
				for _, part := range e.Parts {
					if part.Kind != PartCall {
						continue
					}
					if n := fit(part); n > best {
						best, found = n, true
						scope = Scope{Tenant: turns[i].Scope.Tenant, Project: project, Session: turns[i].Scope.Session}
					}
				}
			})
		}
		return err
	})
	return scope, found, failed("find the calling chat", err)
}
