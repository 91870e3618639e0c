package embedded

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"sakur4/backend/embedded/chatml"
)

const (
	// An id is a hash of the token's text, so there is no table to build or share.
	vocabularySize = 1 << 30
	// longestPiece makes English and code come to about 3.5 bytes a token.
	longestPiece = 6
)

var markers = []string{chatml.Start, chatml.End, chatml.ThinkStart, chatml.ThinkEnd, chatml.CallStart, chatml.CallEnd}

func tokenize(text string) []int32 {
	tokens := make([]int32, 0, len(text)/3)
	for piece := range pieces(text) {
		tokens = append(tokens, tokenID(piece))
	}
	return tokens
}

// tokenID is FNV-1a, written out because hash/fnv would allocate for every token.
func tokenID(piece string) int32 {
	hash := uint32(2166136261)
	for i := range len(piece) {
		hash = (hash ^ uint32(piece[i])) * 16777619
	}
	return int32(hash % vocabularySize)
}

// pieces yields the text of each token. None splits a character or a marker.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			plain, marker := untilMarker(text)
			text = text[len(plain)+len(marker):]
			for plain != "" {
				n := pieceLength(plain)
				if !yield(plain[:n]) {
					return
				}
				plain = plain[n:]
			}
			if marker != "" && !yield(marker) {
				return
			}
		}
	}
}

func untilMarker(text string) (plain, marker string) {
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], '<')
		if i < 0 {
			return text, ""
		}
		at += i
		for _, m := range markers {
			if strings.HasPrefix(text[at:], m) {
				return text[:at], m
			}
		}
	}
}

type class int

const (
	none class = iota
	letter
	digit
	blank
	lineEnd
	symbol
)

func classify(text string) (class, int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case size == 0:
		return none, 0
	case unicode.IsLetter(r):
		return letter, size
	case unicode.IsDigit(r):
		return digit, size
	case r == '\n' || r == '\r':
		return lineEnd, size
	case r == ' ' || r == '\t':
		return blank, size
	default:
		return symbol, size
	}
}

// pieceLength splits as GPT-style pre-tokenizers do, so text that is appended
// can change the token before it: a word takes the space or symbol on its left,
// symbols take the line ends on their right, and digits go in threes.
func pieceLength(text string) int {
	first, n := classify(text)
	second, _ := classify(text[n:])
	extend := func(with class, limit int) {
		for {
			c, size := classify(text[n:])
			if c != with || n+size > limit {
				return
			}
			n += size
		}
	}
	switch {
	case first == digit:
		extend(digit, 3)
	case first == letter, first != lineEnd && second == letter:
		extend(letter, longestPiece)
	case first == symbol, first == blank && second == symbol:
		extend(symbol, longestPiece)
		extend(lineEnd, longestPiece)
	default:
		extend(first, 2*longestPiece)
	}
	return n
}
