package fabric

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A segment is the immutable index of the episodes in (after, upto]. Its entries are spread over buckets by
// the leading bits of their keys, so a term costs one row to read, and a segment few rows to write.
type segment struct {
	id          int64
	after, upto EpisodeID
	size, bits  int
}

const (
	bucketSize = 2048 // at most, on average
	bucketBits = 24
)

func (g segment) bucket(key termKey) int64 { return g.id<<bucketBits | int64(key>>(64-g.bits)) }

// rows returns the range of the segment's ids in the buckets table.
func (g segment) rows() (first, last int64) { return g.bucket(0), g.bucket(1<<64 - 1) }

func (c conn) segments() ([]segment, error) {
	var g segment
	return collect(c.query(`SELECT id, after, upto, size, bits FROM segments ORDER BY after`), &g, &g.id, &g.after, &g.upto, &g.size, &g.bits)
}

// indexed returns the last episode that the segments cover.
func indexed(segments []segment) EpisodeID {
	if len(segments) == 0 {
		return 0
	}
	return segments[len(segments)-1].upto
}

// A draft is a segment that is ready to be written, so that the write lock is held only for the writing.
type draft struct {
	segment
	buckets [][]byte
}

// newDraft packs entries. Those with one key are joined, and must be in the order of their episodes.
func newDraft(after, upto EpisodeID, entries []entry) draft {
	d := draft{after: after, upto: upto}
	for _, e := range entries {
		d.size += len(e.data) + 9
	}
	d.bits = min(bits.Len(uint(d.size/bucketSize)), bucketBits)
	free := make([]byte, 0, d.size+len(entries))
	d.buckets, d.size = make([][]byte, 1<<d.bits), 0

	var joined list
	for order := byKey(entries); len(order) > 0; {
		key := order[0].key
		joined = list{data: joined.data[:0]}
		for ; len(order) > 0 && order[0].key == key; order = order[1:] {
			joined.join(entries[order[0].entry].data)
		}
		bucket := &d.buckets[d.bucket(key)]
		if *bucket == nil {
			*bucket = free
		}
		*bucket = binary.AppendUvarint(binary.BigEndian.AppendUint64(*bucket, uint64(key)), uint64(len(joined.data)))
		*bucket = append(*bucket, joined.data...)
		free, d.size = (*bucket)[len(*bucket):], d.size+len(joined.data)+9
	}
	return d
}

type keyedIndex struct {
	key   termKey
	entry int
}

// byKey returns the order of a stable sort. Keys are uniform, so their leading bits put each nearly in its place.
func byKey(entries []entry) []keyedIndex {
	shift := 64 - bits.Len(uint(len(entries)/4))
	next := make([]int32, 1<<(64-shift)+1)
	for _, e := range entries {
		next[e.key>>shift+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	order := make([]keyedIndex, len(entries))
	for i, e := range entries {
		at := next[e.key>>shift]
		next[e.key>>shift]++
		for ; at > 0 && order[at-1].key > e.key; at-- {
			order[at] = order[at-1]
		}
		order[at] = keyedIndex{e.key, i}
	}
	return order
}

func appendEntries(entries []entry, bucket []byte) []entry {
	for len(bucket) > 8 {
		key := termKey(binary.BigEndian.Uint64(bucket))
		size, rest := uvarint(bucket[8:])
		size = min(size, uint64(len(rest)))
		entries, bucket = append(entries, entry{key, rest[:size]}), rest[size:]
	}
	return entries
}

func (c conn) putSegment(d draft) (err error) {
	d.id, err = c.insert(`INSERT INTO segments (after, upto, size, bits) VALUES (?, ?, ?, ?)`, d.after, d.upto, d.size, d.bits)
	first, _ := d.rows()
	for i, bucket := range d.buckets {
		if err == nil && bucket != nil {
			err = c.exec(`INSERT INTO buckets VALUES (?, ?)`, first+int64(i), sealed(bucket))
		}
	}
	return err
}

func (c conn) deleteSegment(g segment) error {
	first, last := g.rows()
	if err := c.exec(`DELETE FROM buckets WHERE id BETWEEN ? AND ?`, first, last); err != nil {
		return err
	}
	return c.exec(`DELETE FROM segments WHERE id = ?`, g.id)
}

// entries returns all of the segments' entries, oldest segment first.
func (c conn) entries(segments []segment) (entries []entry, err error) {
	const smallestEntry = 12
	size := 0
	for _, g := range segments {
		size += g.size
	}
	entries = make([]entry, 0, size/smallestEntry/2) // growing is slow, and most hold more
	var bucket sealed
	for _, g := range segments {
		first, last := g.rows()
		err := c.query(`SELECT lists FROM buckets WHERE id BETWEEN ? AND ?`, first, last).
			each(func() error { entries = appendEntries(entries, bucket); return nil }, &bucket)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// lookup returns each term's postings in a project, in order. If within is not nil it holds sorted ids,
// and postings of other episodes may be left out. The postings lie in *room, which grows as needed.
func (c conn) lookup(project string, terms []string, within []EpisodeID, room *[]posting) (map[string][]posting, error) {
	segments, err := c.segments()
	if err != nil {
		return nil, err
	}
	lists := map[termKey][][]byte{}
	for _, term := range terms {
		lists[c.codec.term(project, term)] = nil
	}
	keep := func(entries []entry) {
		for _, e := range entries {
			if found, wanted := lists[e.key]; wanted {
				lists[e.key] = append(found, e.data)
			}
		}
	}

	var rows []int64
	for _, g := range segments {
		if later := above(within, g.after); within == nil || len(later) > 0 && later[0] <= g.upto {
			from := len(rows)
			for key := range lists {
				rows = append(rows, g.bucket(key))
			}
			slices.Sort(rows[from:])
		}
	}
	var bucket sealed
	var entries []entry
	err = c.query(`SELECT lists FROM json_each(?) j CROSS JOIN buckets b ON b.id = j.value`, jsonInts(slices.Compact(rows))).
		each(func() error { entries = appendEntries(entries[:0], bucket); keep(entries); return nil }, &bucket)
	if err != nil {
		return nil, err
	}

	// What no segment covers yet is inverted here, so a search needs no write and misses nothing.
	tail := above(within, indexed(segments))
	if within == nil {
		tail, err = column[EpisodeID](c.query(`SELECT id FROM episodes WHERE id > ? AND project = +?`, indexed(segments), project))
		if err != nil {
			return nil, err
		}
	}
	if entries, err = c.invert(tail); err != nil {
		return nil, err
	}
	keep(entries)

	size := 0
	for _, found := range lists {
		for _, data := range found {
			size += len(data)
		}
	}
	*room = slices.Grow((*room)[:0], size/3)
	postings := make(map[string][]posting, len(terms))
	for _, term := range terms {
		from := len(*room)
		for _, data := range lists[c.codec.term(project, term)] {
			*room = appendPostings(*room, data)
		}
		postings[term] = (*room)[from:]
	}
	return postings, nil
}

// above returns the ids that are larger than id.
func above(sorted []EpisodeID, id EpisodeID) []EpisodeID {
	i, _ := slices.BinarySearch(sorted, id+1)
	return sorted[i:]
}

// rewriteSegment replaces a segment with one that has its entries after a change.
func (c conn) rewriteSegment(g segment, change func([]entry) ([]entry, error)) error {
	entries, err := c.entries([]segment{g})
	if err != nil {
		return err
	}
	if entries, err = change(entries); err != nil {
		return err
	}
	if err := c.deleteSegment(g); err != nil {
		return err
	}
	return c.putSegment(newDraft(g.after, g.upto, entries))
}
