package backend

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"sakur4/backend/shift"
)

// mostFiles and mostParked bound the heads kept in slot files and in the RAM cache.
const mostFiles, mostParked = 8, 4

// headFile is a slot file that holds exactly one head.
type headFile struct {
	Number int    `json:"number"`
	Tokens int    `json:"tokens"`
	Hash   uint64 `json:"hash,string"`
	// Base marks a head with no digest, which a chat returns to when its digests are merged.
	Base bool `json:"base,omitzero"`
}

func hashTokens(tokens []int32) uint64 {
	data, _ := binary.Append(nil, binary.LittleEndian, tokens)
	return xxh3.Hash(data)
}

func (f headFile) starts(tokens []int32) bool {
	return f.Tokens <= len(tokens) && f.Hash == hashTokens(tokens[:f.Tokens])
}

// Plant brings a slot to the end of head, which is the part of the prompt that
// the next cut will keep and the first token or two of that cut's digest. It
// leaves a checkpoint just before those, for the client's request to resume
// from. The server's ring drops that checkpoint within 32 turns, so the head is
// also put by: in a slot file if allowed and possible, or else in the RAM cache.
func (l *Lease) Plant(ctx context.Context, head []int32, allowFile bool) error {
	if len(head) < LeastHead {
		return nil
	}
	var slot, cached int
	var from headFile
	err := l.Step(ctx, func() (err error) {
		slot, cached, from, err = l.resume(ctx, head)
		return err
	})
	if err != nil {
		return err
	}
	if l.job != nil {
		if err := l.Prefill(ctx, head[:len(head)-leastSlice], cached); errors.Is(err, errNotKept) {
			l.restoreFailed(from)
		} else if err != nil {
			return err
		}
		l.state(func(c *cacheState) {
			if c.last == l.chat && c.primed != nil {
				slot = c.primedSlot
			}
		})
	}
	return l.Step(ctx, func() error {
		marked := withNonce(head)
		result, err := l.prime(ctx, marked, slot)
		if err != nil {
			return err
		}
		l.state(func(c *cacheState) { c.of(l.chat).prefilled(result.reused, len(marked)) })
		if result.reused < cached-microBatch-4 || result.reused == 0 {
			l.restoreFailed(from)
		}
		// A head that was cached to its very end cannot be primed again without the nonce.
		if allowFile && result.reused < len(head) && l.alone() && l.saveHead(ctx, head, result.slot, from) {
			return nil
		}
		return l.park(ctx, head)
	})
}

// restoreFailed notes that a head which was put by did not come back. Some
// builds cannot resume a sliding-window model from a file.
func (l *Lease) restoreFailed(from headFile) {
	if l.Restored = false; from.Tokens > 0 && l.alone() {
		l.learn(func(t *Traits) { t.FilesFail = true })
	}
}

// resume loads the longest start of head that was put by. It returns the slot
// to go on in, the tokens that should be cached there, and the file, if one was used.
func (l *Lease) resume(ctx context.Context, head []int32) (slot, cached int, from headFile, err error) {
	from = l.longestFile(head)
	_, parked := l.longestParked(head)
	inSlot := 0
	l.state(func(c *cacheState) {
		if c.last == l.chat && c.primed != nil { // a pause was cut short
			slot, inSlot = c.primedSlot, shift.Common(c.primed, head)
		}
	})
	switch {
	case inSlot > 0 && inSlot >= max(parked, from.Tokens):
		return slot, inSlot, headFile{}, nil
	case from.Tokens > 0 && from.Tokens >= parked:
		// A restore leaves the slot's checkpoints in place, even another chat's, so they are wiped first.
		if slot, err = l.wipe(ctx, anySlot); err != nil {
			return 0, 0, from, err
		}
		if l.slotFile(ctx, slot, "restore", from) != nil {
			l.learn(func(t *Traits) { t.Files = slices.DeleteFunc(t.Files, func(f headFile) bool { return f == from }) })
			// A failed restore leaves cells that no slot owns, which can abort b9222 later.
			_, err = l.wipe(ctx, slot)
			return anySlot, 0, headFile{}, err
		}
		l.Restored = true
		l.state(func(c *cacheState) { c.last, c.primed, c.primedSlot = l.chat, head[:from.Tokens], slot })
		return slot, from.Tokens, from, nil
	case parked > 0 && l.before.prompt > 0:
		// With the old prompt out of its slot, the server searches its RAM cache.
		err = l.flush(ctx)
		l.Restored = true
		l.state(func(c *cacheState) {
			c.parked = slices.DeleteFunc(c.parked, func(p []int32) bool { return shift.Common(p, head) == parked })
		})
		return anySlot, parked, headFile{}, err
	}
	return anySlot, parked, headFile{}, nil
}

// park copies the head that was just primed to the RAM cache.
func (l *Lease) park(ctx context.Context, head []int32) error {
	if !l.Traits().RAMCache {
		return nil
	}
	if err := l.copyToRAM(ctx, head); err != nil {
		return err
	}
	l.state(func(c *cacheState) {
		c.parked = append(c.parked[max(0, len(c.parked)+1-mostParked):], head)
	})
	return nil
}

// saveHead writes head to a slot file, over the one that it grew from if there is one.
func (l *Lease) saveHead(ctx context.Context, head []int32, slot int, from headFile) bool {
	traits := l.Traits()
	if traits.FilesFail || !l.hasSlotFiles(ctx) {
		return false
	}
	file := headFile{Number: from.Number, Tokens: len(head), Hash: hashTokens(head), Base: l.before.prompt == 0 && from.Tokens == 0}
	if from.Tokens == 0 || from.Base {
		file.Number = freeNumber(traits.Files, from)
	}
	if l.OnFile != nil && l.OnFile(l.fileName(file)) != nil {
		return false
	}
	// A file has no checkpoints, so a prompt must extend all of it: the nonce has to go.
	_, err := l.prime(ctx, head, slot)
	if err == nil {
		err = l.slotFile(ctx, slot, "save", file)
	}
	l.learn(func(t *Traits) {
		t.Files = slices.DeleteFunc(t.Files, func(f headFile) bool { return f.Number == file.Number || f == from })
		if from.Base {
			t.Files = append(t.Files, from)
		}
		if err == nil {
			t.Files = append(t.Files, file)
		}
	})
	return err == nil
}

// freeNumber returns a number that no file has, or else that of the least recently used.
func freeNumber(files []headFile, spare headFile) int {
	for n := range mostFiles {
		if !slices.ContainsFunc(files, func(f headFile) bool { return f.Number == n }) {
			return n
		}
	}
	return files[slices.IndexFunc(files, func(f headFile) bool { return f != spare })].Number
}

func (l *Lease) slotFile(ctx context.Context, slot int, action string, f headFile) error {
	done, err := l.slotAction(ctx, slot, action, l.fileName(f))
	if err == nil && done.Tokens != f.Tokens {
		return fmt.Errorf("the slot file holds %d tokens, not %d", done.Tokens, f.Tokens)
	}
	return err
}

// fileName keeps models that share a folder from reading each other's state.
func (l *Lease) fileName(f headFile) string {
	return fmt.Sprintf("sakur4-%s-%d.bin", l.identity, f.Number)
}
