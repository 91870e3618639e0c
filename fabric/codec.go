package fabric

import "github.com/zeebo/xxh3"

// A codec stands between the store and all that would reveal content: texts, terms, vectors, opaque blobs
// and content hashes. One that holds a key encrypts the store without a change to any query.
type codec interface {
	// seal encodes a blob, and open decodes it. Either may return its argument, and open may overwrite it.
	seal(clear []byte) []byte
	open(sealed []byte) ([]byte, error)
	// hide is a permutation, so that SQL can still look hashes up. reveal is its inverse.
	hide(h Hash) Hash
	reveal(h Hash) Hash
	// term maps a search term to its key in the index. Each project has its own keys.
	term(project, term string) termKey
}

// plain is the codec of a store without a key.
type plain struct{}

func (plain) seal(clear []byte) []byte           { return clear }
func (plain) open(sealed []byte) ([]byte, error) { return sealed, nil }
func (plain) hide(h Hash) Hash                   { return h }
func (plain) reveal(h Hash) Hash                 { return h }

func (plain) term(project, term string) termKey {
	return termKey(xxh3.HashStringSeed(term, xxh3.HashString(project)))
}

// A termKey stands for a term of one project. Keys are uniformly distributed.
type termKey uint64
