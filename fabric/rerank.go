package fabric

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These features need the text, so only the best candidates get them. They favour a passage that states
// something particular over one that asks or merely agrees.
const (
	weightLength   = 0.3  // for the log of its length
	weightAsks     = -0.7 // it ends in a question
	weightSpecific = 0.5  // for the log of its count of names and numbers
	weightTime     = 0.4  // it says when something happened
	weightWhen     = 1.5  // and the query asks when
	weightHashing  = 1.0  // the built-in embedder's cosine, scaled to at most 1

	extraCandidates = 32
)

// read loads the best candidates and returns them with their final scores, in no order.
func (r *ranking) read(c conn) ([]Hit, error) {
	best := leaders{n: r.Limit + extraCandidates}
	for i, s := range r.slots {
		if s.link != nil && r.retrievers(i) != nil {
			best.offer(scored{passageOf(s.id, s.number), r.score[i]})
		}
	}
	var ids []EpisodeID
	for _, s := range best.sorted() {
		ids = append(ids, s.passage.episode())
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
		score := float64(s.score) + substance(texts[i], list, asksWhen)
		if strings.ContainsAny(texts[i-1], "?？") {
			score += weightAnswer * float64(r.own[i-1])
		}
		if r.meaningScore == nil {
			likeness[n] = query.cosine(hashVector(list))
		}
		hit := e.hit(s.passage.number(), texts[i])
		hit.Next, hit.Index, hit.Position = r.next(i), r.slots[i].index, i
		hit.Score, hit.Coverage, hit.Standout, hit.Retrievers = score, float64(r.coverage[i]), r.standout(i), r.retrievers(i)
		hits[n] = hit
	}
	divide(likeness, slices.Max(append(likeness, 0)))
	for n := range hits {
		hits[n].Score += weightHashing * float64(likeness[n])
	}
	return hits, nil
}

var timeWords = setOf(`yesterday today tomorrow ago last next recently since week weekend month year years
	monday tuesday wednesday thursday friday saturday sunday`)

// substance scores a passage by its form alone.
func substance(text string, words []string, asksWhen bool) float64 {
	score := weightLength * math.Log(float64(len(text)+1)/usualLength)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text)); last == '?' || last == '？' {
		score += weightAsks
	}
	if slices.ContainsFunc(words, func(word string) bool { return timeWords[strings.ToLower(word)] }) {
		if score += weightTime; asksWhen {
			score += weightWhen
		}
	}
	return score + weightSpecific*math.Log1p(float64(min(specifics(text), 6)))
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
