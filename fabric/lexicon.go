package fabric

import (
	"slices"
	"strings"
	"unicode"
)

// A passage's vector blurs all that it mentions into one topic. The vectors of single words do not, and find
// "violin" for "instrument". They are kept for what was said, and not for tools' output.
const (
	wordBatch      = 24 // takes about as long as a batch of passages
	mostQueryWords = 8
)

// A wordVector is a word in lower case, and its vector.
type wordVector struct {
	word string
	vector
}

// contentWords returns the words of text that may say something of its topic, in lower case.
func contentWords(text string) (list []string) {
	for word := range words(strings.ToLower(text)) {
		if !stopWords[word] {
			list = append(list, word)
		}
	}
	return list
}

// ordinary excludes numbers and most identifiers, which have no synonyms and no end of variety.
func ordinary(word string) bool {
	return len(word) <= 24 && !strings.ContainsFunc(word, func(r rune) bool { return r == '_' || unicode.IsDigit(r) })
}

func (c conn) wordKey(project, word string) int64 { return int64(c.codec.term(project, word)) }

// queueWords notes the words of a passage that have no vector yet.
func (c conn) queueWords(model int64, project, text string) error {
	for _, word := range slices.Compact(slices.Sorted(slices.Values(contentWords(text)))) {
		if !ordinary(word) {
			continue
		}
		if err := c.exec(`INSERT OR IGNORE INTO words (model, key, pending, value) VALUES (?, ?, 1, ?)`, model, c.wordKey(project, word), sealed(word)); err != nil {
			return err
		}
	}
	return nil
}

// pendingWords returns a batch of the latest words that wait for a vector.
func (c conn) pendingWords(model int64) (ids []int64, words []string, err error) {
	var id int64
	var word sealed
	err = c.query(`SELECT id, value FROM words INDEXED BY pending_words WHERE model = ? AND pending ORDER BY id DESC LIMIT +?`, model, wordBatch).
		each(func() error { ids, words = append(ids, id), append(words, string(word)); return nil }, &id, &word)
	return ids, words, err
}

// wordVectors calls fn with the index and the vector of each of words that has one.
func (c conn) wordVectors(m meaning, project string, words []string, fn func(int, vector)) error {
	keys := make([]int64, len(words))
	for i, word := range words {
		keys[i] = c.wordKey(project, word)
	}
	var i int
	var v sealed
	return c.query(`SELECT j.key, w.value FROM json_each(?) j CROSS JOIN words w ON w.model = ? AND w.key = j.value AND NOT pending`, jsonInts(keys), m.model).
		each(func() error { fn(i, vector(v)); return m.overdue() }, &i, &v)
}
