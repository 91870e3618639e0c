package fabric

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// HashingModel names the built-in embedder. It is lexical, so it only helps to order what the words found,
// by spellings that are close but stem apart. That is too cheap to be worth storing vectors for.
const HashingModel = "sakur4-hashing-v1"

const hashingSize = 1024

// A hashVector has a bit set for each word and each of its character trigrams, at a place chosen by hash.
type hashVector [hashingSize / 64]uint64

func (v *hashVector) add(word string) {
	mark := func(hash uint64) { v[hash%hashingSize/64] |= 1 << (hash % 64) }
	mark(xxh3.HashString(word))
	trigram := uint64(' ')<<8 | uint64(word[0])
	for _, c := range []byte(word[1:] + " ") {
		trigram = (trigram<<8 | uint64(c)) & (1<<24 - 1)
		mark(trigram * 0x9e3779b97f4a7c15 >> 48)
	}
}

func (v *hashVector) cosine(w *hashVector) float32 {
	var vw, vv, ww int
	for i := range v {
		vw, vv, ww = vw+bits.OnesCount64(v[i]&w[i]), vv+bits.OnesCount64(v[i]), ww+bits.OnesCount64(w[i])
	}
	return float32(vw) / max(sqrt(float32(vv*ww)), 1)
}
