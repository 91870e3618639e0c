package fabric

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sakur4/ledger"
)

// Cause says why something no longer holds.
type Cause int

// The causes.
const (
	Changed   Cause = iota // its file was later read with other contents
	Deleted                // a later read found no such file
	Corrected              // a committed episode supersedes it
)

// Revision is what has taken the place of a hit.
type Revision struct {
	Cause   Cause
	By      EpisodeID // the later reading, or the correction
	File    string
	Current string // the lines that differ, as they are now, or the correction's text
}

// Now returns the current value, or says that there is none.
func (r Revision) Now() string {
	if r.Cause == Deleted {
		return "(the file is gone)"
	}
	return cmp.Or(r.Current, "(these lines are gone)")
}

const (
	longestCurrent = 800 // bytes
	// mostRereads bounds how many later readings are compared. Most settle it at the first.
	mostRereads = 8
)

// Revise marks those of hits that are stale, going only by what the search that found them may see.
func (s *Store) Revise(ctx context.Context, found Results, hits []Hit) error {
	if len(hits) == 0 {
		return nil
	}
	return failed("look for later values", s.snapshot(ctx, func(c conn) error { return found.search.revise(c, hits) }))
}

func (x *search) revise(c conn, hits []Hit) (err error) {
	var episodes, outputs []EpisodeID
	for _, hit := range hits {
		if episodes = append(episodes, hit.Episode); hit.Output {
			outputs = append(outputs, hit.Episode)
		}
	}
	var corrections map[EpisodeID]*Revision
	if x.Reach == nil || x.Reach.Corrections {
		corrections, err = c.corrections(episodes)
	}
	var readings map[EpisodeID]reading
	if err == nil && len(outputs) > 0 {
		readings, err = c.readings(outputs)
	}
	histories := map[EpisodeID]*fileHistory{}
	for i := 0; i < len(hits) && err == nil; i++ {
		hit := &hits[i]
		r, isReading := readings[hit.Episode]
		if hit.Stale = corrections[hit.Episode]; hit.Stale != nil || !isReading {
			continue
		}
		if histories[r.episode] == nil {
			histories[r.episode], err = x.historyOf(c, r)
		}
		if err == nil {
			hit.Stale, err = histories[r.episode].revise(c, *hit)
		}
	}
	return err
}

// Corrections returns the latest correction of each of episodes that has one.
func (s *Store) Corrections(ctx context.Context, episodes []EpisodeID) (found map[EpisodeID]*Revision, err error) {
	err = s.read(ctx, func(c conn) error {
		found, err = c.corrections(episodes)
		return err
	})
	return found, failed("look for corrections", err)
}

func (c conn) corrections(episodes []EpisodeID) (map[EpisodeID]*Revision, error) {
	corrected, err := column[EpisodeID](c.query(`SELECT DISTINCT corrects FROM json_each(?) j CROSS JOIN corrections ON corrects = j.value`, jsonInts(episodes)))
	if err != nil {
		return nil, err
	}
	found := make(map[EpisodeID]*Revision, len(corrected))
	for _, id := range corrected {
		// A correction can be corrected, and the last word stands.
		r := &Revision{Cause: Corrected}
		_, err := c.query(`WITH RECURSIVE later (id) AS (SELECT ? UNION SELECT episode FROM later JOIN corrections ON corrects = id)
			SELECT max(id) FROM later`, id).one(&r.By)
		if err != nil {
			return nil, err
		}
		correction, err := c.episode(r.By)
		if err != nil {
			return nil, err
		}
		r.Current, found[id] = ledger.Clip(strings.TrimSpace(correction.text()), longestCurrent), r
	}
	return found, nil
}

// A fileHistory is a reading and the later ones of its file, latest first. Texts are loaded as they are needed.
type fileHistory struct {
	reading
	source Episode
	shown  ledger.Reading
	later  []reread
}

type reread struct {
	reading
	text       string
	comparison *ledger.Comparison
}

func (x *search) historyOf(c conn, r reading) (*fileHistory, error) {
	const mostUnseen = 256 // readings by others that may come between
	rows, err := collectReadings(c.query(`SELECT `+readingColumns+` FROM readings old
		CROSS JOIN readings r ON r.name = old.name AND r.file = old.file AND r.call > old.call
		WHERE old.episode = ? ORDER BY r.call DESC, r.episode LIMIT +?`, r.episode, mostUnseen))
	if err != nil {
		return nil, err
	}
	episodes := make([]EpisodeID, len(rows))
	for i, row := range rows {
		episodes[i] = row.episode
	}
	episodes, err = x.witnesses(c, episodes)
	h := &fileHistory{reading: r}
	for _, row := range rows {
		// Only the latest reading of each stretch counts, and of its versions the first: a client shrank the others.
		repeats := func(l reread) bool { return string(l.label) == string(row.label) }
		if len(h.later) < mostRereads && slices.Contains(episodes, row.episode) && !slices.ContainsFunc(h.later, repeats) {
			h.later = append(h.later, reread{reading: row})
		}
	}
	return h, err
}

// revise lets the latest reading that shows the hit's lines decide.
func (h *fileHistory) revise(c conn, hit Hit) (*Revision, error) {
	for i := range h.later {
		later := &h.later[i]
		if later.contents == h.contents {
			break
		}
		if err := h.compare(c, later); err != nil || h.shown.Missing {
			return nil, err
		}
		start, end := h.place(hit)
		switch verdict, now := later.comparison.Check(start, end, longestCurrent); verdict {
		case ledger.Unknown:
		case ledger.Same:
			return nil, nil
		case ledger.Deleted:
			return &Revision{Cause: Deleted, By: later.episode, File: h.shown.Path}, nil
		case ledger.Changed:
			if hit.Kind == FactHit {
				var holds bool
				if now, holds = restate(h.source.facts()[hit.Passage], ledger.Parse(later.text), now); holds {
					return nil, nil
				}
			}
			return &Revision{Cause: Changed, By: later.episode, File: h.shown.Path, Current: now}, nil
		}
	}
	return nil, nil
}

// restate returns what became of a fact in a file that changed.
func restate(fact ledger.Fact, later ledger.Facts, otherwise string) (now string, holds bool) {
	if i := slices.IndexFunc(later, func(f ledger.Fact) bool { return f.Key == fact.Key }); i >= 0 {
		return later[i].String(), slices.Contains(later, fact)
	}
	return otherwise, false
}

func (h *fileHistory) compare(c conn, later *reread) (err error) {
	if later.comparison != nil {
		return nil
	}
	if h.source.ID == 0 {
		if h.source, err = c.episode(h.episode); err != nil {
			return err
		}
		h.shown, _ = h.read().Showed(h.source.text())
	}
	e, err := c.episode(later.episode)
	later.text = e.text()
	now, _ := later.read().Showed(later.text)
	later.comparison = ledger.Compare(h.shown, now)
	return err
}

// place returns the bytes of the file's text that a hit stands for.
func (h *fileHistory) place(hit Hit) (start, end int) {
	body, passages := h.shown.Body, h.source.passages()
	opening := strings.Index(strings.Join(passages, ""), body[:min(len(body), passageSize)])
	if hit.Kind != PassageHit || opening < 0 {
		return 0, len(body)
	}
	for _, passage := range passages[:hit.Passage] {
		start += len(passage)
	}
	inBody := func(at int) int { return min(max(at-opening, 0), len(body)) }
	return inBody(start), inBody(start + len(passages[hit.Passage]))
}
