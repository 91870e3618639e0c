package fabric

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// keyed is the codec of an encrypted store. Blobs are sealed with AES-256-GCM under random nonces. Hashes and
// terms must stay comparable, so each is one AES block: equal values look equal, and nothing else shows.
type keyed struct {
	blobs         cipher.AEAD
	hashes, terms cipher.Block
}

// derive returns the key for one purpose in one store.
func (k *Key) derive(salt []byte, purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, k[:], salt, "sakur4 "+purpose, len(k)) // fails only for a far longer key
	return derived
}

func newKeyed(key *Key, salt []byte) *keyed {
	block := func(purpose string) cipher.Block {
		b, _ := aes.NewCipher(key.derive(salt, purpose)) // fails only for a key of another size
		return b
	}
	blobs, _ := cipher.NewGCMWithRandomNonce(block("blobs")) // fails only for another cipher
	return &keyed{blobs, block("hashes"), block("terms")}
}

var errTampered = errors.New("the store is damaged: a value does not decrypt")

func (k *keyed) seal(clear []byte) []byte { return k.blobs.Seal(nil, nil, clear, nil) }

func (k *keyed) open(sealed []byte) ([]byte, error) {
	clear, err := k.blobs.Open(sealed[:0], nil, sealed, nil)
	if err != nil {
		return nil, errTampered
	}
	return clear, nil
}

func (k *keyed) hide(h Hash) Hash {
	k.hashes.Encrypt(h[:], h[:])
	return h
}

func (k *keyed) reveal(h Hash) Hash {
	k.hashes.Decrypt(h[:], h[:])
	return h
}

func (k *keyed) term(project, term string) termKey { return k.hideTerm(plain{}.term(project, term)) }

// hideTerm starts from the plain key, so that a store can be encrypted without knowing its terms.
func (k *keyed) hideTerm(key termKey) termKey {
	var block [aes.BlockSize]byte
	binary.LittleEndian.PutUint64(block[:], uint64(key))
	k.terms.Encrypt(block[:], block[:])
	return termKey(binary.LittleEndian.Uint64(block[:]))
}
