package session

import (
	"slices"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// shadow is an observed chat as the proxy would have kept it: whole, whatever
// the client trimmed, and cut by the proxy's own plan. It holds only sizes.
type shadow struct {
	// rounds are the tokens of each round in the imagined prompt, the head first.
	rounds  []int
	digests int
}

// shadowKey finds a chat by its last two messages, which no client trims.
func (t *Turn) shadowKey(i int) fabric.Hash {
	return fabric.Sum(t.scope.Tenant[:], []byte(t.scope.Project), []byte(t.caller.Session), t.steps[i].version[:], t.steps[max(i-1, 0)].version[:])
}

// estimateShadow works out what the turn would have cost under the proxy's cuts.
func (t *Turn) estimateShadow() {
	r := &t.receipt
	if len(t.steps) == 0 || r.Prefilled == nil || t.server.Window == 0 {
		return
	}
	before, known := &shadow{}, 0
	for i := len(t.steps) - 1; i >= 0 && known == 0; i-- {
		if s, ok := t.shadows.Get(t.shadowKey(i)); ok {
			before, known = s, i+1
		}
	}
	now := &shadow{rounds: slices.Clone(before.rounds), digests: before.digests}
	fresh := 0
	for _, s := range evict.Rounds(t.conv, evict.Span{To: t.conv.Len()}) {
		if s.To > known {
			now.rounds = append(now.rounds, t.conv.Tokens(s, nil))
			fresh += now.rounds[len(now.rounds)-1]
		}
	}

	// Only a client's trimming is a cost that the proxy takes away. Any other miss would happen through it too.
	cost := *r.Prefilled
	if known > 0 && (t.last == nil || t.change(t.last).cause == receipt.HistoryEdited && known > t.change(t.last).message+1) {
		cost = min(cost, fresh)
	}
	again, cut := now.cut(t, len(before.rounds))
	r.Shadow = &receipt.Shadow{Prefilled: cost + again, Saved: *r.Prefilled - cost - again, WouldCut: cut}
	t.shadows.Add(t.shadowKey(len(t.steps)-1), now)
}

// cut runs the planner if a cut is due, and returns what that cut would read beyond the turn's new text.
// The model's kind may be unknown, since observing sends no probe; then it assumes that the tail is read again.
func (s *shadow) cut(t *Turn, old int) (again int, cut bool) {
	l, c := t.limits(), outline(s.rounds)
	shift := t.server.Traits().Shifts() && !t.config.NoShift
	if evict.Due(c, evict.Plan{}, l, evict.Plan{}.Tokens(c, 1<<40)+s.digests, shift) == "" {
		return 0, false
	}
	plan, _, err := evict.Cut(c, evict.Plan{}, l, shift)
	if err != nil {
		return 0, false
	}
	again = l.Digest
	if s.digests += l.Digest; s.digests > l.Digests {
		s.digests, again = l.Digests/2, l.Digests/2
	}
	var kept []int
	for i, tokens := range s.rounds {
		if plan.Shows(2 * i) {
			kept = append(kept, tokens)
			if i > 0 && i < old && !shift {
				again += tokens
			}
		}
	}
	s.rounds = kept
	return again, true
}

// outline shows the planner a chat of which only the rounds' sizes are known:
// a user message, and then a call and its result for each further round.
type outline []int

func (o outline) Len() int                  { return 2*len(o) - 1 }
func (o outline) Message(int) evict.Message { return evict.Message{} }
func (o outline) Measure(text string) int   { return len(text) / 4 }

func (o outline) Role(i int) evict.Role {
	switch {
	case i == 0:
		return evict.User
	case i%2 == 1:
		return evict.Assistant
	default:
		return evict.Tool
	}
}

func (o outline) Tokens(s evict.Span, _ []evict.Clip) (tokens int) {
	for i := s.From + s.From%2; i < s.To; i += 2 {
		tokens += o[i/2]
	}
	return tokens
}
