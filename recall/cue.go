package recall

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"sakur4/fabric"
)

// A cue is a reason to search, and the text to search for.
type cue struct {
	kind *kind
	text string
}

// Only the ends of a long message are read. The middle is pasted material, or the bulk of a log.
const (
	typedEnds  = 600
	outputEnds = 2000
)

// cues returns the reasons to search that the newest messages give, the most pressing first.
func cues(newest []Message) (found []cue) {
	var asked, told, failed, wondered string
	for _, m := range newest {
		switch {
		case m.Output:
			if line := errorLine(m.Text); line != "" {
				failed = line
			}
		case m.Role == "assistant":
			wondered = sentencesWhere(m.Text, looksBack)
		case m.Role == "user":
			// Once the user has spoken, what the assistant wondered before that is no longer the matter.
			asked, told, wondered = questionIn(m.Text), strings.Join(ends(m.Text, typedEnds), "\n"), ""
		}
	}
	for _, c := range []cue{{question, asked}, {knownError, failed}, {afterthought, wondered}, {instruction, told}} {
		if c.text != "" && len(fabric.Terms(c.text)) >= c.kind.terms && (c.kind != instruction || asked == "") {
			found = append(found, c)
		}
	}
	return found
}

func ends(text string, size int) []string {
	if len(text) <= 2*size {
		return []string{text}
	}
	return []string{text[:size], text[len(text)-size:]}
}

// questionIn returns what a user's message asks. A short message is taken whole, since "What was it?" needs
// the sentence before it.
func questionIn(text string) string {
	asked := sentencesWhere(text, func(sentence string) bool { return asks(sentence) || looksBack(sentence) })
	if asked != "" && len(text) <= typedEnds/2 {
		return text
	}
	return asked
}

func sentencesWhere(text string, keep func(string) bool) string {
	var kept []string
	for _, end := range ends(text, typedEnds) {
		for sentence := range sentences(end) {
			if keep(strings.ToLower(sentence)) {
				kept = append(kept, sentence)
			}
		}
	}
	return strings.Join(kept, " ")
}

func sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, previous := 0, ' '
		for i, r := range text {
			if r == '\n' || r == ' ' && strings.ContainsRune(".?!", previous) || strings.ContainsRune("。？！", previous) {
				if !yield(strings.TrimSpace(text[start:i])) {
					return
				}
				start = i
			}
			previous = r
		}
		yield(strings.TrimSpace(text[start:]))
	}
}

var (
	questionWords = strings.Fields("what which who whom whose where when why how did")
	questionMarks = []string{"?", "？", "؟", "吗", "吗。", "か。"}

	// A request in the form of a question is an instruction.
	politeOpenings = []string{"can you ", "could you ", "would you ", "will you ", "can we ", "could we "}
	wantsTelling   = []string{"tell me", "show me", "give me", "list "}

	backReferences = []string{
		"earlier", "previously", "remind me", "remember", "recall", "last time", "a while ago", "at the start", "at the beginning",
		"i forgot", "i told you", "you told me", "you said", "i said", "we said", "you mentioned", "i mentioned",
		"we discussed", "we decided", "we agreed", "i saw before", "what was the", "what were the",
	}
)

// asks reports whether a sentence, in lower case, is a question.
func asks(sentence string) bool {
	if slices.ContainsFunc(politeOpenings, func(s string) bool { return strings.HasPrefix(sentence, s) }) {
		return containsAny(sentence, wantsTelling)
	}
	end := strings.TrimRight(sentence, `"')!*`)
	if slices.ContainsFunc(questionMarks, func(mark string) bool { return strings.HasSuffix(end, mark) }) {
		return true
	}
	// Without a mark, "when done, push" and "what we need is a test" differ from questions by the verb's place.
	words := strings.FieldsFunc(sentence, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) < 3 || !slices.Contains(questionWords, words[0]) {
		return strings.HasPrefix(sentence, "tell me ")
	}
	return !slices.Contains(strings.Fields("done finished ready you we i it the"), words[1]) || words[0] == "did"
}

func looksBack(sentence string) bool { return containsAny(sentence, backReferences) }

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
