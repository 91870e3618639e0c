package fabric

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Query is a search. With neither Session nor Reach it covers the whole project, of every tenant.
type Query struct {
	Text    string // any text; it has no syntax
	Project string
	Session string // only this session's chats and committed episodes
	Reach   *Reach // what a proxied request may see; nil for the store's owner
	Limit   int    // the most hits to return; 8 if unset

	Neighbours bool // also return passages that are only next to a match, such as the answer to a question
	WordsOnly  bool // do not wait for the embedder
}

// Results is what a search found.
type Results struct {
	Hits     []Hit // best first
	Degraded error // why the embedder took no part, if one is set; the hits are still valid
}

// Hit is a passage of an episode.
type Hit struct {
	Episode    EpisodeID
	Passage    int // its number within the episode, from 0
	Text       string
	Role, Tool string
	Output     bool // a tool's result, whatever its role
	Session    string
	Root       Hash
	At         time.Time
	Next       EpisodeID // the next episode in reach that is not a tool result, or 0
	Index      int       // of the episode in Reach.Path, or -1
	Position   int       // in reading order; neighbours differ by 1

	// Score is the log of the odds that the passage is wanted, less a constant for the query.
	Score float64
	// Coverage is the share of the query's terms that the passage has, each weighted by its rarity.
	Coverage float64
	// Standout says that its vector is nearer to the query than chance would put the nearest.
	Standout   bool
	Retrievers []string // what found it: "bm25", "vector" or "neighbour"
}

const (
	defaultLimit = 8
	mostTerms    = 48
	extraSeeds   = 24   // beyond the limit, since the full ranking reorders them
	chatSeeds    = 1024 // many, since most may lie in chats that the query cannot see
)

// Search returns the passages that best match q.
func (s *Store) Search(ctx context.Context, q Query) (Results, error) {
	var results Results
	if q.Limit <= 0 {
		q.Limit = defaultLimit
	}
	terms := Terms(q.Text)
	if len(terms) == 0 {
		return results, nil
	}
	x := search{Query: q, terms: terms[:min(len(terms), mostTerms)], when: askedPeriod(q.Text, time.Now())}

	var fingerprint vector
	if s.embedder != nil && !q.WordsOnly {
		ctx, cancel := context.WithTimeout(ctx, queryDeadline)
		defer cancel()
		var vectors []vector
		if vectors, fingerprint, results.Degraded = s.embed(ctx, q.Text[:min(len(q.Text), longestQuery)]); results.Degraded == nil {
			x.meaning = meaning{vector: vectors[0], inSQL: s.vec}
		}
	}
	err := s.snapshot(ctx, func(c conn) (err error) {
		if fingerprint != nil {
			if x.meaning.model, err = c.findModel(s.embedder.Model(), fingerprint); err != nil {
				return err
			}
		}
		results.Hits, err = x.run(c)
		return err
	})
	return results, failed("search", err)
}

// Passages returns all of an episode's passages, in order and without scores.
func (s *Store) Passages(ctx context.Context, id EpisodeID) (hits []Hit, err error) {
	err = s.read(ctx, func(c conn) error {
		return c.episodes([]EpisodeID{id}, false, func(e Episode, _ string) {
			for number, text := range e.passages() {
				hits = append(hits, e.hit(number, text))
			}
		})
	})
	return hits, failed("read "+id.String(), err)
}

func (e Episode) hit(number int, text string) Hit {
	return Hit{
		Episode: e.ID, Passage: number, Text: text, Role: e.Role, Tool: e.Tool, Output: e.isOutput(),
		Session: e.Session, Root: e.Root, At: e.At, Index: -1,
	}
}

// A search is a query in progress.
type search struct {
	Query
	terms    []string
	when     period
	meaning  meaning
	postings map[string][]posting
}

func (x search) wholeProject() bool { return x.Reach == nil && x.Session == "" }

func (x search) run(c conn) ([]Hit, error) {
	strands, err := x.strands(c)
	if err != nil {
		return nil, err
	}
	l := newLayout(strands)
	if l.passages == 0 {
		return nil, nil
	}
	if x.postings == nil {
		if err := x.lookup(c, l.ids); err != nil {
			return nil, err
		}
	}
	r := ranking{search: x, layout: l}
	r.matchWords()
	r.matchDates()
	if err := r.matchMeaning(c); err != nil {
		return nil, err
	}
	hits, err := r.read(c)
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Position, a.Position)) })
	return hits[:min(len(hits), x.Limit)], err
}

func (x *search) lookup(c conn, within []EpisodeID) (err error) {
	terms := append([]string{countTerm}, x.terms...)
	for _, term := range x.terms {
		terms = append(terms, headingPrefix+term)
	}
	if x.when != (period{}) {
		terms = append(terms, dateTerm)
	}
	x.postings, err = c.lookup(x.Project, terms, within)
	return err
}

// strands returns the episodes to rank. Nothing outside them can be a hit, so this is where scope is enforced.
func (x *search) strands(c conn) (strands []strand, err error) {
	seeds := func(n int) ([]EpisodeID, error) {
		if err := x.lookup(c, nil); err != nil {
			return nil, err
		}
		return c.seeds(x.Project, x.terms, x.postings, x.meaning, n)
	}
	if x.wholeProject() {
		best, err := seeds(x.Limit + extraSeeds)
		if err != nil {
			return nil, err
		}
		return c.surroundings(best)
	}

	reach := cmp.Or(x.Reach, &Reach{Session: true})
	if reach.Session || reach.Project {
		heads, err := c.recentChats(x.Query)
		if err != nil {
			return nil, err
		}
		if reach.Project || len(heads) == mostChats {
			best, err := seeds(chatSeeds)
			if err != nil {
				return nil, err
			}
			matching, err := c.chatsOf(x.Query, best)
			if err != nil {
				return nil, err
			}
			heads = append(heads, matching...)
		}
		if strands, err = c.branches(heads); err != nil {
			return nil, err
		}
	}
	history, err := c.history(reach.Path)
	return append(strands, history), err
}
