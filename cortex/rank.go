package cortex

import (
	"cmp"
	"context"
	"math"
	"slices"

	"sakur4/cortex/syntax"
)

// A ranking says how central each file is, by its place in the catalog.
type ranking struct {
	*view
	rank    []float64
	spread  []float64 // the sum of the weights of a file's uses
	focused []bool
	order   []int // focused files first, and then by rank
}

// rank runs PageRank over the files: a file is central when central files use it. The walk restarts in the
// focused files, or anywhere if there are none.
func (v *view) rank(focus func(path string) bool) *ranking {
	const damping, rounds, elsewhere = 0.85, 12, 1e-4
	catalog, places := v.catalog(), v.places()
	n := len(catalog)
	r := &ranking{view: v, rank: make([]float64, n), spread: make([]float64, n), focused: make([]bool, n), order: make([]int, n)}

	type arc struct {
		from, to int32
		share    float32
	}
	size := 0
	for i := range catalog {
		size += len(catalog[i].uses) / 2 // a use takes at least two bytes
	}
	arcs := make([]arc, 0, size)
	restart := make([]float64, n)
	var uses []use
	for i, e := range catalog {
		decode(e.uses, usesLayout(&uses))
		total := 0 // an integer, because a sum of floats would depend on the order of ids
		for _, u := range uses {
			total += weight(u.edges)
		}
		for _, u := range uses {
			arcs = append(arcs, arc{int32(i), int32(places[u.file]), damping * float32(weight(u.edges)) / float32(total)})
		}
		r.spread[i], r.order[i], restart[i] = float64(total), i, 1
		if r.focused[i] = focus != nil && focus(e.path); focus != nil && !r.focused[i] {
			restart[i] = elsewhere / float64(n)
		}
		if e.edges == 0 && !r.focused[i] && syntax.For(e.path).Modules == "" {
			restart[i] /= 10 // configuration comes after code
		}
	}
	next := make([]float64, n)
	for range rounds {
		copy(next, restart)
		for _, a := range arcs {
			next[a.to] += r.rank[a.from] * float64(a.share)
		}
		r.rank, next = next, r.rank
	}
	slices.SortFunc(r.order, r.compare)
	return r
}

func (r *ranking) compare(a, b int) int {
	return cmp.Or(r.focusFirst(a, b), cmp.Compare(r.rank[b], r.rank[a]), a-b)
}

func (r *ranking) focusFirst(a, b int) int {
	switch {
	case r.focused[a] == r.focused[b]:
		return 0
	case r.focused[a]:
		return -1
	}
	return 1
}

// weight grows slowly, so that a hundred calls to a logger do not outweigh all else that a file uses.
func weight(edges int) int { return int(4 * math.Sqrt(float64(edges))) }

// A rankedSymbol is a symbol with its claim to a place in the map.
type rankedSymbol struct {
	ref
	place int
	score float64
}

// symbols ranks one file's symbols by the files that use them. Each takes a smaller share of the file's rank than
// the one before, so that no file fills a map.
func (r *ranking) symbols(place int) (ranked []rankedSymbol) {
	f, places, seen := r.file(r.catalog()[place].id), r.places(), map[target]bool{}
	for _, d := range f.symbols(func(d ref) bool { return !d.local() }) {
		t := d.target()
		if seen[t] {
			continue
		}
		seen[t] = true
		var claim uint64 // in fixed point, for a sum in any order
		for _, p := range r.postings(t.users()) {
			if user := places[p.file()]; user != place {
				claim += 2 + uint64(1e9*r.rank[user]/max(1, r.spread[user]))
			} else {
				claim++
			}
		}
		ranked = append(ranked, rankedSymbol{d, place, float64(claim)})
	}
	slices.SortStableFunc(ranked, func(a, b rankedSymbol) int { return cmp.Compare(b.score, a.score) })
	for i := range ranked {
		share := 1 / float64(1+i)
		if ranked[i].score <= 1 { // no other file uses it
			share /= 4
		}
		ranked[i].score = r.rank[place] * share
	}
	return ranked
}

// best returns the symbols of the leading files, the best first. It reads files until enough says to stop.
func (r *ranking) best(enough func(files int, added []rankedSymbol) bool) (ranked []rankedSymbol) {
	for i, place := range r.order {
		added := r.symbols(place)
		if ranked = append(ranked, added...); enough(i+1, added) {
			break
		}
	}
	slices.SortStableFunc(ranked, func(a, b rankedSymbol) int {
		return cmp.Or(r.focusFirst(a.place, b.place), cmp.Compare(b.score, a.score))
	})
	return ranked
}

// Central returns the most used definitions in code, the most used first.
func (g *Graph) Central(ctx context.Context, limit int) (symbols []Symbol, err error) {
	err = g.askIfIndexed(ctx, func(v *view) error {
		count := 0
		symbols = nil
		for _, s := range v.rank(nil).best(func(files int, added []rankedSymbol) bool {
			count += len(added)
			return files >= limit && count >= limit
		}) {
			if len(symbols) < limit && s.def().Kind != syntax.Config {
				symbols = append(symbols, v.symbol(s.ref))
			}
		}
		return nil
	})
	return symbols, err
}
