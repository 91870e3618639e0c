package embedded

// ring is the cache of a model's sliding-window layers. How far back a slot can
// resume depends on which cells were overwritten, so each cell is simulated.
type ring struct {
	cells []cell
	head  int // where the search for a free cell starts
}

type cell struct {
	owner    *memory // nil when empty
	position int
}

func newRing(slots int) *ring { return &ring{cells: make([]cell, slots*slidingWindow+microBatch)} }

// free reports whether the cell is empty or has slid out of its owner's window.
func (c cell) free() bool { return c.owner == nil || c.position <= c.owner.end-slidingWindow }

// put stores all the positions in free cells, or none if there are too few.
func (r *ring) put(owner *memory, positions []int) bool {
	used, free := 0, 0
	for _, c := range r.cells {
		if c.owner != nil {
			used++
		}
		if c.free() {
			free++
		}
	}
	if free < len(positions) {
		return false
	}
	if r.head > used+2*len(positions) {
		r.head = 0
	}
	for ; len(positions) > 0; r.head++ {
		r.head %= len(r.cells)
		if c := &r.cells[r.head]; c.free() {
			if c.owner != nil { // positions stay contiguous, so those before it go too
				c.owner.oldest = max(c.owner.oldest, c.position+1)
			}
			*c, positions = cell{owner, positions[0]}, positions[1:]
		}
	}
	for i, c := range r.cells {
		if c.owner != nil && c.position < c.owner.oldest {
			r.cells[i] = cell{}
		}
	}
	return true
}

// sweep empties the cells beyond their owner's end, and searches from the first of them next.
func (r *ring) sweep() {
	for i, c := range r.cells {
		if c.owner != nil && c.position >= c.owner.end {
			r.cells[i], r.head = cell{}, min(r.head, i)
		}
	}
}
