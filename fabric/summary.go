package fabric

import (
	"cmp"
	"context"
	"encoding/binary"
	"strconv"
	"time"

	"sakur4/ledger"
)

// SummaryID identifies a summary. It stays when the summary is redone.
type SummaryID int64

// String returns the id as users see it, such as "atlas_7".
func (id SummaryID) String() string { return "atlas_" + strconv.FormatInt(int64(id), 10) }

// Summary is an entry of the Semantic Atlas: sentences or lines from an episode, or from a code symbol.
type Summary struct {
	ID      SummaryID
	Project string
	Episode EpisodeID // or 0 for a symbol
	Name    string    // of the symbol, or of the file that the episode shows
	Source  Hash      // of what was summarised
	Text    string
}

func (c conn) summaries(where string, args ...any) (summaries []Summary, err error) {
	var s Summary
	var body sealed
	err = c.query(`SELECT s.id, s.project, coalesce(s.episode, 0), s.source, s.body FROM summaries s WHERE `+where+` ORDER BY s.id`, args...).
		each(func() error {
			s.Name, s.Text = splitLabel(body)
			summaries = append(summaries, s)
			return nil
		}, &s.ID, &s.Project, &s.Episode, &s.Source, &body)
	return summaries, err
}

// SymbolSummaries returns the summaries of a project's symbols: the named ones, or all if none is named.
func (s *Store) SymbolSummaries(ctx context.Context, project string, names ...string) (summaries []Summary, err error) {
	hashes := make([]Hash, len(names))
	for i, name := range names {
		hashes[i] = Sum([]byte(name))
	}
	err = s.read(ctx, func(c conn) error {
		if len(names) == 0 {
			summaries, err = c.summaries(`project = ? AND symbol > x''`, project)
		} else {
			summaries, err = c.summaries(`project = ? AND symbol IN (SELECT unhex(value) FROM json_each(?))`, project, c.jsonHashes(hashes))
		}
		return err
	})
	return summaries, failed("read summaries", err)
}

// PutSummaries removes some summaries and then stores others, which may take over their ids. It skips those
// whose source has a summary already, and returns how many it stored.
func (s *Store) PutSummaries(ctx context.Context, summaries []Summary, removed ...SummaryID) (stored int, err error) {
	if len(summaries)+len(removed) == 0 {
		return 0, nil
	}
	err = s.write(ctx, func(c conn) error {
		stored = 0
		if err := c.exec(`DELETE FROM summaries WHERE id IN (SELECT value FROM json_each(?))`, jsonInts(removed)); err != nil {
			return err
		}
		for _, summary := range summaries {
			var symbol any
			if summary.Episode == 0 {
				symbol = Sum([]byte(summary.Name))
			}
			id, err := c.insert(`INSERT INTO summaries VALUES (nullif(?, 0), ?, nullif(?, 0), ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
				summary.ID, summary.Project, summary.Episode, symbol, summary.Source, label(summary.Name, summary.Text), time.Now())
			if err != nil {
				return err
			}
			if id != 0 {
				stored++
			}
		}
		return nil
	})
	return stored, failed("store summaries", err)
}

// Source is an episode as a summary needs it.
type Source struct {
	Summary // all but its ID and Text
	Body    string
	Output  bool
}

// Sources returns those of episodes that still hold, and have something to summarise.
func (s *Store) Sources(ctx context.Context, episodes []EpisodeID) (sources []Source, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		readings, err := c.readings(episodes)
		if err != nil {
			return err
		}
		var all []Source
		var hits []Hit
		err = c.episodes(episodes, false, func(e Episode, project string) {
			source := Source{Project: project, Episode: e.ID, Source: e.Version, Body: e.text(), Output: e.isOutput()}
			if r, ok := readings[e.ID]; ok {
				shown, _ := r.read().Showed(source.Body)
				if source.Name, source.Source = shown.Path, r.contents; shown.Missing {
					return
				}
			}
			if source.Output {
				source.Body = ledger.Body(source.Body)
			}
			all, hits = append(all, source), append(hits, Hit{Kind: SummaryHit, Episode: e.ID, Output: source.Output})
		})
		if err == nil {
			err = new(search).revise(c, hits)
		}
		sources = nil
		for i, hit := range hits {
			if hit.Stale == nil {
				sources = append(sources, all[i])
			}
		}
		return err
	})
	return sources, failed("read episodes to summarise", err)
}

// Unsummarised returns the next few episodes in (after, upto] that lack a summary, and either show a file or
// have size bytes to search.
func (s *Store) Unsummarised(ctx context.Context, after, upto EpisodeID, size, limit int) (episodes []EpisodeID, err error) {
	err = s.read(ctx, func(c conn) error {
		episodes, err = column[EpisodeID](c.query(`SELECT id FROM episodes e WHERE id > ? AND id <= ? AND passages > 0
			AND (size >= ? OR EXISTS (SELECT 1 FROM readings WHERE episode = e.id))
			AND NOT EXISTS (SELECT 1 FROM summaries WHERE episode = e.id) ORDER BY id LIMIT ?`, after, upto, size, limit))
		return err
	})
	return episodes, failed("find episodes to summarise", err)
}

// settledKey names the setting that holds the episode up to which the atlas is complete and current.
const settledKey = "atlas settled"

func (c conn) settled() (EpisodeID, error) {
	var value sealed
	_, err := c.query(`SELECT value FROM settings WHERE key = ?`, settledKey).one(&value)
	id, _ := binary.Varint(value)
	return EpisodeID(id), err
}

// Settle records that the episodes up to this one have their summaries, and have left none stale.
func (s *Store) Settle(ctx context.Context, upto EpisodeID) error {
	return s.SetSetting(ctx, settledKey, binary.AppendVarint(nil, int64(upto)))
}

// Unsettled returns the episodes (after, upto] that came since [Store.Settle].
func (s *Store) Unsettled(ctx context.Context) (after, upto EpisodeID, err error) {
	err = s.read(ctx, func(c conn) error {
		if after, err = c.settled(); err == nil {
			_, err = c.query(`SELECT coalesce(max(id), 0) FROM episodes`).one(&upto)
		}
		return err
	})
	return after, upto, failed("find new episodes", err)
}

// LastRecorded returns when the newest episode was recorded, or the zero time.
func (s *Store) LastRecorded(ctx context.Context) (at time.Time, err error) {
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT at FROM episodes ORDER BY id DESC LIMIT 1`).one(&at)
		return err
	})
	return at, failed("find the newest episode", err)
}

// StaleSummary is a summary whose source has changed.
type StaleSummary struct {
	Summary
	Revision
}

// StaleSummaries returns the stale summaries of episodes, oldest first, as tenants see them. Nil is every
// tenant, and "" every project. Only the episodes beyond after are looked at for what they made stale.
func (s *Store) StaleSummaries(ctx context.Context, project string, tenants []Hash, after EpisodeID) (stale []StaleSummary, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		suspects, err := column[EpisodeID](c.query(`SELECT corrects FROM corrections
			UNION SELECT old.episode FROM readings old
			WHERE (old.name, old.file) IN (SELECT name, file FROM readings WHERE episode > ?1)
			AND EXISTS (SELECT 1 FROM summaries WHERE episode = old.episode)
			AND EXISTS (SELECT 1 FROM readings r WHERE r.name = old.name AND r.file = old.file AND r.call > old.call
				AND r.episode > ?1 AND r.contents != old.contents)`, after))
		if err == nil {
			suspects, err = c.readable(tenants, suspects)
		}
		if err != nil {
			return err
		}
		summaries, err := c.summaries(`s.episode IN (SELECT value FROM json_each(?1)) AND (?2 = '' OR +s.project = ?2)`, jsonInts(suspects), project)
		x := search{Tenants: tenants}
		stale = nil
		for i := 0; i < len(summaries) && err == nil; i++ {
			hit := []Hit{{Kind: SummaryHit, Episode: summaries[i].Episode, Output: summaries[i].Name != ""}}
			if err = cmp.Or(ctx.Err(), x.revise(c, hit)); hit[0].Stale != nil {
				stale = append(stale, StaleSummary{summaries[i], *hit[0].Stale})
			}
		}
		return err
	})
	return stale, failed("find stale summaries", err)
}

// CountSummaries counts those of a project that tenants may read.
func (s *Store) CountSummaries(ctx context.Context, project string, tenants []Hash) (n int, err error) {
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT (SELECT count(*) FROM summaries WHERE project = ?1) - (SELECT count(*) FROM episodes e CROSS JOIN summaries s ON s.episode = e.id
			WHERE e.root IN (SELECT root FROM chats WHERE project = ?1 AND NOT (?2 OR committed OR tenant IN (SELECT unhex(value) FROM json_each(?3)))))`,
			project, tenants == nil, c.jsonHashes(tenants)).one(&n)
		return err
	})
	return n, failed("count summaries", err)
}
