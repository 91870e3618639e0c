package main

// A ratio keeps both of its sums, so that ratios from several conversations can be pooled.
type ratio struct {
	part  float64
	whole int
}

func (r *ratio) add(part float64, whole int) { r.part, r.whole = r.part+part, r.whole+whole }

func (r *ratio) count(hit bool) {
	r.whole++
	if hit {
		r.part++
	}
}

func (r *ratio) share() float64 { return r.part / float64(r.whole) }

// A score holds one conversation's measures, which the package comment defines.
type score struct {
	rework, total                           ratio
	namesLost, editsLost, ruleLost, askLost ratio
	seconds, cutSeconds                     ratio
	worst, faults, cancelled                int
	prefills                                []int // by turn, while the client waited
}

func (s *score) ratios() []*ratio {
	return []*ratio{&s.rework, &s.total, &s.namesLost, &s.editsLost, &s.ruleLost, &s.askLost, &s.seconds, &s.cutSeconds}
}

// A result is one contender on one model, with a score for each conversation.
type result struct {
	model, contender string
	scores           []score
}

func (r result) pooled() (all score) {
	for _, s := range r.scores {
		for i, one := range s.ratios() {
			all.ratios()[i].add(one.part, one.whole)
		}
		all.worst = max(all.worst, s.worst)
		all.faults += s.faults
		all.cancelled += s.cancelled
	}
	return all
}
