package chat

import (
	"hash/maphash"
	"slices"
	"sync"
)

// Parser is Parse with a memory. A chat's every request repeats the one
// before it, and hashing that text again is ten times quicker than checking it.
// The zero Parser is ready, and safe for concurrent use.
type Parser struct {
	mu     sync.Mutex
	recent []*outline // newest last
}

const (
	mostOutlines = 16
	// leastOutline is the size of a message list below which checking it is as quick.
	leastOutline = 8 << 10
	sampleSize   = 256
)

var seed = maphash.MakeSeed()

// outline says where the messages lie in a list that was found valid. It holds none of their text.
type outline struct {
	entries []entry
	// whole hashes the list up to the end of its last message, and sample only the bytes just before that.
	whole, sample uint64
}

// entry is a message's place, counted from the list's bracket.
type entry struct {
	from, to int
	role     Role
}

func (o *outline) size() int { return o.entries[len(o.entries)-1].to }

// Parse is like the package's Parse.
func (p *Parser) Parse(body []byte) (*Request, error) {
	r := &Request{body: body, Choices: 1}
	if r.scan(p) != nil {
		return Parse(body) // a skip would misplace the error
	}
	return r, nil
}

// find returns the longest outline that list starts with, or nil.
func (p *Parser) find(list []byte) *outline {
	if p == nil || len(list) < leastOutline {
		return nil
	}
	p.mu.Lock()
	recent := slices.Clone(p.recent)
	p.mu.Unlock()
	slices.SortFunc(recent, func(a, b *outline) int { return b.size() - a.size() })
	for _, o := range recent {
		if n := o.size(); n < len(list) && maphash.Bytes(seed, list[n-sampleSize:n]) == o.sample && maphash.Bytes(seed, list[:n]) == o.whole {
			return o
		}
	}
	return nil
}

// remember puts list's outline in place of the one that it grew from, or of the oldest.
func (p *Parser) remember(list []byte, entries []entry, grewFrom *outline) {
	if p == nil || len(entries) == 0 || entries[len(entries)-1].to < leastOutline {
		return
	}
	o := &outline{entries: entries}
	o.whole, o.sample = maphash.Bytes(seed, list[:o.size()]), maphash.Bytes(seed, list[o.size()-sampleSize:o.size()])
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent = slices.DeleteFunc(p.recent, func(old *outline) bool { return old == grewFrom })
	p.recent = append(slices.Delete(p.recent, 0, max(0, len(p.recent)+1-mostOutlines)), o)
}
