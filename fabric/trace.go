package fabric

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"slices"
)

// Place is a message in a chat's tree, counting from 0.
type Place struct {
	Depth int
	Node  Hash
}

// Trace is a fold's stretch of one chat. A fold has at most two: the episodes
// that were committed to its session, and the turns of one proxied chat.
type Trace struct {
	Chat
	// Start is the first message of the stretch, and End the last that a request held.
	Start    int
	End      Place
	Episodes []EpisodeID
}

// ClaimFold gives an open fold to the chat whose message at is the result of opening it. The fold
// then starts at message start. It reports false if the fold is closed, or another chat came first.
func (s *Store) ClaimFold(ctx context.Context, id FoldID, scope Scope, root Hash, at Place, start int) (claimed bool, err error) {
	err = s.write(ctx, func(c conn) error {
		claimed, err = c.query(`SELECT id FROM folds WHERE id = ?1 AND closed_at = 0 AND NOT EXISTS (SELECT 1 FROM traces WHERE fold = ?1)`, id).one(&id)
		if !claimed {
			return err
		}
		return c.putTrace(id, Trace{Scope: scope, Root: root, Start: start, End: at})
	})
	return claimed && err == nil, failed("claim "+id.String(), err)
}

func (c conn) putTrace(id FoldID, t Trace) error {
	return c.exec(`INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, t.Committed, t.Scope.Tenant, t.Scope.Project, t.Scope.Session, t.Root, t.Start, t.End.Depth, t.End.Node, jsonInts(t.Episodes))
}

// Traces returns what has joined a fold, committed episodes first. tenants is as for [Store.CloseFold].
func (s *Store) Traces(ctx context.Context, f Fold, tenants []Hash) (traces []Trace, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		if f.IsOpen() {
			traces, err = c.openTraces(f, tenants)
		} else {
			traces, err = c.storedTraces(f.ID)
		}
		return err
	})
	return traces, failed("read the trace of "+f.ID.String(), err)
}

// Episodes returns episodes by id, in order.
func (s *Store) Episodes(ctx context.Context, ids []EpisodeID) (episodes []Episode, err error) {
	err = s.read(ctx, func(c conn) error {
		return c.episodes(ids, false, func(e Episode, _ string) { episodes = append(episodes, e) })
	})
	return episodes, failed("read episodes", err)
}

func (c conn) storedTraces(id FoldID) (traces []Trace, err error) {
	var t Trace
	var list []byte
	err = c.query(`SELECT committed, tenant, project, session, root, start, depth, node, episodes FROM traces WHERE fold = ? ORDER BY committed DESC`, id).
		each(func() error {
			traces = append(traces, t)
			return json.Unmarshal(list, &traces[len(traces)-1].Episodes)
		}, &t.Committed, &t.Scope.Tenant, &t.Scope.Project, &t.Scope.Session, &t.Root, &t.Start, &t.End.Depth, &t.End.Node, &list)
	return traces, err
}

func (c conn) openTraces(f Fold, tenants []Hash) ([]Trace, error) {
	committed, err := c.committedTrace(f)
	if err != nil {
		return nil, err
	}
	proxied, err := c.proxiedTrace(f, tenants)
	return slices.DeleteFunc([]Trace{committed, proxied}, func(t Trace) bool { return len(t.Episodes) == 0 }), err
}

func (c conn) committedTrace(f Fold) (t Trace, err error) {
	t.Scope, t.Committed = Scope{Project: f.Scope.Project, Session: f.Scope.Session}, true
	found, err := c.query(`SELECT c.root, head, node FROM chats c JOIN episodes e ON e.id = c.head
		WHERE c.project = ? AND c.session = ? AND committed ORDER BY c.last_at DESC LIMIT 1`,
		t.Scope.Project, t.Scope.Session).one(&t.Root, &t.Head, &t.End.Node)
	if !found {
		return t, err
	}
	// Places are counted along the branch: a host's chat has others, and an episode's depth counts forgotten ones.
	branch, err := c.branch(t.Head)
	t.Episodes = above(branch, f.afterEpisode)
	t.Start, t.End.Depth = len(branch)-len(t.Episodes), len(branch)-1
	return t, err
}

// proxiedTrace follows the chat that claimed the fold, or else the one that its session was running.
func (c conn) proxiedTrace(f Fold, tenants []Hash) (Trace, error) {
	claims, err := c.storedTraces(f.ID)
	t, claimed := Trace{}, len(claims) > 0
	if claimed {
		t = claims[0]
	} else if err == nil {
		t, err = c.runningChat(f, tenants)
	}
	if err != nil || t.Root == (Hash{}) {
		return t, err
	}
	path, turn, err := c.latestThrough(f, t)
	if path == nil && err == nil && !claimed {
		// The client has changed the message at which the chat stood, so the fold starts with what is new.
		t.End.Depth = -1
		path, turn, err = c.latestThrough(f, t)
		t.Start = max(0, slices.IndexFunc(path, func(e Episode) bool { return e.ID > f.afterEpisode }))
	}
	if path == nil {
		return Trace{}, err
	}
	if !claimed && t.Start < len(path) {
		// The reply to the turn before belongs to that turn, unless its results came inside the fold.
		if next := t.Start + 1; path[t.Start].Role == "assistant" && (next == len(path) || path[next].Role != "tool") {
			t.Start++
		}
	}
	last := path[len(path)-1]
	t.End, t.Head, t.Turn, t.Episodes = Place{len(path) - 1, last.Node}, cmp.Or(turn.Reply, last.ID), turn.ID, nil
	for _, e := range path[min(t.Start, len(path)):] {
		t.Episodes = append(t.Episodes, e.ID)
	}
	if turn.Reply != 0 && t.Start <= len(path) {
		t.Episodes = append(t.Episodes, turn.Reply)
	}
	return t, nil
}

// runningChat returns, with End where it stood then, the session's chat that ran last before the fold and went
// on in it, or failing that the busiest. So a request for a title, or a subagent beside it, is passed over.
func (c conn) runningChat(f Fold, tenants []Hash) (t Trace, err error) {
	t.Scope, t.End.Depth = f.Scope, -1
	var before EpisodeID
	_, err = c.query(`SELECT tenant, root, coalesce((SELECT leaf FROM turns WHERE id = last), 0) FROM (
			SELECT t.tenant, e.root, count(*) AS n, (SELECT b.id FROM turns b JOIN episodes l ON l.id = b.leaf
				WHERE b.session = t.session AND b.id <= ?1 AND l.root = e.root ORDER BY b.id DESC LIMIT 1) AS last
			FROM turns t JOIN episodes e ON e.id = t.leaf WHERE t.id > ?1 AND t.project = ?2 AND t.session = ?3 AND `+ofTenants+` GROUP BY e.root)
		ORDER BY last DESC NULLS LAST, n DESC LIMIT 1`,
		f.afterTurn, f.Scope.Project, f.Scope.Session, tenants == nil, c.jsonHashes(tenants)).one(&t.Scope.Tenant, &t.Root, &before)
	if err == nil && before != 0 {
		_, err = c.query(`SELECT depth, node FROM episodes WHERE id = ?`, before).one(&t.End.Depth, &t.End.Node)
	}
	t.Start = t.End.Depth + 1
	return t, err
}

// mostBranches bounds the turns of other branches, such as a subagent's with the same opening, that are passed over.
const mostBranches = 256

// latestThrough returns the fold's latest turn that passes through t.End, and its messages without their text.
func (c conn) latestThrough(f Fold, t Trace) (path []Episode, turn Turn, err error) {
	turns, err := collect(c.query(`SELECT t.id, leaf, reply FROM turns t JOIN episodes e ON e.id = t.leaf
		WHERE t.id > ? AND t.session = ? AND e.root = ? AND e.depth >= ? ORDER BY t.id DESC LIMIT ?`,
		f.afterTurn, t.Scope.Session, t.Root, t.End.Depth, mostBranches), &turn, &turn.ID, &turn.Leaf, &turn.Reply)
	for i := 0; i < len(turns) && err == nil; i++ {
		var ids []EpisodeID
		if ids, err = c.branch(turns[i].Leaf); err != nil {
			break
		}
		var e Episode
		path, err = collect(c.query(`SELECT id, node, role FROM episodes WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id`, jsonInts(ids)), &e, &e.ID, &e.Node, &e.Role)
		if at := t.End.Depth; err == nil && at < len(path) && (at < 0 || path[at].Node == t.End.Node) {
			return path, turns[i], nil
		}
	}
	return nil, Turn{}, err
}
