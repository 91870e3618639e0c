package fabric

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// HashingModel names the built-in embedder. It is lexical, so it only helps to order what the words found,
// by spellings that are close but stem apart. That is too cheap to be worth storing vectors for.
const HashingModel = "sakur4-hashing-v1"

const hashingSize = 1024

// hashVector marks each word and each of its character trigrams in a dimension chosen by hash.
func hashVector(words []string) vector {
	v := make(vector, hashingSize)
	var padded []byte
	for _, word := range words {
		if word = strings.ToLower(word); stopWords[word] {
			continue
		}
		padded = append(append(append(padded[:0], ' '), word...), ' ')
		v[xxh3.Hash(padded)%hashingSize] = 1
		for i := range len(padded) - 2 {
			v[xxh3.Hash(padded[i:i+3])%hashingSize] = 1
		}
	}
	return v
}
