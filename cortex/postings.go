package cortex

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// A key is something that files are listed under: a bucket's number, above a hash of 32 bits. A hash can list a
// file in vain, so whoever reads the file checks.
//
// The lower half of the buckets has what files offer, and the upper half what they use.
type key uint64

const (
	buckets     = 4096
	halfOfKeys  = buckets / 2 << 32
	bitsOfAFile = 32
)

// keyOf returns the key of a name, within the things of one kind.
func keyOf(kind, within, name string) key {
	return key(xxh3.HashStringSeed(name, xxh3.HashStringSeed(within, xxh3.HashString(kind))) % halfOfKeys)
}

// The keys by which queries find symbols.
func nameKey(name string) key        { return keyOf("name", "", name) }
func pairKey(outer, name string) key { return keyOf("pair", outer, name) }
func termKey(term string) key        { return keyOf("term", "", term) }

// readers lists the files whose edges were resolved with the help of k.
func (k key) readers() key { return k + halfOfKeys }

// A target is the end of an edge. It outlasts edits to its file, and stands for all overloads of its name.
type target struct {
	file fileID
	name uint32
}

// users lists the files with an edge to t. The keys of a file's symbols share a bucket.
func (t target) users() key { return (key(t.file%(buckets/2))<<32 | key(t.name)).readers() }

// A posting is a key's hash above a file's id.
type posting uint64

func (k key) bucket() int          { return int(k >> 32) }
func (k key) of(id fileID) posting { return posting(k)<<bitsOfAFile | posting(id) }
func (p posting) file() fileID     { return fileID(p) }
func (p posting) under(k key) bool { return p>>bitsOfAFile == posting(uint32(k)) }

func (v *view) bucket(number int) []posting {
	if loaded := v.buckets[number].Load(); loaded != nil {
		return *loaded
	}
	var all []posting
	decode(v.page(firstBucket+int64(number)), bucketLayout(&all))
	v.buckets[number].Store(&all)
	return all
}

// bucketLayout codes each half of a posting by its difference from the one before.
func bucketLayout(all *[]posting) func(*coder) {
	return func(c *coder) {
		var hash, id uint32
		list(c, all, func(c *coder, p *posting) {
			step := uint32(*p>>bitsOfAFile) - hash
			if number(c, &step); step != 0 {
				hash, id = hash+step, 0
			}
			step = uint32(*p) - id
			number(c, &step)
			if id += step; c.reading {
				*p = posting(hash)<<bitsOfAFile | posting(id)
			}
		})
	}
}

func (v *view) postings(k key) []posting {
	all := v.bucket(k.bucket())
	start, _ := slices.BinarySearch(all, k.of(0))
	end := start
	for end < len(all) && all[end].under(k) {
		end++
	}
	return all[start:end]
}

// A reposting is a change to the postings, by bucket.
type reposting struct{ added, removed [buckets][]posting }

// move lists a file under the keys of now, in place of those of before. Both are sorted sets.
func (r *reposting) move(id fileID, before, now []key) {
	for len(before)+len(now) > 0 {
		switch {
		case len(now) == 0 || len(before) > 0 && before[0] < now[0]:
			r.removed[before[0].bucket()] = append(r.removed[before[0].bucket()], before[0].of(id))
			before = before[1:]
		case len(before) == 0 || now[0] < before[0]:
			r.added[now[0].bucket()] = append(r.added[now[0].bucket()], now[0].of(id))
			now = now[1:]
		default:
			before, now = before[1:], now[1:]
		}
	}
}

// apply changes one of the view's buckets, and returns its new page.
func (r *reposting) apply(v *view, bucket int) (page []byte, changed bool) {
	added, removed := r.added[bucket], r.removed[bucket]
	if len(added)+len(removed) == 0 {
		return nil, false
	}
	slices.Sort(removed)
	for _, p := range v.bucket(bucket) {
		if _, gone := slices.BinarySearch(removed, p); !gone {
			added = append(added, p)
		}
	}
	slices.Sort(added)
	if v.buckets[bucket].Store(&added); len(added) == 0 {
		return nil, true
	}
	return encode(bucketLayout(&added)), true
}

func sortedSet(keys []key) []key {
	slices.Sort(keys)
	return slices.Compact(keys)
}
