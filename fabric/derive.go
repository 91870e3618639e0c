package fabric

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
)

// Facts and summaries are made of their episode's own words. So the index finds them through it, they are
// in reach exactly when it is, and they rank just behind its best passage.
const (
	derivedPenalty = 0.1
	lackingPenalty = 3 // for having none of the query's terms that the passage has
	mostFactHits   = 3 // of one episode
)

// ID returns the id that users see.
func (h Hit) ID() string {
	switch h.Kind {
	case FactHit:
		return "sym_" + strconv.FormatInt(int64(h.Episode), 10) + "_" + strconv.Itoa(h.Passage)
	case SummaryHit:
		return h.Summary.String()
	default:
		return h.Episode.String()
	}
}

// Derive returns the matching facts and the summaries of the episodes that a search found, best first.
// For a call that read a file, it returns the summary of what was read.
func (s *Store) Derive(ctx context.Context, found Results, kinds ...HitKind) (derived []Hit, err error) {
	best := map[EpisodeID]Hit{}
	for _, hit := range slices.Backward(found.Hits) {
		best[hit.Episode] = hit
	}
	if len(best) == 0 {
		return nil, nil
	}
	err = s.snapshot(ctx, func(c conn) error {
		if slices.Contains(kinds, FactHit) {
			if derived, err = found.search.factHits(c, best); err != nil {
				return err
			}
		}
		if !slices.Contains(kinds, SummaryHit) {
			return nil
		}
		summaries, err := found.search.summaryHits(c, best)
		derived = append(derived, summaries...)
		return err
	})
	slices.SortStableFunc(derived, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return derived, failed("search facts and summaries", err)
}

// coverage returns the share of the query's terms that text has, each weighted by its rarity.
func (x *search) coverage(text string) float64 {
	var has, all float32
	terms := Terms(text)
	for _, term := range x.terms {
		if all += x.idf(term); slices.Contains(terms, term) {
			has += x.idf(term)
		}
	}
	return float64(has / all)
}

// derived turns a passage's hit into that of a text which was made from its episode.
func derived(hit Hit, kind HitKind, text string, coverage float64) Hit {
	hit.Score -= derivedPenalty + lackingPenalty*max(0, 1-coverage/max(hit.Coverage, 1e-6))
	hit.Kind, hit.Text, hit.Coverage = kind, text, coverage
	return hit
}

func (x *search) factHits(c conn, best map[EpisodeID]Hit) (hits []Hit, err error) {
	episodes, err := column[EpisodeID](c.query(`SELECT episode FROM json_each(?) j CROSS JOIN ledger ON episode = j.value`,
		jsonInts(slices.Collect(maps.Keys(best)))))
	if err != nil || len(episodes) == 0 {
		return nil, err
	}
	err = c.episodes(episodes, false, func(e Episode, _ string) {
		var matches []Hit
		for number, fact := range e.facts() {
			if coverage := x.coverage(fact.String()); coverage > 0 {
				hit := derived(best[e.ID], FactHit, fact.String(), coverage)
				hit.Passage = number
				matches = append(matches, hit)
			}
		}
		slices.SortStableFunc(matches, func(a, b Hit) int { return cmp.Compare(b.Coverage, a.Coverage) })
		hits = append(hits, matches[:min(len(matches), mostFactHits)]...)
	})
	return hits, err
}

func (x *search) summaryHits(c conn, best map[EpisodeID]Hit) (hits []Hit, err error) {
	// A call's results follow it in the layout.
	calls := map[EpisodeID]EpisodeID{}
	for id, hit := range best {
		if hit.Role != "assistant" {
			continue
		}
		for _, s := range x.slots[hit.Position:] {
			if s.link == nil || s.id != id && !s.tool {
				break
			}
			if s.id != id && x.admits(s.id) {
				calls[s.id] = id
			}
		}
	}
	summaries, err := c.summaries(`s.episode IN (SELECT value FROM json_each(?))`, jsonInts(slices.AppendSeq(slices.Collect(maps.Keys(best)), maps.Keys(calls))))
	for _, summary := range summaries {
		coverage := x.coverage(summary.Name + " " + summary.Text)
		hit, matched := best[summary.Episode]
		if !matched {
			if summary.Name == "" || x.coverage(summary.Name) == 0 {
				continue
			}
			e, err := c.episode(summary.Episode)
			if err != nil {
				return nil, err
			}
			call, at := best[calls[e.ID]], x.slotOf(passageOf(e.ID, 0))
			hit = e.hit(0, "")
			hit.Index, hit.Position, hit.Score, hit.Coverage, hit.Retrievers = x.slots[at].index, at, call.Score, call.Coverage, call.Retrievers
		}
		hit = derived(hit, SummaryHit, summary.Text, coverage)
		hit.Summary, hit.File = summary.ID, summary.Name
		hits = append(hits, hit)
	}
	return hits, err
}
