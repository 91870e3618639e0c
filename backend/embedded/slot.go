package embedded

import (
	"context"
	"slices"

	"sakur4/backend/shift"
)

// slot holds one sequence. The server's lock guards it.
type slot struct {
	id          int
	config      *Config
	pool        []*slot // the slots that share its window, itself included
	tokens      []int32
	memory      memory
	checkpoints []checkpoint // oldest first
	lastUsed    int
	fail        context.CancelCauseFunc // stops the running task; nil when idle
}

// snapshot is a slot's contents, in the RAM cache or in a file.
type snapshot struct {
	tokens      []int32
	memory      savedMemory
	checkpoints []checkpoint
}

func (s *slot) busy() bool { return s.fail != nil }

// resting reports whether the slot is idle and holds a prompt.
func (s *slot) resting() bool { return !s.busy() && len(s.tokens) > 0 }

func (s *slot) save() snapshot {
	return snapshot{slices.Clone(s.tokens), s.memory.save(s.config.Rules), slices.Clone(s.checkpoints)}
}

// room returns how many more tokens the slot's pool can take.
func (s *slot) room() int {
	room := s.config.Window
	for _, other := range s.pool {
		room -= other.memory.end
	}
	return room
}

// load replaces the slot's contents. It purges no other slot to make room, so
// in a crowded pool it fails and leaves the slot empty.
func (s *slot) load(saved snapshot) bool {
	s.clear()
	if len(saved.tokens) > s.room() || !s.memory.load(saved.memory) {
		return false
	}
	s.tokens, s.checkpoints = slices.Clone(saved.tokens), slices.Clone(saved.checkpoints)
	return true
}

// clear empties the slot. b9222 leaves the checkpoints behind.
func (s *slot) clear() {
	s.tokens = s.tokens[:0]
	s.memory.truncate(0)
	if s.config.Rules == Later {
		s.checkpoints = nil
	}
}

func (s *slot) decode(batch []int32) {
	s.tokens = append(s.tokens, batch...)
	s.memory.extend(len(s.tokens))
}

// resume cuts the slot down to the part of the task's prompt that it can keep.
func (s *slot) resume(t *task) error {
	shared := s.match(t)
	keep, err := s.rollBack(shared, len(t.prompt))
	if err != nil {
		return err
	}
	s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c checkpoint) bool {
		return c.at()-1 > keep || s.config.Rules == Later && c.at() > shared
	})
	// The last token is always evaluated, for its logits.
	if keep > 0 && keep == len(t.prompt) {
		if s.config.Kind == Hybrid && s.config.Rules == B9222 {
			return errAborted
		}
		keep--
	}
	s.tokens = append(s.tokens[:0], t.prompt[:keep]...)
	s.memory.truncate(keep)
	return nil
}

// match returns how many tokens of the prompt are cached, shifting if the task allows it.
func (s *slot) match(t *task) int {
	if t.ignoreCache {
		return 0
	}
	common := shift.Common(s.tokens, t.prompt)
	if s.config.Kind == SWA || t.minRun <= 0 {
		return common
	}
	shared := shift.Reusable(s.tokens, t.prompt, t.minRun)
	// A recurrent state moves with the last token, still holding what was deleted.
	if s.config.Kind == Hybrid && shared > common && shift.Reusable(s.tokens[:len(s.tokens)-1], t.prompt, t.minRun) < shared {
		s.memory.extend(shared)
	}
	return shared
}
