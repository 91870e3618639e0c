package fabric

import (
	"errors"
	"slices"
	"strings"
)

// extraCandidates is the most passages beyond the limit that are read, since reading reorders them.
const extraCandidates = 24

// A candidate is a passage that was read.
type candidate struct {
	Hit
	words []int // its distinct content words, as indexes of the candidates' vocabulary
}

// read loads the best candidates and returns them with their final scores, in no order.
func (r *ranking) read(c conn) ([]Hit, error) {
	candidates, err := r.candidates(c)
	if err != nil {
		return nil, err
	}
	vocabulary := r.matchText(candidates)
	if r.w == withVectors {
		if err := errors.Join(r.matchContrast(c, candidates), r.matchKindred(c, candidates, vocabulary)); err != nil {
			return nil, err
		}
	}
	hits := make([]Hit, len(candidates))
	for n := range candidates {
		hits[n] = candidates[n].Hit
	}
	return hits, nil
}

// candidates returns the best passages so far, in reading order.
func (r *ranking) candidates(c conn) ([]candidate, error) {
	best := leaders{n: r.Limit + min(r.Limit+4, extraCandidates)}
	for i, s := range r.slots {
		if s.link != nil && !best.excludes(r.score[i]) && r.admits(s.id) && r.retrievers(i) != nil {
			best.offer(scored{passageOf(s.id, s.number), r.score[i]})
		}
	}
	var ids []EpisodeID
	chosen := map[passageID]bool{}
	for _, s := range best.sorted() {
		ids, chosen[s.passage] = append(ids, s.passage.episode()), true
	}
	candidates := make([]candidate, 0, len(ids))
	err := c.episodes(ids, false, func(e Episode, _ string) {
		for number, text := range e.passages() {
			if id := passageOf(e.ID, number); chosen[id] {
				i, hit := r.slotOf(id), e.hit(number, text)
				hit.Next, hit.Index, hit.Position = r.next(i), r.slots[i].index, i
				hit.Score, hit.Coverage, hit.Standout, hit.Retrievers = float64(r.score[i]), float64(r.coverage[i]), r.standout(i), r.retrievers(i)
				candidates = append(candidates, candidate{Hit: hit})
			}
		}
	})
	slices.SortFunc(candidates, func(a, b candidate) int { return a.Position - b.Position })
	return candidates, err
}

// A form is what a word tells of the passages that have it.
type form struct {
	content, past, timed bool
	last                 int // the last candidate that had it
}

// matchText scores the candidates by their form and spelling, and returns all of their words.
func (r *ranking) matchText(candidates []candidate) (vocabulary []string) {
	var query hashVector
	for _, word := range contentWords(r.Text) {
		query.add(word)
	}
	opening := strings.ToLower(strings.TrimSpace(r.Text))
	asksWhen := strings.HasPrefix(opening, "when ") || strings.HasPrefix(opening, "how long ")

	var forms []form
	index := make(map[string]int, 16*len(candidates))
	likeness := make([]float32, len(candidates))
	for n := range candidates {
		c := &candidates[n]
		var spelled hashVector
		var t traits
		for word := range words(strings.ToLower(c.Text)) {
			i, known := index[word]
			if !known {
				i, index[word], vocabulary = len(forms), len(forms), append(vocabulary, word)
				forms = append(forms, form{!stopWords[word], isPast(word), timeWords[word], -1})
			}
			f := &forms[i]
			if t.timed = t.timed || f.timed; f.past {
				t.past++
			}
			if f.content && !known {
				t.novel++
			}
			if f.content && f.last != n {
				f.last, c.words = n, append(c.words, i)
				spelled.add(word)
			}
		}
		c.Score += float64(r.w.substance(c.Text, t, asksWhen))
		likeness[n] = query.cosine(&spelled)
	}
	divide(likeness, slices.Max(append(likeness, 0)))
	credit(candidates, r.w.hashing, likeness)
	return vocabulary
}

func credit(candidates []candidate, weight float32, values []float32) {
	for n, value := range values {
		candidates[n].Score += float64(weight * value)
	}
}
