package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"

	"github.com/tidwall/gjson"
)

// lenient accepts what llama-server might: the proxy must not be the one to refuse it.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// scanner hands out values as slices of the body, which outlive the decoder's next step.
type scanner struct {
	*jsontext.Decoder
	body  []byte
	start int
}

func newScanner(body []byte) *scanner {
	rest := bytes.TrimPrefix(body, []byte("\ufeff")) // llama-server skips a byte-order mark
	// The decoder reads a bytes.Buffer in place.
	return &scanner{jsontext.NewDecoder(bytes.NewBuffer(rest), lenient...), body, len(body) - len(rest)}
}

func (s *scanner) offset() int { return s.start + int(s.InputOffset()) }

// skipTo goes on from the end of a message, as if the list up to there had been read.
func (s *scanner) skipTo(end int) {
	const read = `{"":[{}`
	s.Reset(bytes.NewBuffer(append([]byte(read), s.body[end:]...)), lenient...)
	for s.start = end - len(read); s.offset() < end; {
		_, _ = s.ReadToken()
	}
}

func (s *scanner) value() ([]byte, error) {
	v, err := s.ReadValue()
	if err != nil {
		return nil, err
	}
	end := s.offset()
	return s.body[end-len(v) : end : end], nil
}

func (s *scanner) open(kind jsontext.Kind, otherwise string) error {
	token, err := s.ReadToken()
	if err == nil && token.Kind() != kind {
		return errors.New(otherwise)
	}
	return err
}

// members reads the rest of an open object. read must consume one value.
func (s *scanner) members(read func(name string) error) error {
	for {
		key, err := s.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := read(key.String()); err != nil {
			return err
		}
	}
}

// span is a stretch of bytes. An item's is counted from the list's bracket.
type span struct{ from, to int }

func (s span) of(list []byte) Raw { return Raw(list[s.from:s.to:s.to]) }

// item is one value of the list, with the members that say what it is.
type item struct {
	span
	role Role
	kind string
	// content is that member's value, which starts at contentFrom.
	content     []byte
	contentFrom int
}

// item reads a value of the list that starts at list. One that is not an object has no role and no kind.
func (s *scanner) item(list int) (it item, err error) {
	if token, err := s.ReadToken(); err != nil || token.Kind() != '{' {
		return it, err
	}
	it.from = s.offset() - 1 - list
	err = s.members(func(name string) error {
		value, err := s.value()
		switch name {
		case "role":
			it.role = roleOf(gjson.ParseBytes(value).Str)
		case "type":
			it.kind = gjson.ParseBytes(value).Str
		case "content":
			it.content, it.contentFrom = value, s.offset()-len(value)-list
		}
		return err
	})
	it.to = s.offset() - list
	return it, err
}
