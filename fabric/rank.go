package fabric

import (
	"math"
	"slices"
	"time"
)

// nearCredit is what a term is worth to the passages from two before it to two after it.
var nearCredit = [...]float32{0.4, 0.5, 1, 0.8, 0.6}

const (
	nearReach  = len(nearCredit) / 2
	topicDecay = 0.945 // for each passage of distance
)

// A ranking holds one value for each slot of a layout.
type ranking struct {
	*search
	w                          weights
	score, own, near, coverage []float32
	meaningScore               []float32 // nil without vectors
}

func (x *search) idf(term string) float32 {
	found, total := x.found[term], x.total
	return float32(math.Log(1 + (float64(max(total-found, 0))+0.5)/(float64(found)+0.5)))
}

func (r *ranking) zeros() []float32 { return make([]float32, len(r.slots)) }

func (r *ranking) matchWords() {
	r.own, r.near, r.coverage = r.zeros(), r.zeros(), r.zeros()
	topic, headed, fading := r.zeros(), r.zeros(), r.zeros()
	var allWeights float32
	for _, term := range r.terms {
		impacts, found := r.spread(r.postings[term])
		weight := r.idf(term)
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
		r.score[i] += r.w.own*r.own[i] + r.w.resumed*r.own[i-2] + r.w.near*r.near[i] + r.w.topic*topic[i] + r.w.heading*headed[i]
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
			r.score[i] += r.w.date * max(r.when.fit(written), r.when.fit(dayOf(s.at.In(time.Local).Date())))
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
	const before, after, decay = 5, 3, 0.9
	for i, s := range r.slots {
		if s.link == nil {
			continue
		}
		nearby := float32(math.Inf(-1))
		for _, side := range [...]struct{ step, reach int }{{-1, before}, {1, after}} {
			credit := float32(1)
			for j := i + side.step; j != i+side.step*(side.reach+1); j += side.step {
				credit *= decay
				if nearby = max(nearby, credit*z[j]); r.slots[j].link == nil {
					break
				}
			}
		}
		r.score[i] += withVectors.meaning*z[i] + withVectors.meaningNearby*nearby
	}
	if r.meaningScore = z; 2*len(all) > r.passages {
		r.w = withVectors
	}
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
