package dream

import (
	"math"
	"slices"
	"strings"

	"sakur4/fabric"
	"sakur4/internal/lazy"
)

const (
	// A summary takes a quarter of its source's bytes, within these.
	leastSummary, mostSummary = 200, 480
	longestUnit               = 200
	// Only the ends of a long text are read, since the middle is the bulk of a file or a log.
	readEnds = 8 << 10
)

// A unit is a line, or a sentence of one.
type unit struct {
	text   string
	terms  []int
	weight float64
	chosen bool
}

// extract returns the lines or sentences that best stand for text, verbatim and in order. Each choice is the
// one with most of the text's frequent terms that earlier choices lack.
func extract(text string, output bool) string {
	room := min(max(len(text)/4, leastSummary), mostSummary)
	if text = strings.TrimSpace(text); len(text) <= room {
		return text
	}
	units, worth := split(text, output)
	for {
		var best *unit
		bestScore := 0.0
		for i := range units {
			u := &units[i]
			if u.chosen || len(u.text) > room {
				continue
			}
			score := 0.0
			for _, term := range u.terms {
				score += worth[term]
			}
			if score *= u.weight; score > bestScore {
				best, bestScore = u, score
			}
		}
		if best == nil {
			break
		}
		best.chosen, room = true, room-len(best.text)-1
		for _, term := range best.terms {
			worth[term] = 0
		}
	}
	var lines []string
	for _, u := range units {
		if u.chosen {
			lines = append(lines, u.text)
		}
	}
	return strings.Join(lines, "\n")
}

// split returns a text's units, and what each of their terms is worth.
func split(text string, output bool) (units []unit, worth []float64) {
	if len(text) > 2*readEnds {
		head, tail := text[:readEnds], text[len(text)-readEnds:]
		if i := strings.LastIndexByte(head, '\n'); i > readEnds/2 {
			head = head[:i]
		}
		text = head + "\n" + tail[strings.IndexAny(tail, "\n.")+1:]
	}
	numbers := map[string]int{}
	spelled := map[string][]int{} // stemming is slow, and most words repeat
	for line := range strings.Lines(text) {
		outer := line[0] != ' ' && line[0] != '\t' // in code and in logs, what the rest belongs to
		for line = strings.TrimSpace(line); line != ""; {
			end := unitEnd(line, output)
			u := unit{text: strings.ToValidUTF8(strings.TrimSpace(line[:end]), "")}
			for word := range strings.FieldsSeq(u.text) {
				if _, known := spelled[word]; !known {
					spelled[word] = nil
					for _, term := range fabric.Terms(word) {
						if _, known := numbers[term]; !known {
							numbers[term], worth = len(worth), append(worth, 0)
						}
						spelled[word] = append(spelled[word], numbers[term])
					}
				}
				u.terms = append(u.terms, spelled[word]...)
			}
			slices.Sort(u.terms)
			u.terms = slices.Compact(u.terms)
			for _, term := range u.terms {
				worth[term]++
			}
			u.weight = emphasis(u.text, len(units) == 0, outer) / math.Sqrt(float64(len(u.text)+20))
			units, line = append(units, u), line[end:]
		}
	}
	for term, count := range worth {
		worth[term] = math.Log(1 + count)
	}
	return units, worth
}

var outcome = lazy.MustCompile(`(?i)^\W{0,4}(?:error|fail|fatal|panic|pass\b|ok\b|\d+ (?:passed|failed))`)

func emphasis(text string, first, outer bool) float64 {
	switch {
	case first, outcome.MatchString(text[:min(len(text), 20)]):
		return 4
	case outer:
		return 2
	default:
		return 1
	}
}

// unitEnd returns the length of a line's first unit. A line of output stays whole if it can.
func unitEnd(line string, output bool) int {
	if output && len(line) <= longestUnit {
		return len(line)
	}
	start := line[:min(len(line), longestUnit)]
	for i, r := range start {
		if r == '。' || r == '！' || r == '？' {
			return i + len("。")
		}
		if r == ' ' && i > 10 && strings.IndexByte(".!?", start[i-1]) >= 0 {
			return i
		}
	}
	if i := strings.LastIndexAny(start, " ,"); len(line) > longestUnit && i > 0 {
		return i + 1
	}
	return len(start)
}
