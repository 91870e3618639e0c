package main

import (
	"errors"
	"fmt"

	"sakur4/receipt"
)

// outcome is one row of the table.
type outcome struct {
	version                       string
	turns, cuts, sessions, broken int
	// windows is the chat's whole length.
	windows float64
}

// slack is the end of a prompt, which the template renders anew once a reply follows it.
const slack = 16

// judge goes by the figures that the server reported. Receipts are in the order of their turns.
func judge(receipts []receipt.Receipt, u upstream) (o outcome, err error) {
	var problems []error
	sessions, last, evicted := map[string]bool{}, 0, 0
	for _, r := range receipts {
		sessions[r.Session] = true
		if r.Outcome != receipt.Complete || r.Faults != nil || r.Prompt == nil || r.Reused == nil {
			problems = append(problems, errors.New(r.String()))
			continue
		}
		if r.Breakdown.Tools == 0 {
			continue // a request for a title
		}
		if o.turns++; r.Cut != nil {
			o.cuts, evicted = o.cuts+1, evicted+r.Cut.Tokens
		} else if *r.Reused-r.Primed < last-slack {
			o.broken++
			problems = append(problems, fmt.Errorf("the prompt before had %d tokens, and then came %s", last, &r))
		}
		last = *r.Prompt
	}
	o.sessions, o.windows = len(sessions), float64(evicted+last)/float64(u.window)
	if o.sessions != 1 || o.turns < 2 || o.windows < u.leastWindows {
		problems = append(problems, fmt.Errorf("%d turns in %d sessions filled %.1f windows", o.turns, o.sessions, o.windows))
	}
	return o, errors.Join(problems[:min(len(problems), 3)]...)
}
