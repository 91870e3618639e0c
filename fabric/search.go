package fabric

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// Query is a search. With neither Session nor Reach it covers the whole project, of Tenants.
type Query struct {
	Text    string // any text; it has no syntax
	Project string
	Session string // only this session's chats and committed episodes
	Reach   *Reach // what a proxied request may see; nil for the store's owner
	Tenants []Hash // without a Reach, whose chats may be read; nil for everyone's
	File    string // only what showed this file, named by its path or the end of it
	Limit   int    // the most hits to return; 8 if unset

	IncludeFolded bool // also search the episodes of closed folds

	Neighbours bool // also return passages that are only next to a match, such as the answer to a question
	WordsOnly  bool // do not wait for the embedder
}

// Results is what a search found.
type Results struct {
	Hits     []Hit // best first
	Degraded error // why vectors took no part, if there is an embedder; the hits are still valid

	search *search // for its reach; its postings are no longer valid
}

// HitKind says what a [Hit] holds.
type HitKind string

// The kinds of hit. [Store.Search] finds passages, and [Store.Derive] adds the other two.
const (
	PassageHit HitKind = "episode"
	FactHit    HitKind = "symbolic_fact"
	SummaryHit HitKind = "semantic_entry"
)

// Hit is a passage of an episode, a fact that it states, or its summary.
type Hit struct {
	Kind       HitKind
	Episode    EpisodeID
	Passage    int // its number within the episode, from 0; for a fact, the fact's
	Summary    SummaryID
	File       string // that a summary is of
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

	// Stale is set by [Store.Revise] if the hit no longer holds.
	Stale *Revision
}

const (
	defaultLimit = 8
	mostTerms    = 48
	extraSeeds   = 12 // beyond the limit, since the full ranking reorders them
)

// rooms recycles the megabytes that common terms' postings take in a large store.
var rooms = sync.Pool{New: func() any { return new([]posting) }}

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
	x.room = rooms.Get().(*[]posting)
	defer rooms.Put(x.room)
	if err := s.snapshot(ctx, x.gather); err != nil || x.total == 0 {
		return results, failed("search", err)
	}
	// No connection is held while the embedder works. Episodes never change, so what was gathered stays true.
	var m meaning
	var degraded error
	if s.embedder != nil && !q.WordsOnly {
		m, degraded = s.understand(ctx, x.gist())
	}
	err := s.snapshot(ctx, func(c conn) (err error) {
		if results, err = x.finish(c, m); errors.Is(err, errSlowScan) {
			degraded = err
			results, err = x.finish(c, meaning{})
		}
		return err
	})
	results.Degraded = degraded
	return results, failed("search", err)
}

// understand embeds a query, whole and word by word.
func (s *Store) understand(ctx context.Context, text string) (meaning, error) {
	texts := []string{text}
	for _, word := range contentWords(text) {
		if len(texts) <= mostQueryWords && !slices.Contains(texts[1:], word) {
			texts = append(texts, word)
		}
	}
	waiting, cancel := context.WithTimeout(ctx, queryDeadline)
	defer cancel()
	vectors, fingerprint, err := s.embed(waiting, texts...)
	if err != nil {
		return meaning{}, err
	}
	m := meaning{vector: vectors[0], inSQL: s.vec, until: time.Now().Add(scanDeadline)}
	for i, word := range texts[1:] {
		m.words = append(m.words, wordVector{word, vectors[i+1]})
	}
	err = s.read(ctx, func(c conn) (err error) {
		m.model, err = c.findModel(s.embedder.Model(), fingerprint)
		return err
	})
	return m, err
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
		Kind: PassageHit, Episode: e.ID, Passage: number, Text: text, Role: e.Role, Tool: e.Tool, Output: e.isOutput(),
		Session: e.Session, Root: e.Root, At: e.At, Index: -1,
	}
}

// A search is a query in progress. Nothing outside its layout can be a hit, so making that enforces scope.
type search struct {
	Query
	terms   []string
	when    period
	meaning meaning

	heads   []EpisodeID // of the other chats to read
	history strand
	wide    bool // there is too much in reach to lay out, so the best matches choose what is
	layout
	folded  folded
	showing []EpisodeID // the query's File, latest first

	postings map[string][]posting
	room     *[]posting     // that they lie in
	found    map[string]int // how many of total passages have each term
	total    int
}

func (x *search) wholeProject() bool { return x.Reach == nil && x.Session == "" }

// gather finds what is in reach, and the postings of the query's terms.
func (x *search) gather(c conn) (err error) {
	reach := cmp.Or(x.Reach, &Reach{Session: x.Session != ""})
	if x.history, err = c.history(reach.Path, reach.Shrunk); err != nil {
		return err
	}
	if !x.IncludeFolded {
		if x.folded, err = c.folded(x.Project, x.Session); err != nil {
			return err
		}
	}
	if x.File != "" {
		if x.showing, err = c.showing(x.Query); err != nil || len(x.showing) == 0 {
			return err
		}
	}
	if reach.Session || reach.Project {
		if x.heads, err = c.recentChats(x.Query); err != nil {
			return err
		}
	}
	if x.wide = x.wholeProject() || reach.Project || len(x.heads) == mostChats; !x.wide {
		if err := x.layOut(c); err != nil || x.passages == 0 {
			return err
		}
	}
	wanted := append([]string{countTerm, askTerm}, x.terms...)
	for _, term := range x.terms {
		wanted = append(wanted, headingPrefix+term)
	}
	if x.when != (period{}) {
		wanted = append(wanted, dateTerm)
	}
	if x.postings, err = c.lookup(x.Project, wanted, x.ids, x.room); err == nil {
		x.count()
	}
	return err
}

// admits reports whether an episode of the layout may be a hit.
func (x *search) admits(id EpisodeID) bool {
	return !x.folded.has(id) && (x.File == "" || slices.Contains(x.showing, id))
}

func (x *search) layOut(c conn) error {
	strands, err := c.branches(x.heads)
	x.layout = newLayout(append(strands, x.history))
	return err
}

// count judges the terms' rarity within the layout, so that what a request may not see cannot sway its
// ranking. Until there is a layout, it judges within the project.
func (x *search) count() {
	x.found, x.total = map[string]int{}, x.passages
	for _, term := range x.terms {
		if x.found[term] = len(x.postings[term]); x.slots != nil {
			x.found[term] = 0
			for range x.place(x.postings[term]) {
				x.found[term]++
			}
		}
	}
	if x.slots == nil {
		for _, batch := range x.postings[countTerm] {
			x.total += int(batch.value)
		}
	}
}

// widen lays out a wide search around its best matches.
func (x *search) widen(c conn) error {
	switch {
	case !x.wide:
		return nil
	case x.wholeProject():
		seeds, err := x.readableSeeds(c, x.Limit+extraSeeds)
		if err != nil {
			return err
		}
		strands, err := c.surroundings(seeds)
		x.layout = newLayout(strands)
		return err
	}
	matching, err := x.matchingChats(c)
	if err != nil {
		return err
	}
	x.heads = slices.Concat(x.heads, matching)
	if err = x.layOut(c); err == nil {
		x.count()
	}
	return err
}

// gist returns the query without the words that are everywhere in reach, such as the name of the project or
// of a speaker. A model cannot know that they tell nothing here, and would match on them most of all.
func (x *search) gist() string {
	const everywhere, enoughToTell = 0.2, 50
	text := x.Text[:min(len(x.Text), longestQuery)]
	kept := slices.DeleteFunc(strings.Fields(text), func(field string) bool {
		terms := Terms(field)
		return len(terms) == 1 && x.total >= enoughToTell && float64(x.found[terms[0]]) > everywhere*float64(x.total)
	})
	if gist := strings.Join(kept, " "); len(Terms(gist)) > 0 {
		return gist
	}
	return text
}

// finish ranks what was gathered. It works on a copy, so that it can be tried again without vectors.
func (x search) finish(c conn, m meaning) (Results, error) {
	x.meaning = m
	if err := x.widen(c); err != nil {
		return Results{}, err
	}
	r := ranking{search: &x, asked: make([]float32, len(x.slots)+1), w: withoutVectors, score: make([]float32, len(x.slots))}
	for i := range x.place(x.postings[askTerm]) {
		r.asked[i+1] = 1
	}
	if err := r.matchMeaning(c); err != nil { // first, because it chooses the weights
		return Results{}, err
	}
	r.matchWords()
	r.matchDates()
	hits, err := r.read(c)
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Position, a.Position)) })
	return Results{Hits: hits[:min(len(hits), x.Limit)], search: &x}, err
}
