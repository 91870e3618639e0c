package evict

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// lookBack is in messages.
const lookBack = 200

// rankNames lists the identifiers in some messages, those likeliest to be used
// again first. It leaves out the ones in shown.
func rankNames(c Chat, messages []int, shown string) []string {
	known := map[string]bool{}
	for name := range identifiers(shown) {
		known[name] = true
	}
	scores, lastIn := map[string]float64{}, map[string]int{}
	// A name that keeps coming back may have missed an earlier record, so the stretch before counts too.
	first, last := messages[0], messages[len(messages)-1]
	for i := max(0, first-lookBack); i <= last; i++ {
		weight := 3.0 // what the agent or the user wrote is what they work with
		if IsOutput(c, i) {
			weight = 1
		}
		if i < first {
			weight /= 2
		} else {
			weight *= 1 + float64(i-first)/float64(last-first+1)
		}
		for name := range identifiers(c.Message(i).allText()) {
			switch {
			case known[name]:
			case lastIn[name] == i+1:
				scores[name] += weight / 2
			default:
				scores[name], lastIn[name] = scores[name]+weight, i+1
			}
		}
	}
	type scored struct {
		name  string
		worth float64
	}
	ranked := make([]scored, 0, len(scores))
	for name, score := range scores {
		ranked = append(ranked, scored{name, score / float64(len(name)+16)})
	}
	slices.SortFunc(ranked, func(a, b scored) int { return cmp.Or(cmp.Compare(b.worth, a.worth), strings.Compare(a.name, b.name)) })
	names := make([]string, len(ranked))
	for i, s := range ranked {
		names[i] = s.name
	}
	return names
}

// identifiers yields the snake_case and camelCase words of a text: the ones
// that a model cannot guess back.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		isLower := func(b byte) bool { return 'a' <= b && b <= 'z' }
		isUpper := func(b byte) bool { return 'A' <= b && b <= 'Z' }
		isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
		for from, to := 0, 0; from < len(text); from = to + 1 {
			if from > 0 && text[from-1] == '\\' && strings.IndexByte("nrt", text[from]) >= 0 {
				from++ // a line break or tab inside JSON
			}
			compound := false
			for to = from; to < len(text); to++ {
				b := text[to]
				if !isLower(b) && !isUpper(b) && b != '_' && (to == from || !isDigit(b)) {
					break
				}
				compound = compound || b == '_' || to > from && isUpper(b) && isLower(text[to-1])
			}
			if n := to - from; compound && n >= 5 && n <= 64 && !yield(text[from:to]) {
				return
			}
		}
	}
}
