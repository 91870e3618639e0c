package llamatest

import (
	"strings"

	"sakur4/backend/embedded/chatml"
)

// Byte-level BPE spells white space with these printable letters.
const space, tab, newline = "Ġ", "ĉ", "Ċ"

const (
	common      = "etaoinsrhldcumfpgwyb"
	lower       = common + "vkxjqz"
	vowels      = "aeiou"
	upper       = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	punctuation = `.,:;()[]{}"'=-_/*<>#+!&|\`
)

// GGUF's token types.
const normal, control, userDefined = 1, 3, 4

type vocabulary struct {
	tokens, merges []string
	types          []int32
	ids            map[string]int
}

// newVocabulary derives its merges by rule. Longer merges rank first, so a pair
// grows to three letters before its neighbours can pair up, and English and
// code come to two or three bytes a token.
func newVocabulary() *vocabulary {
	v := &vocabulary{ids: map[string]int{}}
	unprintable := rune(256)
	for b := range rune(256) {
		if b <= ' ' || 127 <= b && b <= 160 || b == 173 {
			b = unprintable
			unprintable++
		}
		v.add(string(b), normal)
	}

	chars := func(s string) []string { return strings.Split(s, "") }
	frequent, letters, marks := chars(common), chars(lower+upper), chars(punctuation)
	pairs := product(frequent, frequent)
	leads := chars(space + tab + "._(")
	v.merge(product(chars(space), pairs), frequent)
	v.merge(product(leads, letters), chars(lower))
	v.merge(leads, letters)
	v.merge(pairs, frequent)
	v.merge(frequent, pairs)
	v.merge(product(chars(upper), chars(vowels)), frequent)
	v.merge(letters, chars(lower))
	v.merge(append(marks, space), marks)
	v.merge(product(append(marks, space), marks), chars("="+newline))
	v.merge(append(marks, newline), chars(newline))
	v.merge([]string{tab + tab, tab}, chars(tab))
	for n := 15; n > 0; n-- {
		v.merge([]string{strings.Repeat(space, n)}, chars(space))
	}

	for _, marker := range []string{chatml.Start, chatml.End} {
		v.add(marker, control)
	}
	for _, marker := range []string{chatml.ThinkStart, chatml.ThinkEnd, chatml.CallStart, chatml.CallEnd} {
		v.add(marker, userDefined)
	}
	return v
}

func (v *vocabulary) add(token string, kind int32) {
	if _, ok := v.ids[token]; !ok {
		v.ids[token] = len(v.tokens)
		v.tokens = append(v.tokens, token)
		v.types = append(v.types, kind)
	}
}

func (v *vocabulary) merge(lefts, rights []string) {
	for _, left := range lefts {
		for _, right := range rights {
			v.merges = append(v.merges, left+" "+right)
			v.add(left+right, normal)
		}
	}
}

func product(lefts, rights []string) []string {
	var joined []string
	for _, left := range lefts {
		for _, right := range rights {
			joined = append(joined, left+right)
		}
	}
	return joined
}
