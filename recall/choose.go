package recall

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"sakur4/fabric"
)

// A kind of cue sets how sure recall must be, and how much it may spend.
type kind struct {
	terms  int // the fewest search terms that make a cue
	hits   int
	tokens int
	choose func(Request, cue, []fabric.Hit) []fabric.Hit // the absent hits worth having, best first
}

var (
	// The user asks something: a missed answer costs more than the tokens do.
	question = &kind{terms: 1, hits: 96, tokens: math.MaxInt32, choose: answers}
	// A tool reports a failure.
	knownError = &kind{terms: 3, hits: 32, tokens: 300, choose: lastReport}
	// The agent refers to something that it saw before.
	afterthought = &kind{terms: 3, hits: 8, tokens: 300, choose: bestMatch(0.4)}
	// The user says anything else.
	instruction = &kind{terms: 3, hits: 8, tokens: 200, choose: bestMatch(0.6)}
)

const (
	leastCoverage = 0.1  // of the best passage, or the question is about something else
	workCoverage  = 0.2  // the same in a chat with tools, where most questions are about the work in hand
	scoreMargin   = 12.0 // below the best passage
	settledMargin = 1.5  // the same, when the prompt already holds the best

	outputCoverage = 0.3
	coverageWeight = 10.0
	mostOutputs    = 5
)

// answers returns all that may bear on a question, by odds per token.
func answers(r Request, _ cue, hits []fabric.Hit) []fabric.Hit {
	working, least := slices.ContainsFunc(hits, isOutput), leastCoverage
	if working {
		least = workCoverage
	}
	if !slices.ContainsFunc(hits, func(h fabric.Hit) bool { return h.Coverage >= least || h.Standout }) {
		return nil
	}
	best, margin := hits[0].Score, scoreMargin
	// In a chat with tools, a question that the prompt answers best is about the work in hand.
	if working && r.present(hits[0]) {
		margin = settledMargin
	}
	hits = slices.DeleteFunc(r.absent(hits), func(h fabric.Hit) bool { return best-h.Score > margin })
	// The score was fitted on conversation and leans on context, which in a listing or a log is mostly chance.
	// So output is ranked apart, more by the words that it has itself, and follows the two best of the speech.
	outputs := slices.DeleteFunc(slices.Clone(hits), func(h fabric.Hit) bool {
		return !h.Output || h.Coverage < outputCoverage && !h.Standout && best-h.Score > settledMargin
	})
	sortBy(outputs, func(h fabric.Hit) float64 { return h.Score + coverageWeight*h.Coverage })
	speech := slices.DeleteFunc(hits, isOutput)
	sortBy(speech, func(h fabric.Hit) float64 { return h.Score - math.Log(float64(len(h.Text)+len(h.Role))) })
	first := min(len(speech), 2)
	return slices.Concat(speech[:first], outputs[:min(len(outputs), mostOutputs)], speech[first:])
}

func sortBy(hits []fabric.Hit, worth func(fabric.Hit) float64) {
	slices.SortStableFunc(hits, func(a, b fabric.Hit) int { return cmp.Compare(worth(b), worth(a)) })
}

func isOutput(hit fabric.Hit) bool { return hit.Output }

// absent returns the hits that the prompt lacks. A file that was read twice counts once, and not at all if
// the prompt holds one of the readings.
func (r Request) absent(hits []fabric.Hit) (absent []fabric.Hit) {
	seen := map[string]bool{}
	for _, hit := range hits {
		if r.present(hit) {
			seen[hit.Text] = true
		}
	}
	for _, hit := range hits {
		if !seen[hit.Text] {
			seen[hit.Text], absent = true, append(absent, hit)
		}
	}
	return absent
}

// bestMatch chooses the one passage that has the most of a cue, if that is enough and the prompt lacks it.
func bestMatch(coverage float64) func(Request, cue, []fabric.Hit) []fabric.Hit {
	return func(r Request, _ cue, hits []fabric.Hit) []fabric.Hit {
		hits = slices.DeleteFunc(hits, func(h fabric.Hit) bool { return h.Coverage < coverage })
		if len(hits) == 0 || slices.ContainsFunc(hits, func(h fabric.Hit) bool { return r.present(h) && h.Coverage >= hits[0].Coverage }) {
			return nil
		}
		return hits[:1]
	}
}

// lastReport returns the line of the latest report of the same failure, unless the prompt still shows one.
func lastReport(r Request, c cue, hits []fabric.Hit) []fabric.Hit {
	var last *fabric.Hit
	for _, hit := range hits {
		for line := range strings.Lines(hit.Text) {
			if hit.Role == "assistant" || !strings.Contains(withoutNumbers(line), withoutNumbers(c.text)) {
				continue
			}
			if r.present(hit) {
				return nil
			}
			if last == nil || readingOrder(hit, *last) > 0 {
				last = new(hit)
				last.Text = line
			}
		}
	}
	if last == nil {
		return nil
	}
	return []fabric.Hit{*last}
}

// withResponse adds what the agent made of a failure, which is the part worth knowing.
func (r Request) withResponse(ctx context.Context, store *fabric.Store, report fabric.Hit) ([]fabric.Hit, error) {
	response, err := store.Passages(ctx, report.Next)
	if len(response) == 0 {
		return nil, err
	}
	for i := range response {
		response[i].Position = report.Position + 1 + i
	}
	return append([]fabric.Hit{report}, response[:min(len(response), 2)]...), nil
}

// withoutNumbers makes two reports of a failure equal although a line, a port or a time has changed.
func withoutNumbers(line string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, line)
}
