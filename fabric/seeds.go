package fabric

import (
	"cmp"
	"slices"
)

// seeds returns the episodes of a project's best passages by plain BM25 and by vector, up to n of each.
// They say where in a large store the full ranking should look.
func (x *search) seeds(c conn, n int) ([]EpisodeID, error) {
	var sums, spare []scored
	for _, term := range x.terms {
		sums, spare = addPostings(spare[:0], sums, x.postings[term], x.idf(term)), sums
	}
	byWords, byMeaning := leaders{n: n}, leaders{n: n}
	for _, s := range slices.Backward(sums) {
		byWords.offer(s)
	}
	err := c.similarities(x.meaning, byMeaning.offer, `SELECT id FROM episodes WHERE project = ?1`, x.Project)
	var episodes []EpisodeID
	words, meanings := byWords.sorted(), byMeaning.sorted()
	for i := range n {
		for _, best := range [][]scored{words, meanings} {
			if i < len(best) {
				episodes = append(episodes, best[i].passage.episode())
			}
		}
	}
	return episodes, err
}

// addPostings appends to out the union of sums and the weighted postings, both ordered by passage.
func addPostings(out, sums []scored, postings []posting, weight float32) []scored {
	out = slices.Grow(out, len(sums)+len(postings))
	for _, p := range postings {
		for len(sums) > 0 && sums[0].passage < p.passage {
			out, sums = append(out, sums[0]), sums[1:]
		}
		sum := scored{p.passage, weight * float32(p.value)}
		if len(sums) > 0 && sums[0].passage == p.passage {
			sum.score, sums = sum.score+sums[0].score, sums[1:]
		}
		out = append(out, sum)
	}
	return append(out, sums...)
}

// leaders keeps the n best of what it is offered. Of two equals the later passage wins.
type leaders struct {
	n     int
	best  []scored
	floor *scored // the worst that is kept, once there are enough
}

func byScore(a, b scored) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.passage, a.passage)
}

func (l *leaders) offer(s scored) {
	if l.floor != nil && byScore(s, *l.floor) > 0 {
		return
	}
	if l.best = append(l.best, s); len(l.best) == 2*l.n {
		l.floor = new(l.sorted()[l.n-1])
	}
}

func (l *leaders) sorted() []scored {
	slices.SortFunc(l.best, byScore)
	l.best = l.best[:min(l.n, len(l.best))]
	return l.best
}
