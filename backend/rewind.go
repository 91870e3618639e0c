package backend

import (
	"context"
	"slices"

	"sakur4/backend/shift"
)

// Keep puts by the state at the end of start, which the chat's cache holds or nearly reaches,
// for a later Rewind. The ring of checkpoints would lose that place within 32 turns.
func (l *Lease) Keep(ctx context.Context, start []int32, allowFile bool) error {
	marked := withNonce(start)
	result, err := l.prime(ctx, marked, anySlot)
	if err != nil {
		return err
	}
	l.state(func(c *cacheState) { c.of(l.chat).prefilled(result.reused, len(marked)) })
	if allowFile && result.reused < len(start) && l.alone() && l.saveHead(ctx, start, result.slot, headFile{}) {
		return nil
	}
	// The chat shares all of start, so only the nonce can later tell the server which of the two is meant.
	return l.park(ctx, marked)
}

// Kept returns how many of the prompt's tokens the longest state that was put by holds.
func (l *Lease) Kept(prompt []int32) int {
	_, parked := l.longestParked(prompt)
	return max(parked, l.longestFile(prompt).Tokens)
}

func (l *Lease) longestParked(prompt []int32) (entry []int32, shared int) {
	l.state(func(c *cacheState) {
		for _, p := range c.parked {
			if n := shift.Common(p, prompt); 4*n >= len(p) && n > shared {
				entry, shared = p, n
			}
		}
	})
	return entry, shared
}

func (l *Lease) longestFile(prompt []int32) (longest headFile) {
	traits := l.Traits()
	for _, f := range traits.Files {
		if f.Tokens > longest.Tokens && f.starts(prompt) && !traits.FilesFail && l.alone() {
			longest = f
		}
	}
	return longest
}

// Rewind brings back what Keep put by, for the client's request to go on from. That uses it up.
func (l *Lease) Rewind(ctx context.Context, prompt []int32) error {
	entry, _ := l.longestParked(prompt)
	slot, _, file, err := l.resume(ctx, prompt)
	if err != nil || !l.Restored {
		return err
	}
	if file.Tokens > 0 {
		l.learn(func(t *Traits) { t.Files = slices.DeleteFunc(t.Files, func(f headFile) bool { return f == file }) })
	} else {
		if !l.sharesSlots() {
			if err := l.fetch(ctx, entry); err != nil {
				return err
			}
		}
		found, err := l.prime(ctx, withNonce(entry), anySlot)
		if slot = found.slot; err != nil {
			return err
		}
	}
	if l.sharesSlots() {
		return nil
	}
	// The unfolded chat is still in a slot of its own, and would match the request just as well.
	_, err = l.prime(ctx, withNonce(prompt[:len(prompt)-1]), slot)
	return err
}

// Recover loads the chat's last prompt from the RAM cache. The server would
// pass it over for a request that shares less than a quarter of it.
func (l *Lease) Recover(ctx context.Context, last []int32) error { return l.touch(ctx, last, 1) }
