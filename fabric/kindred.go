package fabric

import "slices"

// matchKindred credits each of the query's words with the most similar word in a candidate or its neighbours.
// That refines the feature near, so it takes its place, once most of the words have their vectors.
func (r *ranking) matchKindred(c conn, candidates []candidate, vocabulary []string) error {
	similar, err := r.similarWords(c, candidates, vocabulary)
	if similar == nil {
		return err
	}
	kindred, best := make([]float32, len(candidates)), r.zeros()
	var allWeights float32
	for q, asked := range r.meaning.words {
		clear(best)
		var weight float32
		for _, term := range Terms(asked.word) {
			weight = max(weight, r.idf(term))
			for i := range r.place(r.postings[term]) {
				best[i] = 1
			}
		}
		for _, c := range candidates {
			for _, word := range c.words {
				raise(&best[c.Position], similar[q][word])
			}
		}
		for n, c := range candidates {
			var near float32
			for k, share := range nearCredit {
				raise(&near, share*best[c.Position+nearReach-k])
			}
			kindred[n] += weight * near
		}
		allWeights += weight
	}
	standardize(kindred, 0.02*allWeights+1e-6)
	credit(candidates, r.w.kindred, kindred)
	for n, c := range candidates {
		candidates[n].Score -= float64(r.w.near * r.near[c.Position])
	}
	return nil
}

// similarWords returns how like each of the query's words each word of the vocabulary is: 1 if it is the
// same and 0 if no more than usual, whatever the model's scale. It returns nil if too few have vectors.
func (r *ranking) similarWords(c conn, candidates []candidate, vocabulary []string) ([][]float32, error) {
	var said []int
	for _, c := range candidates {
		if !c.Output {
			said = append(said, c.words...)
		}
	}
	slices.Sort(said)
	said = slices.DeleteFunc(slices.Compact(said), func(i int) bool { return !ordinary(vocabulary[i]) })
	texts := make([]string, len(said))
	for n, i := range said {
		texts[n] = vocabulary[i]
	}
	var similar [][]float32
	var norms []float32
	for _, asked := range r.meaning.words {
		similar, norms = append(similar, make([]float32, len(vocabulary))), append(norms, asked.norm())
	}
	var found []int
	err := c.wordVectors(r.meaning, r.Project, texts, func(n int, v vector) {
		found = append(found, said[n])
		norm := v.norm()
		for q, asked := range r.meaning.words {
			similar[q][said[n]] = asked.dot(v) / norms[q] / norm
		}
	})
	if err != nil || 2*len(found) <= len(said) {
		return nil, err
	}
	for _, cosines := range similar {
		var usual float32
		for _, i := range found {
			usual += cosines[i] / float32(len(found))
		}
		for _, i := range found {
			cosines[i] = (cosines[i] - usual) / max(1-usual, 1e-3)
		}
	}
	return similar, nil
}
