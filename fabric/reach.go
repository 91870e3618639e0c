package fabric

import (
	"cmp"
	"slices"
	"time"
)

// Reach confines a search to what one request may see: its own history, and by choice more.
type Reach struct {
	Tenant Hash
	Root   Hash        // of the request's chat, whose other branches are never searched
	Path   []EpisodeID // the history to search, in order

	// Session adds what was committed to the query's session, and the live branches of the tenant's other
	// chats in it. Project adds the same for every session of the project.
	Session, Project bool
}

// A link is an episode as ranking sees it, without its text.
type link struct {
	id, parent EpisodeID
	passages   int
	at         time.Time
	tool       bool
	index      int // in Reach.Path, or -1
}

// A strand is consecutive episodes of one chat.
type strand []link

// links returns the episodes that a statement names in the table ids, in its order.
func (c conn) links(with string, args ...any) (strand, error) {
	l := link{index: -1}
	return collect(c.query(with+` SELECT e.id, e.parent, passages, at, role = 'tool' FROM ids CROSS JOIN episodes e ON e.id = ids.id`, args...),
		&l, &l.id, &l.parent, &l.passages, &l.at, &l.tool)
}

// history returns a path, and before each tool result that the client has shrunk, its earlier version.
func (c conn) history(path []EpisodeID) (strand, error) {
	links, err := c.links(`WITH ids (id) AS (SELECT value FROM json_each(?))`, jsonInts(path))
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
		case ancestor != 0:
			old, ours := link{id: ancestor, tool: true, index: -1}, false
			_, err := c.query(`SELECT old.parent, old.passages, old.at, old.node = e.node AND old.size > e.size AND (old.id = ?3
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

// visible is the condition on chats that a query may read. Its arguments come from [Query.visibility].
const visible = `c.project = ?1 AND c.root != ?2 AND (?3 OR c.committed OR c.tenant = ?4) AND (?5 OR c.session = ?6)`

func (q Query) visibility(more ...any) []any {
	reach := cmp.Or(q.Reach, &Reach{})
	return append([]any{q.Project, reach.Root, q.Reach == nil, reach.Tenant, reach.Project, q.Session}, more...)
}

// recentChats returns the heads of the session's latest visible chats, with its committed episodes first.
func (c conn) recentChats(q Query) ([]EpisodeID, error) {
	return column[EpisodeID](c.query(`SELECT head FROM chats c WHERE `+visible+` AND c.session = ?6
		ORDER BY committed DESC, last_at DESC LIMIT ?7`, q.visibility(mostChats)...))
}

// chatsOf returns the heads of the visible chats that hold the first of episodes.
func (c conn) chatsOf(q Query, episodes []EpisodeID) ([]EpisodeID, error) {
	return column[EpisodeID](c.query(`SELECT head
		FROM (SELECT e.root, min(j.key) AS rank FROM json_each(?7) j CROSS JOIN episodes e ON e.id = j.value GROUP BY e.root) r
		CROSS JOIN chats c INDEXED BY chats_by_root ON c.root = r.root WHERE `+visible+` ORDER BY rank LIMIT ?8`,
		q.visibility(jsonInts(episodes), mostChats)...))
}

// branches returns the episodes that lead to heads.
func (c conn) branches(heads []EpisodeID) ([]strand, error) {
	links, err := c.links(`WITH RECURSIVE ids (id) AS (SELECT value FROM json_each(?)
		UNION SELECT parent FROM ids CROSS JOIN episodes e ON e.id = ids.id)`, jsonInts(heads))
	return chain(links), err
}

// surroundings returns seeds with the two episodes before and after each.
func (c conn) surroundings(seeds []EpisodeID) ([]strand, error) {
	links, err := c.links(`WITH seeds (id) AS (SELECT value FROM json_each(?)),
		parents (id) AS (SELECT parent FROM episodes WHERE id IN seeds),
		children (id) AS (SELECT id FROM episodes WHERE parent IN seeds),
		ids (id) AS (SELECT id FROM seeds UNION SELECT id FROM parents UNION SELECT id FROM children
			UNION SELECT parent FROM episodes WHERE id IN parents UNION SELECT id FROM episodes WHERE parent IN children)`, jsonInts(seeds))
	return chain(links), err
}

// chain strings links together by their parents. Where a chat forks, a new strand starts.
func chain(links []link) (strands []strand) {
	slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.id, b.id) })
	ends := map[EpisodeID]int{}
	for _, l := range links {
		i, continues := ends[l.parent]
		if !continues {
			i, strands = len(strands), append(strands, nil)
		}
		delete(ends, l.parent)
		ends[l.id], strands[i] = i, append(strands[i], l)
	}
	return strands
}
