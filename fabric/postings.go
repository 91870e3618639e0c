package fabric

import (
	"encoding/binary"
	"slices"
	"strings"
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
	words    []string // reused for each passage
	present  []*tally
}

// A vocabulary holds one project's terms, and remembers each word's, since stemming is the slow part.
type vocabulary struct {
	terms map[string]*tally
	words map[string][]*tally
	count posting
}

type tally struct {
	list
	frequency int // in the current passage
}

func newBatch(c codec) *batch { return &batch{codec: c, projects: map[string]*vocabulary{}} }

func (v *vocabulary) term(term string) *tally {
	t := v.terms[term]
	if t == nil {
		t = new(tally)
		v.terms[strings.Clone(term)] = t
	}
	return t
}

func (v *vocabulary) word(word string) []*tally {
	tallies, known := v.words[word]
	if !known {
		for _, term := range wordTerms(word) {
			tallies = append(tallies, v.term(term))
		}
		v.words[word] = tallies
	}
	return tallies
}

func (bt *batch) add(e Episode, project string) {
	v := bt.projects[project]
	if v == nil {
		v = &vocabulary{terms: map[string]*tally{}, words: map[string][]*tally{}}
		bt.projects[project] = v
	}
	for number, text := range e.passages() {
		id := passageOf(e.ID, number)
		v.count = posting{id, v.count.value + 1}
		bt.words, bt.present = slices.AppendSeq(bt.words[:0], words(text)), bt.present[:0]
		for _, word := range bt.words {
			for _, t := range v.word(word) {
				if t.frequency++; t.frequency == 1 {
					bt.present = append(bt.present, t)
				}
			}
		}
		damping := k1 * (1 - b + b*float64(len(text))/usualLength)
		for _, t := range bt.present {
			f := float64(t.frequency)
			t.add(posting{id, int32(impactScale * f * (k1 + 1) / (f + damping))})
			t.frequency = 0
		}
		for _, term := range wordTerms(heading(text)) {
			v.term(headingPrefix + term).add(posting{id, 1})
		}
		// A date in a log or a listing says nothing of when the chat was.
		if d := fullDate(bt.words); d != 0 && !e.isOutput() {
			v.term(dateTerm).add(posting{id, int32(d)})
		}
	}
}

// An entry is a term's encoded list.
type entry struct {
	key  termKey
	data []byte
}

// finish returns the batch's lists, in no order.
func (bt *batch) finish() (entries []entry) {
	for project, v := range bt.projects {
		v.term(countTerm).add(v.count)
		for term, t := range v.terms {
			entries = append(entries, entry{bt.codec.term(project, term), t.data})
		}
	}
	return entries
}
