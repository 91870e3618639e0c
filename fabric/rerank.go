package fabric

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// extraCandidates is the most passages beyond the limit that are read, since reading reorders them.
const extraCandidates = 24

// read loads the best candidates and returns them with their final scores, in no order.
func (r *ranking) read(c conn) ([]Hit, error) {
	best := leaders{n: r.Limit + min(r.Limit+4, extraCandidates)}
	for i, s := range r.slots {
		if s.link != nil && r.retrievers(i) != nil {
			best.offer(scored{passageOf(s.id, s.number), r.score[i]})
		}
	}
	var ids []EpisodeID
	for _, s := range best.sorted() {
		ids = append(ids, s.passage.episode())
		if before := r.slots[r.slotOf(s.passage)-1]; before.link != nil {
			ids = append(ids, before.id)
		}
	}
	episodes, texts := map[EpisodeID]Episode{}, map[int]string{}
	err := c.episodes(ids, false, func(e Episode, _ string) {
		episodes[e.ID] = e
		for number, text := range e.passages() {
			texts[r.first[e.ID]+number] = text
		}
	})
	if err != nil {
		return nil, err
	}

	asked := slices.Collect(words(strings.ToLower(r.Text)))
	asksWhen := len(asked) > 1 && (asked[0] == "when" || asked[0] == "how" && asked[1] == "long")
	query := hashVector(asked)
	hits, likeness := make([]Hit, len(best.best)), make([]float32, len(best.best))
	for n, s := range best.best {
		i, e := r.slotOf(s.passage), episodes[s.passage.episode()]
		list := slices.Collect(words(texts[i]))
		score := s.score + r.w.substance(texts[i], list, asksWhen)
		if strings.ContainsAny(texts[i-1], "?？") {
			score += r.w.asked + r.w.answer*r.own[i-1]
		}
		likeness[n] = query.cosine(hashVector(list))
		hit := e.hit(s.passage.number(), texts[i])
		hit.Next, hit.Index, hit.Position = r.next(i), r.slots[i].index, i
		hit.Score, hit.Coverage, hit.Standout, hit.Retrievers = float64(score), float64(r.coverage[i]), r.standout(i), r.retrievers(i)
		hits[n] = hit
	}
	divide(likeness, slices.Max(append(likeness, 0)))
	for n := range hits {
		hits[n].Score += float64(r.w.hashing * likeness[n])
	}
	return hits, nil
}

var timeWords = setOf(`yesterday today tomorrow ago last next recently since week weekend month year years
	monday tuesday wednesday thursday friday saturday sunday`)

// substance scores a passage by its form alone.
func (w weights) substance(text string, words []string, asksWhen bool) float32 {
	past, timed := 0, false
	for _, word := range words {
		word = strings.ToLower(word)
		timed = timed || timeWords[word]
		if len(word) > 4 && strings.HasSuffix(word, "ed") || irregular[word] != "" || word == "was" || word == "were" || word == "had" {
			past++
		}
	}
	// The cap keeps code and tables, which are all names and numbers, from winning by form.
	log := func(count int) float32 { return float32(math.Log1p(float64(min(count, 6)))) }
	score := w.length*float32(math.Log(float64(len(text)+1)/usualLength)) + w.specifics*log(specifics(text)) + w.past*log(past)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text)); last == '?' || last == '？' {
		score += w.asks
	}
	if timed {
		score += w.time
	}
	if timed && asksWhen {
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
