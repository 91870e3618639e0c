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
	onTopic    = 2     // a standard score of the cosine beyond which more says little
)

// A ranking holds one value for each slot of a layout.
type ranking struct {
	*search
	w                          weights
	score, own, near, coverage []float32
	asked                      []float32 // 1 after a passage that has a question
	meaningScore               []float32 // nil without vectors
}

func (x *search) idf(term string) float32 {
	found, total := x.found[term], x.total
	return float32(math.Log(1 + (float64(max(total-found, 0))+0.5)/(float64(found)+0.5)))
}

func (r *ranking) zeros() []float32 { return make([]float32, len(r.slots)) }

func (r *ranking) matchWords() {
	r.own, r.near, r.coverage = r.zeros(), r.zeros(), r.zeros()
	topic, headed, near, fading := r.zeros(), r.zeros(), r.zeros(), r.zeros()
	var allWeights float32
	for _, term := range r.terms {
		weight := r.idf(term)
		allWeights += weight
		clear(near)
		clear(fading)
		for i, impact := range r.place(r.postings[term]) {
			r.own[i] += weight * impact
			r.coverage[i] += weight
			fading[i] = impact
			for k, share := range nearCredit {
				raise(&near[i-nearReach+k], share*impact)
			}
		}
		fade(fading, r.slots)
		for i, s := range r.slots {
			if s.link != nil {
				r.near[i] += weight * near[i]
				topic[i] += weight * fading[i]
			}
		}
		for i := range r.place(r.postings[headingPrefix+term]) {
			headed[i] = 1
		}
	}
	divide(r.coverage, allWeights)
	for _, feature := range [][]float32{r.own, r.near, topic} {
		divide(feature, slices.Max(feature))
	}
	for i := nearReach; i < len(r.slots); i++ {
		r.score[i] += r.w.own*r.own[i] + r.w.resumed*r.own[i-2] + r.w.near*r.near[i] + r.w.topic*topic[i] + r.w.heading*headed[i] +
			r.asked[i]*(r.w.asked+r.w.answer*r.own[i-1])
	}
}

// raise is faster than max, which has to look for NaNs.
func raise(value *float32, to float32) {
	if to > *value {
		*value = to
	}
}

// fade raises each value to the largest in its strand, after decay over the distance.
func fade(values []float32, slots []slot) {
	for i := 1; i < len(values); i++ {
		if values[i-1] > 1 && slots[i].link != nil { // smaller values would only decay into slow denormals
			raise(&values[i], values[i-1]*topicDecay)
		}
	}
	for i := len(values) - 2; i >= 0; i-- {
		if values[i+1] > 1 && slots[i].link != nil {
			raise(&values[i], values[i+1]*topicDecay)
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
	dates := r.zeros()
	for i, date := range r.place(r.postings[dateTerm]) {
		dates[i] = date
	}
	var written day
	for i, s := range r.slots {
		if s.link == nil || dates[i] != 0 {
			written = day(dates[i])
		}
		if s.link != nil {
			r.score[i] += r.w.date * max(r.when.fit(written), r.when.fit(dayOf(time.Unix(s.at, 0).Date())))
		}
	}
}

// matchMeaning fuses the vectors' ranking with the words'. A passage with no vector yet counts as average.
func (r *ranking) matchMeaning(c conn) error {
	if r.meaning.model == 0 {
		return nil
	}
	all, err := c.similarities(r.meaning, r.ids)
	if err != nil || len(all) == 0 {
		return err
	}
	var sum, squares float64
	for _, s := range all {
		sum, squares = sum+float64(s.score), squares+float64(s.score*s.score)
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
			share := float32(1)
			for j := i + side.step; j != i+side.step*(side.reach+1); j += side.step {
				share *= decay
				if nearby = max(nearby, share*z[j]); r.slots[j].link == nil {
					break
				}
			}
		}
		r.score[i] += withVectors.meaning*min(z[i], onTopic) + withVectors.meaningNearby*nearby + withVectors.meaningAsked*r.asked[i]*z[i-1]
	}
	if r.meaningScore = z; 2*len(all) > r.passages {
		r.w = withVectors
	}
	return nil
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
