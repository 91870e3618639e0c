package fabric

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// invert returns the lists of the episodes' terms, in no order.
func (c conn) invert(ids []EpisodeID) ([]entry, error) {
	bt := newBatch(c.codec, len(ids))
	err := c.episodes(ids, false, bt.add)
	return bt.finish(), err
}

// A batch inverts episodes in memory. They must be added in the order of their ids.
//
// Cache misses take most of its time, so it numbers the terms and keeps all in flat arrays of small values.
type batch struct {
	codec       codec
	words       map[uint64]spelling // by hash of word and project, since stemming is slow
	spellings   []int32
	index       map[termKey]int32
	keys        []termKey
	frequency   []uint16 // of each term in the current passage
	occurrences []occurrence
	counts      map[string]posting // each project's posting of countTerm

	text, terms []string // reused
	present     []int32
}

// newBatch makes room for the words that so many episodes usually have, since growing is slow.
func newBatch(c codec, episodes int) *batch {
	room := min(32*episodes, 1<<14)
	return &batch{
		codec: c, counts: map[string]posting{}, words: make(map[uint64]spelling, room), index: make(map[termKey]int32, room),
		occurrences: make([]occurrence, 0, 8*room),
	}
}

// A spelling is the range of batch.spellings that holds a word's terms.
type spelling struct{ from, to int32 }

type occurrence struct {
	passage     passageID
	term, value int32
}

func (bt *batch) term(project, term string) int32 {
	key := bt.codec.term(project, term)
	i, known := bt.index[key]
	if !known {
		i = int32(len(bt.keys))
		bt.index[key], bt.keys, bt.frequency = i, append(bt.keys, key), append(bt.frequency, 0)
	}
	return i
}

func (bt *batch) spell(project, word string) spelling {
	from := len(bt.spellings)
	bt.terms = appendTerms(bt.terms[:0], word)
	for _, term := range bt.terms {
		bt.spellings = append(bt.spellings, bt.term(project, term))
	}
	return spelling{int32(from), int32(len(bt.spellings))}
}

func (bt *batch) post(project, term string, p posting) {
	bt.occurrences = append(bt.occurrences, occurrence{p.passage, bt.term(project, term), p.value})
}

func (bt *batch) add(e Episode, project string) {
	for number, text := range e.passages() {
		id := passageOf(e.ID, number)
		bt.counts[project] = posting{id, bt.counts[project].value + 1}
		bt.text = slices.AppendSeq(bt.text[:0], words(text))
		bt.postWords(project, id, len(text))
		for _, term := range Terms(heading(text)) {
			bt.post(project, headingPrefix+term, posting{id, 1})
		}
		if e.isOutput() { // a date or a question mark in a log or a listing says nothing of the chat
			continue
		}
		if d := fullDate(bt.text); d != 0 {
			bt.post(project, dateTerm, posting{id, int32(d)})
		}
		if strings.Contains(text, "?") || strings.Contains(text, "？") {
			bt.post(project, askTerm, posting{id, 1})
		}
	}
}

func (bt *batch) postWords(project string, id passageID, length int) {
	seed := xxh3.HashString(project)
	bt.present = bt.present[:0]
	for _, word := range bt.text {
		hash := xxh3.HashStringSeed(word, seed)
		s, known := bt.words[hash]
		if !known {
			s = bt.spell(project, word)
			bt.words[hash] = s
		}
		for _, term := range bt.spellings[s.from:s.to] {
			if bt.frequency[term]++; bt.frequency[term] == 1 {
				bt.present = append(bt.present, term)
			}
		}
	}
	damping := k1 * (1 - b + b*float64(length)/usualLength)
	for _, term := range bt.present {
		f := float64(bt.frequency[term])
		bt.occurrences = append(bt.occurrences, occurrence{id, term, int32(impactScale * f * (k1 + 1) / (f + damping))})
		bt.frequency[term] = 0
	}
}

// finish groups the occurrences by term, with a counting sort, and encodes them.
func (bt *batch) finish() []entry {
	for project, count := range bt.counts {
		bt.post(project, countTerm, count)
	}
	next := make([]int32, len(bt.keys)+1)
	for _, o := range bt.occurrences {
		next[o.term+1]++
	}
	for i := range bt.keys {
		next[i+1] += next[i]
	}
	order := make([]int32, len(bt.occurrences))
	for i, o := range bt.occurrences {
		order[next[o.term]] = int32(i)
		next[o.term]++
	}
	entries, free, from := make([]entry, len(bt.keys)), make([]byte, 0, 3*len(order)+4*len(bt.keys)), int32(0)
	for term, key := range bt.keys {
		l := list{data: free}
		for _, i := range order[from:next[term]] {
			l.add(posting{bt.occurrences[i].passage, bt.occurrences[i].value})
		}
		entries[term], free, from = entry{key, l.data}, l.data[len(l.data):], next[term]
	}
	return entries
}
