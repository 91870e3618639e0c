package embedded

// llama-server's default batch sizes and slots, and the simulated sliding window.
const (
	batchSize     = 2048
	microBatch    = 512
	sharedSlots   = 4
	slidingWindow = 512
)

// memory is the part of a slot's state that cannot always be rolled back: it
// covers the positions from oldest up to end. Plain attention covers them all,
// a recurrent state only the last, and a sliding window what its ring still holds.
type memory struct {
	kind        Kind
	oldest, end int
	ring        *ring // used by SWA only
}

// savedMemory is a copy of a memory, in a checkpoint, the RAM cache or a file.
type savedMemory struct {
	oldest, end int
	positions   []int // for SWA only, in the order of their cells
}

// extend decodes one batch, which ends before position end.
func (m *memory) extend(end int) {
	for m.kind == SWA && m.end < end {
		positions := make([]int, min(microBatch, end-m.end))
		for i := range positions {
			positions[i] = m.end + i
		}
		m.ring.put(m, positions) // the ring is sized so that a micro-batch always fits
		m.end += len(positions)
	}
	if m.end = end; m.kind == Hybrid {
		m.oldest = end - 1
	}
}

// truncate forgets the positions from end on.
func (m *memory) truncate(end int) {
	if m.end = end; end == 0 {
		m.oldest = 0
	}
	if m.kind == SWA {
		m.ring.sweep()
	}
}

// save copies the memory. Later builds leave out what lies before the window.
func (m *memory) save(rules Rules) savedMemory {
	saved := savedMemory{oldest: m.oldest, end: m.end}
	if m.kind != SWA {
		return saved
	}
	if rules == Later {
		saved.oldest = max(m.oldest, m.end-slidingWindow)
	}
	for _, c := range m.ring.cells {
		if c.owner == m && c.position >= saved.oldest {
			saved.positions = append(saved.positions, c.position)
		}
	}
	return saved
}

// load replaces the memory with a copy, or empties it if the ring has no room.
func (m *memory) load(saved savedMemory) bool {
	m.truncate(0)
	if m.kind == SWA && !m.ring.put(m, saved.positions) {
		return false
	}
	m.oldest, m.end = saved.oldest, saved.end
	return true
}
