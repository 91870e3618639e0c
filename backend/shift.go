package backend

import (
	"context"
	"errors"
	"slices"

	"sakur4/backend/shift"
)

// Deletion is a cut that the server can follow by shifting its cache.
type Deletion struct {
	old []int32
	// runs are the stretches of old that stay, in order.
	runs []run
}

type run struct{ from, to int }

const (
	// leastRun is the shortest stretch that is taken for the same text rather than a chance likeness.
	leastRun = 8
	mostRuns = 24
)

// FindDeletion works out which stretches of old the start of next is made of.
func FindDeletion(old, next []int32) Deletion {
	d := Deletion{old: old, runs: []run{{0, shift.Common(old, next)}}}
	for len(d.runs) < mostRuns {
		rest, best := next[d.Kept():], run{}
		for at := d.runs[len(d.runs)-1].to; len(old)-at > best.to-best.from; at++ {
			if n := shift.Common(old[at:], rest); n > best.to-best.from {
				best = run{at, at + n}
			}
		}
		if best.to-best.from < leastRun {
			break
		}
		d.runs = append(d.runs, best)
	}
	return d
}

// Kept returns how many of the new prompt's tokens the shift saves.
func (d Deletion) Kept() (tokens int) {
	for _, r := range d.runs {
		tokens += r.to - r.from
	}
	return tokens
}

// steps returns the primes that carry the deletion out. The server takes the
// first run of n_cache_reuse tokens that matches, which in a deleted stretch
// would be the right words with the wrong past. So each prime closes one gap
// and asks for one run as long as all that follows it.
func (d Deletion) steps(reply []int32) []prime {
	last := d.runs[len(d.runs)-1]
	if last.to < len(d.old) {
		reply = nil
	}
	var steps []prime
	done := slices.Clone(d.old[:d.runs[0].to])
	for _, r := range d.runs[1:] {
		rest := d.old[r.from:last.to]
		steps = append(steps, prime{Prompt: slices.Concat(done, rest, reply), MinRun: len(rest), Cached: true})
		done = append(done, d.old[r.from:r.to]...)
	}
	return steps
}

// Shift applies the deletion to the chat's cache. reply is what follows the
// kept tokens in the new prompt and may be cached too, having been generated.
func (l *Lease) Shift(ctx context.Context, d Deletion, reply []int32) error {
	reply = reply[:min(len(reply), max(0, l.Window-len(d.old)-2))]
	return l.Step(ctx, func() error {
		// The old prompt finds the chat, in a slot or in RAM. The new one might
		// not, since the server goes by the opening that they share.
		found, err := l.prime(ctx, slices.Concat(d.old, reply), anySlot)
		if err != nil {
			return err
		}
		for _, step := range d.steps(reply) {
			if step.Slot = found.slot; !l.alone() && l.busy(ctx, found.slot) {
				return errors.New("another request took the chat's slot")
			}
			shifted, err := l.run(ctx, step)
			if err != nil {
				return err
			}
			if shifted.prefilled >= step.MinRun {
				if l.alone() {
					l.learn(func(t *Traits) { t.ShiftFails = true })
				}
				return errors.New("the server did not shift its cache")
			}
		}
		l.state(func(c *cacheState) { c.of(l.chat).prefilled(d.Kept(), d.Kept()+len(reply)) })
		return nil
	})
}

// Generated returns how many tokens of the chat's last reply the server has cached.
func (l *Lease) Generated() int { return l.before.generated }
