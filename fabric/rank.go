package fabric

import (
	"math"
	"slices"
	"time"
)

// A score is a sum of features, with weights fitted as log odds; bench/recall measures the result.
// These come from the index, so every passage in reach has them. The first five are scaled to at most 1.
const (
	weightOwn     = 1.5 // BM25 of the passage
	weightResumed = 1.0 // BM25 of the passage before last, which the same speaker now continues
	weightAnswer  = 1.8 // BM25 of the passage before, if that asks something
	weightNear    = 2.6 // BM25 of the passage, with its neighbours supplying the terms that it lacks
	weightTopic   = 3.0 // the same over a long stretch
	weightHeading = 2.3 // the query names its heading
	weightDate    = 1.6 // for each degree of period.fit

	// These multiply standard scores of the cosine, which mean the same whatever the model.
	weightMeaning       = 0.7
	weightMeaningBefore = 0.2
	weightMeaningAround = 0.5

	// A model's vectors see past the wording, so the passage's own words then count for less.
	ownWithVectors = 0.5
)

// nearCredit is what a term is worth to the passages from two before it to two after it.
var nearCredit = [...]float32{0.4, 0.5, 1, 0.8, 0.6}

const (
	nearReach  = len(nearCredit) / 2
	topicDecay = 0.92 // for each passage of distance
)

// A ranking holds one value for each slot of a layout.
type ranking struct {
	search
	layout
	score, own, near, coverage []float32
	meaningScore               []float32 // nil without vectors
}

func idf(found, total int) float32 {
	return float32(math.Log(1 + (float64(max(total-found, 0))+0.5)/(float64(found)+0.5)))
}

func (r *ranking) zeros() []float32 { return make([]float32, len(r.slots)) }

func (r *ranking) matchWords() {
	r.score, r.own, r.near, r.coverage = r.zeros(), r.zeros(), r.zeros(), r.zeros()
	topic, headed, fading := r.zeros(), r.zeros(), r.zeros()
	var allWeights float32
	for _, term := range r.terms {
		impacts, found := r.spread(r.postings[term])
		// Rarity is judged within reach, so that what a request may not see cannot sway its ranking.
		weight := idf(found, r.passages)
		if r.wholeProject() {
			weight = idf(len(r.postings[term]), passageCount(r.postings))
		}
		if allWeights += weight; found == 0 {
			continue
		}
		fade(fading, impacts, r.slots)
		headings, _ := r.spread(r.postings[headingPrefix+term])
		for i, s := range r.slots {
			if s.link == nil {
				continue
			}
			var near float32
			for k, credit := range nearCredit {
				near = max(near, credit*impacts[i+nearReach-k])
			}
			r.own[i] += weight * impacts[i]
			r.near[i] += weight * near
			r.coverage[i] += weight * min(impacts[i], 1)
			topic[i] += weight * fading[i]
			headed[i] = max(headed[i], headings[i])
		}
	}
	divide(r.coverage, allWeights)
	for _, feature := range [][]float32{r.own, r.near, topic} {
		divide(feature, slices.Max(feature))
	}
	for i := nearReach; i < len(r.slots); i++ {
		r.score[i] = weightOwn*r.own[i] + weightResumed*r.own[i-2] + weightNear*r.near[i] + weightTopic*topic[i] + weightHeading*headed[i]
	}
}

// fade sets out to the largest of values in each slot's strand, after decay over the distance.
func fade(out, values []float32, slots []slot) {
	copy(out, values)
	for i := 1; i < len(out); i++ {
		if slots[i].link != nil && out[i-1] > 1 { // smaller values would only decay into slow denormals
			out[i] = max(out[i], out[i-1]*topicDecay)
		}
	}
	for i := len(out) - 2; i >= 0; i-- {
		if slots[i].link != nil && out[i+1] > 1 {
			out[i] = max(out[i], out[i+1]*topicDecay)
		}
	}
}

func divide(values []float32, by float32) {
	if by > 0 {
		for i := range values {
			values[i] /= by
		}
	}
}

// matchDates boosts what was said in the period that the query names. A passage is dated by when it was
// recorded, and by the last date written before it, which is all that a pasted diary or transcript has.
func (r *ranking) matchDates() {
	if r.when == (period{}) {
		return
	}
	dates, _ := r.spread(r.postings[dateTerm])
	var written day
	for i, s := range r.slots {
		if s.link == nil || dates[i] != 0 {
			written = day(dates[i])
		}
		if s.link != nil {
			r.score[i] += weightDate * max(r.when.fit(written), r.when.fit(dayOf(s.at.In(time.Local).Date())))
		}
	}
}

// matchMeaning fuses the vectors' ranking with the words'. A passage with no vector yet counts as average.
func (r *ranking) matchMeaning(c conn) error {
	var all []scored
	var sum, squares float64
	err := c.similarities(r.meaning, func(s scored) {
		all, sum, squares = append(all, s), sum+float64(s.score), squares+float64(s.score*s.score)
	}, `SELECT value AS id FROM json_each(?1)`, jsonInts(r.ids))
	if len(all) == 0 {
		return err
	}
	// A lone vector has nothing to be compared with, so an unrelated one is imagined beside the rest.
	n := float64(len(all) + 1)
	mean := sum / n
	deviation := math.Sqrt(max(squares/n-mean*mean, 1e-6))
	z := r.zeros()
	for _, s := range all {
		z[r.slotOf(s.passage)] = float32((float64(s.score) - mean) / deviation)
	}
	const stretch = 4
	for i := nearReach; i < len(z); i++ {
		var around float32
		for _, other := range z[max(0, i-stretch):min(len(z), i+stretch+1)] {
			around += other / (2*stretch + 1)
		}
		r.score[i] += weightMeaning*z[i] + weightMeaningBefore*z[i-1] + weightMeaningAround*around - (1-ownWithVectors)*weightOwn*r.own[i]
	}
	r.meaningScore = z
	return err
}

// retrievers names what found the passage in a slot. Nothing did if the list is empty.
func (r *ranking) retrievers(i int) (names []string) {
	if r.own[i] > 0 {
		names = append(names, "bm25")
	} else if r.Neighbours && r.near[i] > 0 {
		names = append(names, "neighbour")
	}
	if r.meaningScore != nil && r.meaningScore[i] > 0 {
		names = append(names, "vector")
	}
	return names
}

// standout compares with the largest standard score that this many unrelated passages would reach.
func (r *ranking) standout(i int) bool {
	return r.meaningScore != nil && float64(r.meaningScore[i]) > math.Sqrt(2*math.Log(float64(r.passages)))+0.3
}
