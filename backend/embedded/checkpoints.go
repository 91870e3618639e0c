package embedded

import "slices"

const (
	// checkpointStep is b9222's period (-cpent) and later builds' spacing (-cms).
	checkpointStep = 8192
	// b9222 takes no checkpoint this close to the previous one or to the prompt's start.
	checkpointGap = 64
	// The last tokens of a prompt get a batch of their own, and so a checkpoint.
	lastBatch = 4
)

// checkpoint is a copy of a slot's memory, taken before a batch.
type checkpoint struct {
	memory savedMemory
	oldest int // as the server records it, which later builds' copy may not reach
	task   int
}

func (c checkpoint) at() int { return c.memory.end }

// rollBack returns the position nearest to shared from which the slot can go
// on, loading a checkpoint if its memory no longer reaches that far back. A
// checkpoint that does not fit beside other slots' cells aborts the server.
func (s *slot) rollBack(shared, promptLength int) (int, error) {
	later := s.config.Rules == Later
	if shared == 0 || !later && shared == len(s.tokens) {
		return shared, nil
	}
	reach := shared // a usable memory starts before this position
	if later && shared == promptLength {
		reach--
	}
	if s.config.Kind == SWA {
		reach -= slidingWindow
		if later {
			reach += 2
		}
	}
	if s.memory.oldest < reach {
		return shared, nil
	}
	for _, c := range slices.Backward(s.checkpoints) {
		if (c.oldest < reach || c.oldest == 0) && (!later || c.at()-1 <= shared) {
			if !s.memory.load(c.memory) {
				return 0, errAborted
			}
			return min(shared, max(c.oldest+1, c.at()-1)), nil
		}
	}
	return 0, nil
}

// nextBatch returns the task's next batch, after taking the checkpoint that is due before it.
func (s *slot) nextBatch(t *task) []int32 {
	start, total := len(s.tokens), len(t.prompt)
	end := min(start+batchSize, total)
	if s.config.Kind == Dense || s.config.Checkpoints < 0 {
		return t.prompt[start:end]
	}
	breaks := []int{total - lastBatch - microBatch, total - lastBatch}
	for _, at := range t.userStarts {
		if s.wantsUserStart(t, at) {
			breaks = append(breaks, at)
		}
	}
	for _, at := range breaks {
		if at > start {
			end = min(end, at)
		}
	}
	if start > 0 && s.checkpointDue(t, start, end) {
		s.takeCheckpoint(t)
	}
	return t.prompt[start:end]
}

// wantsUserStart reports whether the user message at this position deserves a checkpoint.
func (s *slot) wantsUserStart(t *task, at int) bool {
	return at == t.userStarts[len(t.userStarts)-1] || s.isPast(at, checkpointStep)
}

// isPast reports whether at is more than gap past the newest checkpoint, if any.
func (s *slot) isPast(at, gap int) bool {
	return len(s.checkpoints) == 0 || at > s.checkpoints[len(s.checkpoints)-1].at()+gap
}

func (s *slot) checkpointDue(t *task, start, end int) bool {
	nearEnd := len(t.prompt) < end+microBatch
	if s.config.Rules == Later {
		return nearEnd || slices.Contains(t.userStarts, start) && s.wantsUserStart(t, start)
	}
	periodic := start >= checkpointStep && s.isPast(start, checkpointStep-1)
	return (nearEnd || periodic) && end >= checkpointGap && s.isPast(start, checkpointGap)
}

func (s *slot) takeCheckpoint(t *task) {
	limit := s.config.Checkpoints
	if s.config.Rules == Later {
		s.thin(t, limit)
	}
	s.checkpoints = s.checkpoints[max(0, len(s.checkpoints)+1-limit):]
	s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c checkpoint) bool { return c.at() == s.memory.end })
	s.checkpoints = append(s.checkpoints, checkpoint{s.memory.save(s.config.Rules), s.memory.oldest, t.id})
}

// thin makes room in a full list by dropping earlier tasks' checkpoints that
// lie close behind another. The oldest is never one of them.
func (s *slot) thin(t *task, limit int) {
	for i := 1; i < len(s.checkpoints) && len(s.checkpoints)+1 >= limit; {
		if c := s.checkpoints[i]; c.task != t.id && c.at() <= s.checkpoints[i-1].at()+checkpointStep {
			s.checkpoints = slices.Delete(s.checkpoints, i, i+1)
		} else {
			i++
		}
	}
}
