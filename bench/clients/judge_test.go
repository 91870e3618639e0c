package main

import (
	"testing"

	"sakur4/receipt"
)

func TestJudge(t *testing.T) {
	turn := func(prompt, reused int) receipt.Receipt {
		return receipt.Receipt{Session: "a", Outcome: receipt.Complete, Prompt: &prompt, Reused: &reused, Breakdown: receipt.Breakdown{Tools: 1}}
	}
	for name, c := range map[string]struct {
		spoil  func(r []receipt.Receipt)
		passes bool
	}{
		"as it should be":  {func([]receipt.Receipt) {}, true},
		"a broken prefix":  {func(r []receipt.Receipt) { r[1].Reused = new(100) }, false},
		"a second session": {func(r []receipt.Receipt) { r[2].Session = "b" }, false},
		"a refusal":        {func(r []receipt.Receipt) { r[0].Outcome = receipt.Refused }, false},
		"too short":        {func(r []receipt.Receipt) { r[2].Cut.Tokens = 500 }, false},
	} {
		receipts := []receipt.Receipt{turn(500, 0), turn(900, 500), turn(400, 100)}
		receipts[2].Cut = &receipt.Cut{Tokens: 2600}
		c.spoil(receipts)
		if _, err := judge(receipts, upstream{window: 1000, leastWindows: 3}); (err == nil) != c.passes {
			t.Errorf("%s: %v", name, err)
		}
	}
}
