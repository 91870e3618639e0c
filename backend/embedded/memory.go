package embedded

import "slices"

// llama-server's default batch sizes and slots, and the simulated sliding window.
const (
	batchSize     = 2048
	microBatch    = 512
	sharedSlots   = 4
	slidingWindow = 512
)

const emptyCell = -1

// memory is the part of a model's state that cannot always be rolled back: it
// covers the positions from oldest up to end. Plain attention covers them all,
// and a recurrent state only the last.
//
// A sliding window keeps its positions in a ring of cells. How far back it
// reaches depends on which cells were overwritten, so the cells are simulated.
type memory struct {
	kind        Kind
	oldest, end int
	cells       []int32 // the position that each holds
	head        int     // where the search for a free cell starts
}

func newMemory(c *Config) memory {
	m := memory{kind: c.Kind}
	if c.Kind == SWA {
		windows := 1
		if c.unified() {
			windows = sharedSlots
		}
		m.cells = slices.Repeat([]int32{emptyCell}, windows*slidingWindow+microBatch)
	}
	return m
}

// extend decodes one batch, which ends before position end.
func (m *memory) extend(end int) {
	switch m.kind {
	case Hybrid:
		m.oldest = end - 1
	case SWA:
		for m.end < end {
			m.place(min(microBatch, end-m.end))
		}
	case Dense:
	}
	m.end = end
}

// place puts the next n positions in cells that are empty or out of the window.
func (m *memory) place(n int) {
	if used := m.end - m.oldest; m.head > used+2*n {
		m.head = 0
	}
	visible := max(m.oldest, m.end-slidingWindow+1)
	for end := m.end + n; m.end < end; m.head++ {
		m.head %= len(m.cells)
		if held := int(m.cells[m.head]); held < visible {
			m.oldest = max(m.oldest, held+1) // positions must stay contiguous
			m.cells[m.head] = int32(m.end)
			m.end++
		}
	}
}

// truncate forgets the positions from end on.
func (m *memory) truncate(end int) {
	for i, held := range m.cells {
		if int(held) >= max(end, m.oldest) {
			m.head = min(m.head, i)
		}
		if int(held) >= end {
			m.cells[i] = emptyCell
		}
	}
	m.end = end
	if end == 0 {
		m.oldest = 0
	}
}

// save returns a packed copy. Later builds leave out what lies before the window.
func (m *memory) save(rules Rules) memory {
	saved := memory{oldest: m.oldest, end: m.end}
	if m.kind == SWA && rules == Later {
		saved.oldest = max(m.oldest, m.end-slidingWindow)
	}
	saved.cells = slices.DeleteFunc(slices.Clone(m.cells), func(held int32) bool { return int(held) < saved.oldest })
	return saved
}

// load replaces the state with a copy made by save.
func (m *memory) load(saved memory) {
	m.truncate(0)
	m.oldest, m.end = saved.oldest, saved.end
	m.head = copy(m.cells, saved.cells)
}
