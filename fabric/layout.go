package fabric

import "slices"

// A layout puts the passages in reach on one line, in reading order, so that ranking works on plain arrays
// and a passage's neighbours are the next slots. Empty slots keep the strands apart.
type layout struct {
	slots    []slot
	ids      []EpisodeID       // sorted
	first    map[EpisodeID]int // each episode's first slot
	passages int
}

// A slot holds a passage, or nothing if link is nil.
type slot struct {
	*link
	number int
}

func newLayout(strands []strand) layout {
	l := layout{first: map[EpisodeID]int{}, ids: []EpisodeID{}, slots: make([]slot, nearReach)}
	for _, s := range strands {
		for i := range s {
			l.ids, l.first[s[i].id] = append(l.ids, s[i].id), len(l.slots)
			for number := range s[i].passages {
				l.slots = append(l.slots, slot{&s[i], number})
			}
			l.passages += s[i].passages
		}
		l.slots = append(l.slots, make([]slot, nearReach)...)
	}
	slices.Sort(l.ids)
	return l
}

func (l layout) slotOf(p passageID) int { return l.first[p.episode()] + p.number() }

// next returns the first episode after slot i, in its strand, that is not a tool result.
func (l layout) next(i int) EpisodeID {
	for _, s := range l.slots[i:] {
		if s.link == nil {
			break
		}
		if s.id != l.slots[i].id && !s.tool {
			return s.id
		}
	}
	return 0
}

// spread returns the value of postings in each slot, and how many slots have one.
func (l layout) spread(postings []posting) (values []float32, count int) {
	values = make([]float32, len(l.slots))
	for _, id := range l.ids {
		for postings = skipTo(postings, passageOf(id, 0)); len(postings) > 0 && postings[0].passage.episode() == id; postings = postings[1:] {
			values[l.slotOf(postings[0].passage)] = float32(postings[0].value)
			count++
		}
	}
	return values, count
}
