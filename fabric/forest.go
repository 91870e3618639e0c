package fabric

import (
	"context"
	"slices"
)

// A forest is some trees of episodes without their text, and what each session has done in them.
// An episode names only the first session that recorded it, so who else has it must be worked out.
type forest struct {
	ids    []EpisodeID // sorted, so a parent comes before its children
	places map[EpisodeID]place
	visits []visit // by session, and then oldest first
}

type place struct {
	parent EpisodeID
	node   Hash
}

// A visit is a session's request or reply that ended at an episode.
type visit struct {
	session string
	episode EpisodeID
	at      int64
}

// forest reads the trees whose roots a query returns.
func (c conn) forest(roots string, args ...any) (f forest, err error) {
	f.places = map[EpisodeID]place{}
	var id EpisodeID
	var p place
	err = c.query(`SELECT id, parent, node FROM episodes WHERE root IN (`+roots+`)`, slices.Clone(args)...).
		each(func() error { f.ids, f.places[id] = append(f.ids, id), p; return nil }, &id, &p.parent, &p.node)
	if err != nil {
		return f, err
	}
	slices.Sort(f.ids)
	var v visit
	f.visits, err = collect(c.query(`WITH roots AS (`+roots+`) SELECT session, episode, at FROM (
			SELECT session, id AS episode, at, 0 AS later FROM episodes WHERE root IN roots
			UNION ALL SELECT t.session, e.id, t.at, 1 FROM turns t CROSS JOIN episodes e ON e.id IN (t.leaf, t.reply) WHERE e.root IN roots
			UNION ALL SELECT session, head, last_at, 2 FROM chats WHERE root IN roots AND head != 0
		) ORDER BY session, at, later, episode`, args...), &v, &v.session, &v.episode, &v.at)
	return f, err
}

// firstVisits yields each episode that a session has, with the time when the session first had it.
func (f forest) firstVisits(yield func(visit) bool) {
	var session string
	has, walked, nodes := map[EpisodeID]bool{}, map[EpisodeID]bool{}, map[Hash]bool{}
	for _, v := range f.visits {
		if v.session != session {
			session, has, walked, nodes = v.session, map[EpisodeID]bool{}, map[EpisodeID]bool{}, map[Hash]bool{}
		}
		for id := v.episode; id != 0 && (id == v.episode || !walked[id]); id = f.places[id].parent {
			// The way up may lead through another chat's version of a tool result, where this one sent its own.
			if node := f.places[id].node; !has[id] && (id == v.episode || !nodes[node]) {
				if has[id], nodes[node] = true, true; !yield(visit{session, id, v.at}) {
					return
				}
			}
			walked[id] = true
		}
	}
}

// SessionEpisodes calls fn with every episode of a session, on all its branches, oldest first. Those that it
// shares with other sessions are among them.
func (s *Store) SessionEpisodes(ctx context.Context, project, session string, fn func(Episode)) error {
	return failed("read session "+session, s.snapshot(ctx, func(c conn) error {
		f, err := c.forest(`SELECT root FROM chats WHERE project = ?1 AND session = ?2`, project, session)
		if err != nil {
			return err
		}
		var ids []EpisodeID
		own := map[Hash]EpisodeID{}
		has := map[EpisodeID]bool{0: true}
		for v := range f.firstVisits {
			if v.session == session {
				ids, has[v.episode], own[f.places[v.episode].node] = append(ids, v.episode), true, v.episode
			}
		}
		return c.episodes(ids, true, func(e Episode, _ string) {
			if !has[e.Parent] {
				e.Parent = own[f.places[e.Parent].node]
			}
			fn(e)
		})
	}))
}
