package cortex

import (
	"encoding/binary"
	"slices"

	"sakur4/cortex/syntax"
)

// The pages after the head: the catalog, the buckets of postings, and two for each file.
const (
	catalogPage = 1
	firstBucket = 2
	firstFile   = firstBucket + buckets
)

// A fileID numbers a path for as long as the path is indexed. No answer may depend on the order of ids.
type fileID uint32

func (id fileID) outlinePage() int64 { return firstFile + 2*int64(id) }
func (id fileID) linksPage() int64   { return id.outlinePage() + 1 }

// A coder writes a page or reads one, so that each layout is spelled out once. It reads zeros past the end.
type coder struct {
	reading bool
	in      string // what is read shares this memory
	out     []byte
}

func encode(layout func(*coder)) []byte {
	var c coder
	layout(&c)
	return c.out
}

func decode(page string, layout func(*coder)) { layout(&coder{reading: true, in: page}) }

type integer interface {
	~int | ~uint8 | ~uint32 | ~uint64
}

func number[T integer](c *coder, n *T) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	var value uint64
	for shift, more := 0, true; more && c.in != ""; shift += 7 {
		value |= uint64(c.in[0]&0x7f) << shift
		more, c.in = c.in[0] >= 0x80, c.in[1:]
	}
	*n = T(value)
}

// index codes a position that may be -1.
func index(c *coder, i *int) {
	n := *i + 1
	if number(c, &n); c.reading {
		*i = n - 1
	}
}

func boolean(c *coder, b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n != 0
	}
}

func text[T ~string](c *coder, s *T) {
	size := len(*s)
	if number(c, &size); c.reading {
		*s, c.in = T(c.in[:size]), c.in[size:]
	} else {
		c.out = append(c.out, *s...)
	}
}

// list reads into the room that items has.
func list[T any](c *coder, items *[]T, item func(*coder, *T)) {
	size := len(*items)
	if number(c, &size); c.reading {
		*items = slices.Grow((*items)[:0], size)[:size]
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}

// rising codes sorted numbers by their differences.
func rising[T ~uint64](c *coder, numbers *[]T) {
	var last T
	list(c, numbers, func(c *coder, n *T) {
		step := *n - last
		number(c, &step)
		if last += step; c.reading {
			*n = last
		}
	})
}

func (f *file) layout(c *coder) {
	text(c, &f.path)
	number(c, &f.content)
	text(c, &f.Package)
	list(c, &f.Defs, func(c *coder, d *syntax.Def) {
		text(c, &d.Name)
		text(c, &d.Scope)
		number(c, &d.Kind)
		index(c, &d.Parent)
		number(c, &d.Line)
		boolean(c, &d.Declaration)
		boolean(c, &d.Private)
		text(c, &d.Owner)
		list(c, &d.Types, text)
		list(c, &d.Bases, text)
		if text(c, &d.Module); d.Kind.IsSymbol() {
			text(c, &d.Signature)
			number(c, &d.Start)
			number(c, &d.End)
			number(c, &d.Hash)
		}
	})
}

func sitesLayout(sites *[]syntax.Site) func(*coder) {
	return func(c *coder) {
		list(c, sites, func(c *coder, s *syntax.Site) {
			index(c, &s.From)
			number(c, &s.Line)
			boolean(c, &s.Call)
			text(c, &s.Chain)
		})
	}
}

func (l *links) edgesLayout(c *coder) {
	list(c, &l.edges, func(c *coder, e *edge) {
		index(c, &e.from)
		number(c, &e.line)
		number(c, &e.via)
		boolean(c, &e.uncertain)
		number(c, &e.to.file)
		number(c, &e.to.name)
	})
}

func (l *links) layout(c *coder) {
	l.edgesLayout(c)
	rising(c, &l.posted)
	text(c, &l.sites)
}

func (e *entry) layout(c *coder) {
	text(c, &e.path)
	number(c, &e.id)
	number(c, &e.stamp)
	number(c, &e.content)
	text(c, &e.problem)
	number(c, &e.symbols)
	number(c, &e.edges)
	text(c, &e.uses)
}

func catalogLayout(catalog *[]entry) func(*coder) {
	return func(c *coder) { list(c, catalog, func(c *coder, e *entry) { e.layout(c) }) }
}
