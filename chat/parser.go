package chat

import (
	"bytes"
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
	dialect *Dialect
	entries []entry
	// whole hashes the list up to the end of its last message, and sample only the bytes just before that.
	whole, sample uint64
}

func (o *outline) size() int { return o.entries[len(o.entries)-1].item.to }

// Parse is like the dialect's Parse.
func (p *Parser) Parse(d *Dialect, body []byte) (*Request, error) {
	r := &Request{Dialect: d, body: body, Choices: 1}
	if r.scan(p) != nil {
		return d.Parse(body) // a skip would misplace the error
	}
	return r, nil
}

// find returns the longest outline that list starts with, or nil.
func (p *Parser) find(d *Dialect, list []byte) *outline {
	if p == nil || len(list) < leastOutline {
		return nil
	}
	p.mu.Lock()
	recent := slices.Clone(p.recent)
	p.mu.Unlock()
	slices.SortFunc(recent, func(a, b *outline) int { return b.size() - a.size() })
	for _, o := range recent {
		if n := o.size(); o.dialect == d && n < len(list) && maphash.Bytes(seed, list[n-sampleSize:n]) == o.sample && maphash.Bytes(seed, list[:n]) == o.whole {
			return o
		}
	}
	return nil
}

// remember puts list's outline in place of the one that it grew from, or of the oldest.
func (p *Parser) remember(d *Dialect, list []byte, entries []entry, grewFrom *outline) {
	if p == nil || len(entries) == 0 || entries[len(entries)-1].item.to < leastOutline {
		return
	}
	o := &outline{dialect: d, entries: entries}
	o.whole, o.sample = maphash.Bytes(seed, list[:o.size()]), maphash.Bytes(seed, list[o.size()-sampleSize:o.size()])
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent = slices.DeleteFunc(p.recent, func(old *outline) bool { return old == grewFrom })
	p.recent = append(slices.Delete(p.recent, 0, max(0, len(p.recent)+1-mostOutlines)), o)
}

// settled returns the entries that the next request should repeat. Clients
// mark their newest messages with cache_control, and take the marks off again.
func settled(list []byte, entries []entry) []entry {
	const mostMarked = 6 // items
	keep, items := len(entries), 0
	for i := len(entries) - 1; i >= 0 && items < mostMarked; i-- {
		if it := entries[i].item; i == 0 || entries[i-1].item != it {
			if items++; bytes.Contains(it.of(list), []byte(`cache_control"`)) {
				keep = i
			}
		}
	}
	return entries[:keep]
}
