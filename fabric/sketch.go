package fabric

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A sketch is one bit for each dimension of a vector: its sign. Vectors at a small angle differ in few of
// them, so sketches can tell which of a project's vectors are worth reading.
const (
	shortlist = 4096     // the vectors that are read; with no more than these, the result is exact
	blockSize = 32 << 10 // a block is rewritten for each addition until it has this many bytes
)

// appendSketch pads to a multiple of eight bytes.
func appendSketch(block []byte, v vector) []byte {
	for part := range slices.Chunk(v, 64) {
		var signs uint64
		for i, x := range part {
			signs |= uint64(x>>7) << i
		}
		block = binary.LittleEndian.AppendUint64(block, signs)
	}
	return block
}

// putSketches adds records, each a passage's id and its sketch, to a project's last block.
func (c conn) putSketches(model int64, project string, records []byte) error {
	var id int64
	var block sealed
	found, err := c.query(`SELECT id, block FROM sketches WHERE model = ? AND project = ? ORDER BY id DESC LIMIT 1`, model, project).one(&id, &block)
	switch {
	case err != nil:
		return err
	case found && len(block) < blockSize:
		return c.exec(`UPDATE sketches SET block = ? WHERE id = ?`, append(block, records...), id)
	}
	return c.exec(`INSERT INTO sketches (model, project, block) VALUES (?, ?, ?)`, model, project, sealed(records))
}

// nearest returns the n passages of a project that are nearest to m, of the few whose sketches are.
func (c conn) nearest(m meaning, project string, n, few int) ([]scored, error) {
	wanted, likely := appendSketch(nil, m.vector), leaders{n: few}
	var block sealed
	err := c.query(`SELECT block FROM sketches WHERE model = ? AND project = ?`, m.model, project).each(func() error {
		for size := 8 + len(wanted); len(block) >= size; block = block[size:] {
			differing := 0
			for i := 0; i < len(wanted); i += 8 {
				differing += bits.OnesCount64(binary.LittleEndian.Uint64(wanted[i:]) ^ binary.LittleEndian.Uint64(block[8+i:]))
			}
			likely.offer(scored{passageID(binary.LittleEndian.Uint64(block)), float32(-differing)})
		}
		return m.overdue()
	}, &block)
	if err != nil {
		return nil, err
	}
	var ids []passageID
	for _, s := range likely.sorted() {
		ids = append(ids, s.passage)
	}
	slices.Sort(ids)
	best, err := c.compare(m, `passage = j.value`, jsonInts(ids))
	slices.SortFunc(best, byScore)
	return best[:min(n, len(best))], err
}
