package fabric

import (
	"cmp"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Terms returns the distinct search terms of text, in order. Words that say nothing of a topic have none.
func Terms(text string) (terms []string) {
	seen := map[string]bool{}
	for word := range words(text) {
		for _, term := range appendTerms(nil, word) {
			if !seen[term] {
				seen[term], terms = true, append(terms, term)
			}
		}
	}
	return terms
}

// words yields the runs of letters, digits and underscores in text. Scripts that are written without spaces
// yield each character and each pair of characters instead.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, previous := -1, -1 // where the current word began; where the last unspaced character did
		for i, r := range text {
			inWord := r == '_' || 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
			single := false
			if r >= utf8.RuneSelf {
				single = unspaced(r)
				inWord = !single && (unicode.IsLetter(r) || unicode.IsDigit(r) || start >= 0 && unicode.IsMark(r))
			}
			if inWord && start < 0 {
				start = i
			} else if !inWord && start >= 0 {
				if !yield(text[start:i]) {
					return
				}
				start = -1
			}
			if !single {
				previous = -1
				continue
			}
			// A lone kana or Thai letter is only a sound, but a lone ideograph is a word.
			end := i + utf8.RuneLen(r)
			if previous >= 0 && !yield(text[previous:end]) || unicode.Is(unicode.Han, r) && !yield(text[i:end]) {
				return
			}
			previous = i
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}

// unspaced includes Hangul, which has spaces but joins its particles to the word.
func unspaced(r rune) bool {
	return r >= 0x0e00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// longestWord keeps base64 and the like from filling the index with pieces. A SHA-256 in hex still fits.
const longestWord = 64

// appendTerms appends the stems of a word's pieces, and the whole word if it is an identifier of several.
// parseHTTPHeader and parse_http_header have the same terms.
func appendTerms(terms []string, word string) []string {
	if len(word) > longestWord {
		return append(terms, fold(word[:longestWord]))
	}
	pieces := splitIdentifier(make([]string, 0, 8), word)
	for i, piece := range pieces {
		if pieces[i] = fold(piece); !stopWords[pieces[i]] {
			terms = append(terms, stem(pieces[i]))
		}
	}
	if len(pieces) > 1 {
		terms = append(terms, stem(strings.Join(pieces, "")))
	}
	return terms
}

func splitIdentifier(pieces []string, word string) []string {
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '_' }) {
		start, previous := 0, rune(0)
		for i, r := range part {
			if i > 0 && unicode.IsUpper(r) {
				rest := part[i+utf8.RuneLen(r):]
				next, _ := utf8.DecodeRuneInString(rest)
				if unicode.IsLower(previous) || unicode.IsLower(next) && rest != "s" { // but not "URLs"
					pieces, start = append(pieces, part[start:i]), i
				}
			}
			previous = r
		}
		pieces = append(pieces, part[start:])
	}
	return pieces
}

// fold lowers case, and drops accents and width variants. Marks outside the block of Latin, Greek and
// Cyrillic accents are vowels or consonants, so they stay.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}

func stem(word string) string {
	// No suffix ends in another character, and that spares numbers and most hashes the slow part.
	if word = cmp.Or(irregular[word], word); strings.TrimRight(word, "cdegilmnrsty") == word {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

var stopWords = setOf(`a about after again all also am an and any are as at be because been before being both but by
	can could d did do does doing during each for from had has have having he her here hers him his how i if in into
	is it its just kind ll m me more most my no nor not of off on once only or other our out over own re s same she
	should so some such t than that the their them then there these they this those through to too up us ve very was
	we were what when where which while who whom whose why will with would you your`)

// irregular holds forms that no stemmer relates. A question says "did you buy" of what was "bought".
var irregular = map[string]string{
	"ate": "eat", "began": "begin", "begun": "begin", "bought": "buy", "broke": "break", "broken": "break",
	"brought": "bring", "built": "build", "came": "come", "children": "child", "chose": "choose", "chosen": "choose",
	"drew": "draw", "drove": "drive", "felt": "feel", "flew": "fly", "found": "find", "gave": "give", "given": "give",
	"gone": "go", "got": "get", "grew": "grow", "held": "hold", "kept": "keep", "left": "leave", "lost": "lose",
	"made": "make", "met": "meet", "paid": "pay", "ran": "run", "said": "say", "saw": "see", "seen": "see",
	"sent": "send", "sold": "sell", "spent": "spend", "taken": "take", "taught": "teach", "thought": "think",
	"told": "tell", "took": "take", "went": "go", "won": "win", "written": "write", "wrote": "write",
}

// heading returns the word before the first colon of a passage's first line, as in "panic: ", "Alice: " or
// "timeout: ". It says what the rest is about or whose it is.
func heading(passage string) string {
	line, _, _ := strings.Cut(passage, "\n")
	before, _, found := strings.Cut(line, ": ")
	last := ""
	if found {
		for last = range words(before) {
		}
	}
	return last
}
