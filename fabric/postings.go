package fabric

import (
	"encoding/binary"
	"slices"
)

// A posting gives a term's value in a passage. For a word, that is its impact: BM25's term weight, which
// depends only on the passage and so is worked out once, in units of 1/impactScale.
type posting struct {
	passage passageID
	value   int32
}

const (
	k1, b       = 1.2, 0.3 // passages vary little in length, and the longer say more
	usualLength = 200      // bytes
	impactScale = 57       // the largest impact fits one byte
)

// These terms cannot be words. They let the one index also hold what ranking knows of a passage's setting.
const (
	countTerm     = "#" // once in a batch: how many passages it has
	dateTerm      = "@" // the day of the first date in a passage
	headingPrefix = ":" // before a term of the passage's heading
)

// A list is a term's postings in order, each as three varints: the step from the previous episode,
// the passage's number, and the value.
type list struct {
	data []byte
	last EpisodeID
}

func (l *list) add(p posting) {
	l.data = binary.AppendUvarint(l.data, uint64(p.passage.episode()-l.last))
	l.data = binary.AppendUvarint(l.data, uint64(p.passage.number()))
	l.data = binary.AppendUvarint(l.data, uint64(p.value))
	l.last = p.passage.episode()
}

func appendPostings(postings []posting, data []byte) []posting {
	postings = slices.Grow(postings, len(data)/3)
	var episode EpisodeID
	for len(data) >= 3 {
		step, number, value := uint64(data[0]), uint64(data[1]), uint64(data[2])
		if step|number|value < 0x80 {
			data = data[3:]
		} else {
			step, data = uvarint(data)
			number, data = uvarint(data)
			value, data = uvarint(data)
		}
		episode += EpisodeID(step)
		postings = append(postings, posting{passageOf(episode, int(number)), int32(value)})
	}
	return postings
}

// skipTo drops the postings before a passage. Skips are short, so a scan beats a binary search.
func skipTo(postings []posting, passage passageID) []posting {
	for len(postings) > 0 && postings[0].passage < passage {
		postings = postings[1:]
	}
	return postings
}

// uvarint takes a number off the front of data. Damaged data reads as its end.
func uvarint(data []byte) (uint64, []byte) {
	v, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, nil
	}
	return v, data[n:]
}

// A batch inverts episodes in memory. They must be added in the order of their ids.
type batch struct {
	codec    codec
	projects map[string]*vocabulary
	tallies  []tally
	index    map[termKey]int32 // into tallies

	// Reused, because allocation would take most of the time.
	words, terms []string
	present      []int32
	spelled      []int32
}

// A vocabulary remembers the tallies of each word of one project, since stemming is slow.
type vocabulary struct {
	project string
	words   map[string][]int32
	count   posting
}

type tally struct {
	key termKey
	list
	frequency int // in the current passage
}

// newBatch makes room for the words that so many episodes usually have, since growing the maps is slow.
func newBatch(c codec, episodes int) *batch {
	room := min(32*episodes, 1<<15)
	return &batch{codec: c, projects: map[string]*vocabulary{}, tallies: make([]tally, 0, room), index: make(map[termKey]int32, room)}
}

func (bt *batch) term(v *vocabulary, term string) int32 {
	key := bt.codec.term(v.project, term)
	i, known := bt.index[key]
	if !known {
		i = int32(len(bt.tallies))
		bt.index[key], bt.tallies = i, append(bt.tallies, tally{key: key})
	}
	return i
}

func (bt *batch) word(v *vocabulary, word string) []int32 {
	tallies, known := v.words[word]
	if !known {
		from := len(bt.spelled)
		bt.terms = appendTerms(bt.terms[:0], word)
		for _, term := range bt.terms {
			bt.spelled = append(bt.spelled, bt.term(v, term))
		}
		tallies = bt.spelled[from:]
		v.words[word] = tallies
	}
	return tallies
}

func (bt *batch) post(v *vocabulary, term string, p posting) {
	i := bt.term(v, term)
	bt.tallies[i].add(p)
}

func (bt *batch) add(e Episode, project string) {
	v := bt.projects[project]
	if v == nil {
		v = &vocabulary{project: project, words: make(map[string][]int32, cap(bt.tallies)>>(4*len(bt.projects)))} // the first project is usually the only one
		bt.projects[project] = v
	}
	for number, text := range e.passages() {
		id := passageOf(e.ID, number)
		v.count = posting{id, v.count.value + 1}
		bt.words, bt.present = slices.AppendSeq(bt.words[:0], words(text)), bt.present[:0]
		for _, word := range bt.words {
			for _, i := range bt.word(v, word) {
				if bt.tallies[i].frequency++; bt.tallies[i].frequency == 1 {
					bt.present = append(bt.present, i)
				}
			}
		}
		damping := k1 * (1 - b + b*float64(len(text))/usualLength)
		for _, i := range bt.present {
			t := &bt.tallies[i]
			f := float64(t.frequency)
			t.add(posting{id, int32(impactScale * f * (k1 + 1) / (f + damping))})
			t.frequency = 0
		}
		for _, term := range appendTerms(nil, heading(text)) {
			bt.post(v, headingPrefix+term, posting{id, 1})
		}
		// A date in a log or a listing says nothing of when the chat was.
		if d := fullDate(bt.words); d != 0 && !e.isOutput() {
			bt.post(v, dateTerm, posting{id, int32(d)})
		}
	}
}

// An entry is a term's encoded list.
type entry struct {
	key  termKey
	data []byte
}

// finish returns the batch's lists, in no order.
func (bt *batch) finish() []entry {
	for _, v := range bt.projects {
		bt.post(v, countTerm, v.count)
	}
	entries := make([]entry, len(bt.tallies))
	for i, t := range bt.tallies {
		entries[i] = entry{t.key, t.data}
	}
	return entries
}
