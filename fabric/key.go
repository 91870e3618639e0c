package fabric

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Key encrypts a store. It is random bits, not a passphrase, so nothing stretches it.
type Key [32]byte

// The ways in which a key and a store can disagree. [Open] then changes nothing.
var (
	ErrKeyMissing   = errors.New("the store is encrypted, and no key was given")
	ErrWrongKey     = errors.New("the store is encrypted with another key")
	ErrNotEncrypted = errors.New("a key was given, but the store is not encrypted")
)

// GenerateKey returns a new key as [ParseKey] reads it.
func GenerateKey() string {
	var key Key
	rand.Read(key[:])
	return hex.EncodeToString(key[:])
}

// ParseKey reads 64 hexadecimal characters. Its errors quote none of them.
func ParseKey(text string) (*Key, error) {
	var key Key
	text = strings.TrimSpace(text)
	if n := utf8.RuneCountInString(text); n != 2*len(key) {
		return nil, fmt.Errorf("a key is %d hexadecimal characters, and this has %d", 2*len(key), n)
	}
	if _, err := hex.AppendDecode(key[:0], []byte(text)); err != nil {
		return nil, errors.New("a key has only the characters 0-9 and a-f")
	}
	return &key, nil
}

// A vault is what a store knows of its key, and of its files.
type vault struct {
	salt, proof []byte // empty without a key
	unscrubbed  bool
}

func newVault(key *Key) vault {
	if key == nil {
		return vault{salt: []byte{}, proof: []byte{}}
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	return vault{salt: salt, proof: key.derive(salt, "proof")}
}

// codec returns the codec for key, if that is the store's.
func (v vault) codec(key *Key) (codec, error) {
	switch encrypted := len(v.salt) > 0; {
	case !encrypted && key == nil:
		return plain{}, nil
	case !encrypted:
		return nil, ErrNotEncrypted
	case key == nil:
		return nil, ErrKeyMissing
	case subtle.ConstantTimeCompare(v.proof, key.derive(v.salt, "proof")) == 0:
		return nil, ErrWrongKey
	}
	return newKeyed(key, v.salt), nil
}

// vault reads the vault, if the store has one yet.
func (c conn) vault() (v vault, found bool, err error) {
	if found, err = c.query(`SELECT 1 FROM sqlite_schema WHERE name = 'vault'`).one(new(int)); !found || err != nil {
		return v, false, err
	}
	found, err = c.query(`SELECT salt, proof, unscrubbed FROM vault`).one(&v.salt, &v.proof, &v.unscrubbed)
	return v, found, err
}

// unlock checks the key and then migrates, so that a wrong key changes nothing. A new store takes the key as its own.
func (s *Store) unlock(ctx context.Context, o Options) error {
	var v vault
	var found bool
	err := s.read(ctx, func(c conn) (err error) { v, found, err = c.vault(); return err })
	if err == nil && found { // otherwise migrating tells what is wrong with the file
		if _, err := v.codec(o.Key); err != nil {
			return err
		}
	}
	if err := s.migrate(ctx, o.Create); err != nil {
		return err
	}
	if !found {
		err := s.write(ctx, func(c conn) (err error) {
			v = newVault(o.Key)
			if err = c.exec(`INSERT OR IGNORE INTO vault (id, salt, proof) VALUES (1, ?, ?)`, v.salt, v.proof); err == nil {
				v, _, err = c.vault()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if s.codec, err = v.codec(o.Key); err == nil && v.unscrubbed {
		s.resumeScrub(ctx)
	}
	return err
}

// Encrypted reports whether the store has a key.
func (s *Store) Encrypted() bool { return s.codec != plain{} }

// Alias returns a stand-in for a content hash, for use in a name that the store does not encrypt.
// Without a key it is the hash itself.
func (s *Store) Alias(h Hash) Hash {
	if !s.Encrypted() {
		return h
	}
	return s.codec.hide(Sum([]byte("alias"), h[:]))
}
