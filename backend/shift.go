package backend

import (
	"context"
	"errors"
	"slices"

	"sakur4/backend/shift"
)

// Deletion is a cut that the server can follow by shifting its cache.
type Deletion struct {
	old, kept []int32
	minRun    int
}

// Kept returns how many of the new prompt's tokens the shift saves.
func (d Deletion) Kept() int { return len(d.kept) }

// FindDeletion works out how much of next the server can take from a cache of
// old, and the setting that gets it. Short runs risk a false match, and long
// ones stall at a short kept message, so it tries several.
func FindDeletion(old, next []int32) Deletion {
	d := Deletion{old: old}
	for minRun := 256; minRun >= 4; minRun /= 2 {
		if n := shift.Reusable(old, next, minRun); n > len(d.kept) {
			d.kept, d.minRun = next[:n], minRun
		}
	}
	return d
}

// Shift applies the deletion to the chat's cache. reply is what follows the
// kept tokens in the new prompt and may be cached too, having been generated.
func (l *Lease) Shift(ctx context.Context, d Deletion, reply []int32) error {
	return l.Step(ctx, func() error {
		// The old prompt finds the chat, in a slot or in RAM. The new one might
		// not, since the server goes by the opening that they share.
		found, err := l.prime(ctx, slices.Concat(d.old, reply[:min(len(reply), max(0, l.Window-len(d.old)-2))]), anySlot)
		if err != nil {
			return err
		}
		if !l.alone() && l.busy(ctx, found.slot) {
			return errors.New("another request took the chat's slot")
		}
		next := slices.Concat(d.kept, reply)
		shifted, err := l.run(ctx, prime{Prompt: next, Slot: found.slot, MinRun: d.minRun, Cached: true})
		if err != nil {
			return err
		}
		if shifted.reused <= shift.Common(d.old, next) && shifted.prefilled > len(reply)+256 && l.alone() {
			l.learn(func(t *Traits) { t.ShiftFails = true })
		}
		l.state(func(c *cacheState) { c.of(l.chat).prefilled(len(next), len(next)) })
		return nil
	})
}

// Generated returns how many tokens of the chat's last reply the server has cached.
func (l *Lease) Generated() int { return l.before.generated }
