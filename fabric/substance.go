package fabric

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

var timeWords = setOf(`yesterday today tomorrow ago last next recently since week weekend month year years
	monday tuesday wednesday thursday friday saturday sunday`)

func isPast(word string) bool {
	return len(word) > 4 && strings.HasSuffix(word, "ed") || irregular[word] != "" || word == "was" || word == "were" || word == "had"
}

// traits sums up a passage's words.
type traits struct {
	past, novel int
	timed       bool
}

// substance scores a passage by its form alone.
func (w weights) substance(text string, t traits, asksWhen bool) float32 {
	// The caps keep code and tables, which are all names and numbers, from winning by form.
	log := func(count, most int) float32 { return float32(math.Log1p(float64(min(count, most)))) }
	score := w.length*float32(math.Log(float64(len(text)+1)/usualLength)) +
		w.specifics*log(specifics(text), 6) + w.past*log(t.past, 6) + w.novel*log(t.novel, 12)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text)); last == '?' || last == '？' {
		score += w.asks
	}
	if t.timed {
		score += w.time
	}
	if t.timed && asksWhen {
		score += w.when
	}
	return score
}

// specifics counts the quotations, numbers and capitalised words inside sentences.
func specifics(text string) (count int) {
	inside := false
	for field := range strings.FieldsSeq(text) {
		first, _ := utf8.DecodeRuneInString(field)
		if inside && field != "I" && !strings.HasPrefix(field, "I'") && (first == '"' || unicode.IsUpper(first) || unicode.IsDigit(first)) {
			count++
		}
		last, _ := utf8.DecodeLastRuneInString(field)
		inside = unicode.IsLetter(last) || last == ','
	}
	return count
}
