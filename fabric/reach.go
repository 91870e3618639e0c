package fabric

import (
	"cmp"
	"slices"
)

// Reach confines a search to what one request may see: its own history, and by choice more.
type Reach struct {
	Tenant Hash
	Root   Hash        // of the request's chat, whose other branches are never searched
	Path   []EpisodeID // the history to search, in order
	Newest []EpisodeID // the rest of it, which is not searched but can make a hit stale
	// Corrections lets what was committed as a correction of a hit be shown with it, whatever its session.
	Corrections bool
	// Shrunk says that the client is known to have replaced results of this chat with less. Without
	// that, a longer version may be another chat's, whose calls and replies happen to be the same.
	Shrunk bool

	// Session adds what was committed to the query's session, and the live branches of the tenant's other
	// chats in it. Project adds the same for every session of the project.
	Session, Project bool
}

// history returns a path, and before each tool result that the client has shrunk, its earlier version.
func (c conn) history(path []EpisodeID, shrunk bool) (strand, error) {
	links, err := c.links(`json_each(?) j CROSS JOIN episodes e ON e.id = j.value`, jsonInts(path))
	if err != nil {
		return nil, err
	}
	if len(links) != len(path) {
		return nil, failed("an episode of the path", ErrNotFound)
	}
	// Call ids repeat across chats, so another version is this chat's only if the turn that followed it is
	// on the path. That turn's ancestors are followed back through the results, which may be several. Two
	// chats can share one of those, so beyond the nearest a version must also have been the latest then.
	var history strand
	var follower link
	var ancestor EpisodeID
	for i, l := range slices.Backward(links) {
		l.index = i
		history = append(history, l)
		switch {
		case !l.tool:
			follower, ancestor = l, l.parent
		case ancestor == l.id:
			ancestor = l.parent
		case ancestor != 0 && shrunk:
			old, ours := link{id: ancestor, tool: true, index: -1}, false
			_, err := c.query(`SELECT old.parent, old.passages, old.at / 1000000000, old.node = e.node AND old.size > e.size AND (old.id = ?3
					OR NOT EXISTS (SELECT 1 FROM episodes v WHERE v.node = e.node AND v.id > old.id AND v.id < ?4))
				FROM episodes old, episodes e WHERE old.id = ?1 AND e.id = ?2`, old.id, l.id, follower.parent, follower.id).
				one(&old.parent, &old.passages, &old.at, &ours)
			if err != nil {
				return nil, err
			}
			if ancestor = old.parent; ours {
				history = append(history, old)
			}
		}
	}
	slices.Reverse(history)
	return history, nil
}

// mostChats bounds how many other chats one search reads: this many recent ones, and as many that match.
const mostChats = 8

// visible is the condition on chats that a query may read. Its arguments come from [conn.visibility].
const visible = `c.project = +?1 AND c.root != ?2 AND (?3 OR c.committed OR c.tenant IN (SELECT unhex(value) FROM json_each(?4))) AND (?5 OR c.session = ?6)`

func (c conn) visibility(q Query, more ...any) []any {
	reach, tenants := cmp.Or(q.Reach, &Reach{}), q.tenants()
	return append([]any{q.Project, reach.Root, tenants == nil, c.jsonHashes(tenants), reach.Project, q.Session}, more...)
}

func (q Query) tenants() []Hash {
	if q.Reach != nil {
		return []Hash{q.Reach.Tenant}
	}
	return q.Tenants
}

// readable returns, in order, those of episodes that were committed or that tenants recorded. Nil is every tenant.
func (c conn) readable(tenants []Hash, episodes []EpisodeID) ([]EpisodeID, error) {
	if tenants == nil || len(episodes) == 0 {
		return episodes, nil
	}
	return column[EpisodeID](c.query(`SELECT e.id FROM json_each(?) j CROSS JOIN episodes e ON e.id = j.value
		WHERE EXISTS (SELECT 1 FROM chats c INDEXED BY chats_by_root
			WHERE c.root = e.root AND (c.committed OR c.tenant IN (SELECT unhex(value) FROM json_each(?))))
		ORDER BY j.key`, jsonInts(episodes), c.jsonHashes(tenants)))
}

// witnesses returns those of episodes that may tell a search that a hit is out of date. For a request they
// are what it could recall itself, and its newest messages.
func (x *search) witnesses(c conn, episodes []EpisodeID) ([]EpisodeID, error) {
	if x.Reach == nil {
		return c.readable(x.Tenants, episodes)
	}
	unseen := func(id EpisodeID) bool {
		_, laidOut := slices.BinarySearch(x.ids, id)
		return !laidOut && !slices.Contains(x.Reach.Newest, id)
	}
	var others []strand
	if x.wide && slices.ContainsFunc(episodes, unseen) { // the layout has only some of the visible chats
		heads, err := c.chatsOf(x.Query, episodes)
		if err == nil {
			others, err = c.branches(heads)
		}
		if err != nil {
			return nil, err
		}
	}
	live := slices.Concat(others...)
	return slices.DeleteFunc(episodes, func(id EpisodeID) bool {
		return unseen(id) && !slices.ContainsFunc(live, func(l link) bool { return l.id == id })
	}), nil
}

// recentChats returns the heads of the session's latest visible chats, with its committed episodes first.
func (c conn) recentChats(q Query) ([]EpisodeID, error) {
	return column[EpisodeID](c.query(`SELECT head FROM chats c WHERE `+visible+` AND c.session = +?6
		ORDER BY committed DESC, last_at DESC LIMIT +?7`, c.visibility(q, mostChats)...))
}

// chatsOf returns the heads of the visible chats that hold the first of episodes.
func (c conn) chatsOf(q Query, episodes []EpisodeID) ([]EpisodeID, error) {
	return column[EpisodeID](c.query(`SELECT head
		FROM (SELECT e.root, min(j.key) AS rank FROM json_each(?7) j CROSS JOIN episodes e ON e.id = j.value GROUP BY e.root) r
		CROSS JOIN chats c INDEXED BY chats_by_root ON c.root = r.root WHERE `+visible+` ORDER BY rank LIMIT +?8`,
		c.visibility(q, jsonInts(episodes), mostChats)...))
}
