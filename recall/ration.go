package recall

import (
	"slices"
	"strings"

	"sakur4/fabric"
)

// In a conversation nearly every turn is a question, and nearly every question
// has some old passage that shares a word with it. So questions are rationed:
// recall runs up a debt, which the chat pays off as it grows.

// Repaid returns what is left of a chat's debt once it has grown by some tokens.
func Repaid(debt, grown int) int { return max(0, debt-grown*3/100) }

const (
	// A passage answers a pointed question if it has this much of it, and a word that the prompt lacks.
	pointedCoverage = 0.6
	// So does one that has this much more of it than anything in the prompt.
	pointedLead = 0.5
)

// ration returns the tokens that a question may spend. One that refers to the
// past, or points at evicted text, gets a share of the budget whatever the debt.
func (r Request) ration(question string, hits []fabric.Hit) int {
	left := r.Budget - r.Debt
	switch {
	case left >= r.Budget*3/4:
		return r.Budget
	case looksBack(strings.ToLower(question)) || r.pointed(question, hits):
		return max(left, r.Budget/3)
	default:
		return 0
	}
}

func (r Request) pointed(question string, hits []fabric.Hit) bool {
	shown := 0.0
	for _, hit := range hits {
		if r.present(hit) {
			shown = max(shown, hit.Coverage)
		}
	}
	best := r.absent(hits)
	best = slices.DeleteFunc(best[:min(len(best), 3)], func(h fabric.Hit) bool {
		return h.Coverage < pointedCoverage && !h.Standout || h.Coverage <= shown
	})
	if len(best) == 0 {
		return false
	}
	asked, known := fabric.Terms(question), fabric.Terms(r.Earlier())
	lacking := slices.DeleteFunc(slices.Clone(asked), func(term string) bool { return slices.Contains(known, term) })
	return slices.ContainsFunc(best, func(h fabric.Hit) bool {
		isLacking := func(term string) bool { return slices.Contains(lacking, term) }
		return h.Coverage >= shown+pointedLead && len(asked) > 1 || slices.ContainsFunc(fabric.Terms(h.Text), isLacking)
	})
}
