package cortex

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"sakur4/cortex/syntax"
	"sakur4/fabric"
)

// Hit is a symbol whose name matches a query.
type Hit struct {
	Symbol
	Coverage float64 // the share of the query's terms that its name and scope have, each weighted by its rarity
	Exact    bool    // the query spells its name
}

// Search returns the symbols whose names best match some text, the best first. A file, or a folder, keeps the
// search to it, and with no text gives its symbols in order.
func (g *Graph) Search(ctx context.Context, text, file string, limit int) (hits []Hit, err error) {
	err = g.askIfIndexed(ctx, func(v *view) error {
		var within func(string) bool
		if file != "" {
			within = v.pathFilter(file)
		}
		hits = nil
		for _, m := range v.search(text, within, limit) {
			hits = append(hits, Hit{v.symbol(m.ref), m.coverage, m.exact})
		}
		return nil
	})
	return hits, err
}

// pathFilter returns a test for the files that a path names: a file, a folder, or the end of either.
func (v *view) pathFilter(name string) func(string) bool {
	name = strings.TrimSpace(name)
	if filepath.IsAbs(name) {
		if real, err := filepath.EvalSymlinks(name); err == nil {
			name = real
		}
		name, _ = filepath.Rel(v.Root, name) // both are absolute
	}
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	fromRoot := func(file string) bool {
		rest, found := strings.CutPrefix(file, name)
		return name == "." || found && (rest == "" || rest[0] == '/')
	}
	if slices.ContainsFunc(v.catalog(), func(e entry) bool { return fromRoot(e.path) }) {
		return fromRoot
	}
	return func(file string) bool { return strings.Contains("/"+file+"/", "/"+name+"/") }
}

type match struct {
	ref
	coverage float64
	exact    bool
	score    float64
}

const (
	mostTerms = 24
	mostRead  = 30 // files, beyond one for each hit
)

func (v *view) search(text string, within func(string) bool, limit int) (matches []match) {
	text = text[:min(len(text), 2000)]
	words := strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && strings.ContainsRune(" \t\r\n.,:;!?()[]{}<>'\"`*&/", r) })
	terms := fabric.Terms(text)
	terms, words = terms[:min(len(terms), mostTerms)], words[:min(len(words), 2*mostTerms)]

	// A file is worth reading for the terms that its names have among them.
	weights, promise, total := map[string]float64{}, map[fileID]float64{}, 0.0
	weigh := func(k key) float64 {
		postings := v.postings(k)
		weight := math.Log(1 + float64(v.Files)/float64(1+len(postings)))
		for _, p := range postings {
			promise[p.file()] += weight
		}
		return weight
	}
	for _, term := range terms {
		weights[term] = weigh(termKey(term))
		total += weights[term]
	}
	for i, word := range words {
		if weigh(nameKey(word)); i > 0 {
			weigh(pairKey(words[i-1], word))
		}
	}
	listing := within != nil && len(words) == 0
	if listing {
		for _, e := range v.catalog() {
			promise[e.id] = 0
		}
	}
	ids := slices.Collect(maps.Keys(promise))
	if within != nil {
		ids = slices.DeleteFunc(ids, func(id fileID) bool { return !within(v.entry(id).path) })
	}
	if len(ids) > limit+mostRead || listing {
		places := v.places()
		slices.SortFunc(ids, func(a, b fileID) int { return cmp.Or(cmp.Compare(promise[b], promise[a]), places[a]-places[b]) })
		ids = ids[:min(len(ids), limit+mostRead)]
	}

	// Stemming every name is slow, and a stem starts as its word does.
	mayMatch := func(d ref) bool {
		name := d.def().Name
		return listing || slices.Contains(words, name) ||
			slices.ContainsFunc(terms, func(term string) bool { return mayStartAWord(name, term[:min(len(term), max(2, len(term)-2))]) })
	}
	for _, id := range ids {
		for _, d := range v.file(id).symbols(mayMatch) {
			if m := score(d, words, weights, total); listing {
				matches = append(matches, match{ref: d})
			} else if m.score > 0 {
				matches = append(matches, m)
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.path, b.path), a.i-b.i)
	})
	seen := map[target]bool{}
	matches = slices.DeleteFunc(matches, func(m match) bool {
		overload := seen[m.target()]
		seen[m.target()] = true
		return overload
	})
	return matches[:max(0, min(len(matches), limit))]
}

// mayStartAWord reports whether a word of a name may start with a prefix, which is in lower case.
func mayStartAWord(name, prefix string) bool {
	isLower := func(b byte) bool { return 'a' <= b && b <= 'z' }
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			return strings.Contains(strings.ToLower(name), prefix)
		} else if name[i]|0x20 == prefix[0]|0x20 && (i == 0 || !isLower(name[i-1]) || !isLower(name[i])) &&
			strings.EqualFold(name[i:min(len(name), i+len(prefix))], prefix) {
			return true
		}
	}
	return false
}

// score weighs how much of the query a name has, and how much of the name the query has.
func score(d ref, words []string, weights map[string]float64, total float64) match {
	m := match{ref: d, exact: slices.Contains(words, d.def().Name)}
	own, matched := fabric.Terms(d.def().Name), 0.0
	for _, term := range own {
		if weight, asked := weights[term]; asked {
			m.coverage, matched = m.coverage+weight/total, matched+1
		}
	}
	if matched == 0 && !m.exact {
		return m
	}
	for _, term := range fabric.Terms(d.def().Scope) {
		if !slices.Contains(own, term) {
			m.coverage += weights[term] / max(total, 1e-9)
		}
	}
	if m.score = m.coverage * (1 + matched/float64(max(1, len(own)))); m.exact {
		m.score += 0.25
	}
	if d.def().Kind == syntax.Config || d.def().Declaration {
		m.score *= 0.8
	}
	return m
}
