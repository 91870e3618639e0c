package fabric

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Hash identifies content. Make one with [Sum].
type Hash [16]byte

// Sum returns the truncated SHA-256 of parts. Each is prefixed by its length, so boundaries matter.
func Sum(parts ...[]byte) Hash {
	var buf [sha256.Size]byte
	h := sha256.New()
	for _, part := range parts {
		h.Write(binary.LittleEndian.AppendUint64(buf[:0], uint64(len(part))))
		h.Write(part)
	}
	return Hash(h.Sum(buf[:0]))
}

// String returns the hash in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Scope says whose something is.
type Scope struct {
	Tenant  Hash // digest of the client's API key; zero without one
	Project string
	Session string
}
