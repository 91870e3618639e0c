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
	askTerm       = "?" // the passage has a question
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

// join appends another list's data, whose episodes are all later.
func (l *list) join(data []byte) {
	first, rest := uvarint(data)
	l.data = append(binary.AppendUvarint(l.data, first-uint64(l.last)), rest...)
	l.last = 0
	for len(data) >= 3 {
		step := uint64(data[0])
		if data[0]|data[1]|data[2] < 0x80 {
			data = data[3:]
		} else {
			step, data = uvarint(data)
			_, data = uvarint(data)
			_, data = uvarint(data)
		}
		l.last += EpisodeID(step)
	}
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

// An entry is a term's encoded list.
type entry struct {
	key  termKey
	data []byte
}
