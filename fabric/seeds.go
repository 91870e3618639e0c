package fabric

import (
	"cmp"
	"math"
	"slices"
)

// readableSeeds returns about n seeds in the chats of the query's tenants, however many better ones others have.
func (x *search) readableSeeds(c conn, n int) ([]EpisodeID, error) {
	for tried := n; ; tried *= 16 {
		seeds, err := x.seeds(c, tried)
		if err != nil {
			return nil, err
		}
		readable, err := c.readable(x.Tenants, seeds)
		if err != nil || len(readable) >= n || len(readable) == len(seeds) || tried >= x.total {
			return readable[:min(len(readable), 2*n)], err
		}
	}
}

// matchingChats returns the heads of the visible chats with the best matches. A few seeds are much cheaper
// than many, which are needed only when most lie in one chat, or in chats that the query cannot see.
func (x *search) matchingChats(c conn) (heads []EpisodeID, err error) {
	for _, n := range []int{3 * mostChats, 512} {
		seeds, err := x.seeds(c, n)
		if err != nil {
			return nil, err
		}
		if heads, err = c.chatsOf(x.Query, seeds); err != nil || len(heads) == mostChats || len(seeds) < n {
			return heads, err
		}
	}
	return heads, nil
}

// seeds returns the episodes of a project's best passages by plain BM25 and by vector, up to n of each.
// They say where in a large store the full ranking should look.
func (x *search) seeds(c conn, n int) (episodes []EpisodeID, err error) {
	if x.File != "" {
		return x.showing, nil
	}
	byWords := leaders{n: n}
	x.offerMatches(&byWords)
	words := byWords.sorted()
	var meanings []scored
	if x.meaning.model != 0 {
		if meanings, err = c.nearest(x.meaning, x.Project, n, max(n, shortlist)); err != nil {
			return nil, err
		}
	}
	for i := range max(len(words), len(meanings)) {
		for _, best := range [][]scored{words, meanings} {
			if i < len(best) && x.admits(best[i].passage.episode()) {
				episodes = append(episodes, best[i].passage.episode())
			}
		}
	}
	return episodes, nil
}

// offerMatches offers best each passage's BM25, by the MaxScore method: once the commonest terms together
// could not reach the leaders, their lists no longer propose passages and are only looked into.
func (x *search) offerMatches(best *leaders) {
	type cursor struct {
		rest          []posting
		weight, bound float32 // bound is the most that this term and all commoner ones can add
	}
	cursors := make([]cursor, len(x.terms))
	for i, term := range x.terms {
		cursors[i] = cursor{rest: x.postings[term], weight: x.idf(term)}
	}
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Compare(a.weight, b.weight) })
	var bound float32
	for i := range cursors {
		bound += cursors[i].weight * impactScale * (k1 + 1)
		cursors[i].bound = bound
	}
	for common := 0; ; {
		for common < len(cursors) && best.excludes(cursors[common].bound) {
			common++
		}
		next := scored{passage: math.MaxInt64}
		for _, c := range cursors[common:] {
			if len(c.rest) > 0 {
				next.passage = min(next.passage, c.rest[0].passage)
			}
		}
		if next.passage == math.MaxInt64 {
			return
		}
		for i := len(cursors) - 1; i >= 0 && (i >= common || !best.excludes(next.score+cursors[i].bound)); i-- {
			c := &cursors[i]
			if c.rest = skipTo(c.rest, next.passage); len(c.rest) > 0 && c.rest[0].passage == next.passage {
				next.score, c.rest = next.score+c.weight*float32(c.rest[0].value), c.rest[1:]
			}
		}
		if !best.excludes(next.score) && x.admits(next.passage.episode()) {
			best.offer(next)
		}
	}
}

// leaders keeps the n best of what it is offered. Of two equals the later passage wins.
type leaders struct {
	n     int
	best  []scored
	floor *float32 // the worst score that is kept, once there are enough
}

func byScore(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.passage, a.passage)
}

func (l *leaders) excludes(score float32) bool { return l.floor != nil && score < *l.floor }

func (l *leaders) offer(s scored) {
	if l.excludes(s.score) {
		return
	}
	if l.best = append(l.best, s); len(l.best) == 2*l.n {
		l.floor = new(l.sorted()[l.n-1].score)
	}
}

func (l *leaders) sorted() []scored {
	slices.SortFunc(l.best, byScore)
	l.best = l.best[:min(l.n, len(l.best))]
	return l.best
}
