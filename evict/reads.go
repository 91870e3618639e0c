package evict

import "slices"

// workingReads returns, within budget, the rounds before the tail that last
// read a file which is being edited: the next edit must quote that text.
func (k *cutter) workingReads(tail, budget int) []Span {
	if budget <= 0 || k.limits.NoReads {
		return nil
	}
	reach := tailStart(k, k.next.Clips, k.next.Gap.From, k.limits.Window)
	rounds := slices.DeleteFunc(k.prev.Spans(k.Chat), func(round Span) bool {
		return round.From < k.next.Gap.From || round.From < reach && !k.prev.Gap.Has(round.From)
	})
	edited, lastRead := map[string]bool{}, map[string]Span{}
	for _, round := range rounds {
		for i := round.From; i < round.To && k.Role(i) == Assistant; i++ {
			for _, call := range k.Message(i).Calls {
				read, changed := call.files()
				for _, path := range read {
					lastRead[path] = round
				}
				for _, path := range changed {
					edited[path] = true
				}
			}
		}
	}
	wanted := map[Span]bool{}
	for path := range edited {
		wanted[lastRead[path]] = true
	}
	var kept []Span
	for _, round := range slices.Backward(rounds) {
		// A round that opens with a plain reply, or ends with the user, could break the alternation of roles.
		if wanted[round] && round.To <= tail && k.Message(round.From).Calls != nil && k.Role(round.To-1) == Tool && k.Tokens(round, k.next.Clips) <= budget {
			kept, budget = append(kept, round), budget-k.Tokens(round, k.next.Clips)
		}
	}
	return kept
}
