package fabric

import (
	"cmp"
	"iter"
	"slices"
)

// A layout puts the passages in reach on one line, in reading order, so that ranking works on plain arrays
// and a passage's neighbours are the next slots. Empty slots keep the strands apart.
type layout struct {
	slots    []slot
	ids      []EpisodeID // sorted
	first    []int       // the first slot of each of ids
	passages int
}

// A slot holds a passage, or nothing if link is nil.
type slot struct {
	*link
	number int
}

func newLayout(strands []strand) layout {
	var l layout
	episodes := 0
	for _, s := range strands {
		episodes += len(s)
		for i := range s {
			l.passages += s[i].passages
		}
	}
	type start struct {
		id   EpisodeID
		slot int
	}
	starts := make([]start, 0, episodes)
	l.slots = make([]slot, nearReach, l.passages+nearReach*(len(strands)+1))
	for _, s := range strands {
		for i := range s {
			starts = append(starts, start{s[i].id, len(l.slots)})
			for number := range s[i].passages {
				l.slots = append(l.slots, slot{&s[i], number})
			}
		}
		l.slots = append(l.slots, make([]slot, nearReach)...)
	}
	slices.SortFunc(starts, func(a, b start) int { return cmp.Compare(a.id, b.id) })
	l.ids, l.first = make([]EpisodeID, episodes), make([]int, episodes)
	for i, s := range starts {
		l.ids[i], l.first[i] = s.id, s.slot
	}
	return l
}

func (l layout) slotOf(p passageID) int {
	i, _ := slices.BinarySearch(l.ids, p.episode())
	return l.first[i] + p.number()
}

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

// place yields the slot and the value of each posting that is in the layout.
func (l layout) place(postings []posting) iter.Seq2[int, float32] {
	return func(yield func(int, float32) bool) {
		i := 0
		for _, p := range postings {
			for i < len(l.ids) && l.ids[i] < p.passage.episode() {
				i++
			}
			if i == len(l.ids) || l.ids[i] == p.passage.episode() && !yield(l.first[i]+p.passage.number(), float32(p.value)) {
				return
			}
		}
	}
}
