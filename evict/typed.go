package evict

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sakur4/internal/lazy"
)

var (
	sentenceEnd = lazy.MustCompile(`[.!?؟۔।]+\s+|[。！？]+\s*`)
	outerTags   = lazy.MustCompile(`^\s*<[\w-]+>|</[\w-]+>\s*$`)
)

const (
	// shortMessage is the size in bytes up to which a message is taken as typed whatever it looks like.
	shortMessage = 500
	shortLines   = 6
	// padding ends the lines of text copied from a terminal.
	padding = "    \n"
)

// split cuts a message into ranked passages that, joined, give it back. Prose past longest bytes counts as a pasted document.
func split(text string, longest int) []passage {
	text = strings.TrimSpace(text)
	isShort := isBrief(text)
	isScreen := !isShort && strings.Count(text, padding) > 2
	var passages []passage
	fenced, proseBytes := false, 0
	for line := range strings.Lines(text) {
		fence := strings.HasPrefix(strings.TrimSpace(line), "```") && strings.Count(line, "```") == 1
		fenced = fenced != fence
		last := len(passages) - 1
		continues := last >= 0 && continuesRule(passages[last], line)
		switch {
		case last >= 0 && strings.TrimSpace(line) == "" && len(passages[last].text) < shortMessage:
			passages[last].text += line
		case isShort || !fenced && !fence && (isProse(line) || continues && isItem(line)) || isCommand(line):
			proseBytes += len(line)
			for _, sentence := range sentences(line) {
				p := passage{text: sentence, rank: rankOf(sentence, isShort)}
				if continues {
					p.rank = min(p.rank, passages[last].rank)
				}
				if !p.rank.isRule() && isScreen && strings.HasSuffix(line, padding) {
					p.rank = prose
				}
				passages = append(passages, p)
			}
		case last >= 0 && passages[last].rank == output && len(passages[last].text) < shortMessage:
			passages[last].text += line
		default:
			passages = append(passages, passage{text: line, rank: output})
		}
	}
	explains := isShort && slices.ContainsFunc(passages, func(p passage) bool { return p.rank.isRule() })
	for i, p := range passages {
		// People type before and after a document that they paste.
		if proseBytes > longest && p.rank == typed && 2 <= i && i < len(passages)-2 {
			passages[i].rank = prose
		} else if explains {
			passages[i].rank = min(p.rank, hint)
		}
	}
	return passages
}

// isBrief reports whether a message is a few lines, not counting the items of a list.
func isBrief(text string) bool {
	return len(text) <= shortMessage && len(slices.DeleteFunc(strings.Split(text, "\n"), isItem)) <= shortLines
}

// continuesRule reports whether line is an item under a rule, or the rest of its sentence.
func continuesRule(before passage, line string) bool {
	end, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(before.text, "\n"))
	return before.rank.isRule() && (isItem(line) || unicode.IsLetter(end) || strings.ContainsRune(",:：", end))
}

// item returns a line without its bullet or number.
func item(line string) string {
	body := strings.TrimSpace(line)
	mark, rest, spaced := strings.Cut(body, " ")
	if spaced && len(mark) <= 3 && strings.Trim(mark, "-*•0123456789.)") == "" {
		return rest
	}
	return body
}

func isItem(line string) bool { return item(line) != strings.TrimSpace(line) }

// isCommand finds a rule that paths, flags or a code fence make look like output.
func isCommand(line string) bool {
	start := strings.TrimLeft(untagged(item(line[:min(len(line), 60)])), "`")
	return start != "" && unicode.IsLetter(rune(start[0])) && wordingOf(start).opens(commands)
}

func untagged(text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "<") {
		return text
	}
	return outerTags.ReplaceAllString(text, "")
}

func sentences(line string) []string {
	var out []string
	from := 0
	for _, end := range sentenceEnd.FindAllStringIndex(line, -1) {
		out, from = append(out, line[from:end[1]]), end[1]
	}
	if from < len(line) {
		out = append(out, line[from:])
	}
	return out
}

// isProse reports whether a line reads as words rather than as code or a log.
func isProse(line string) bool {
	if !isItem(line) && (strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ")) {
		return false
	}
	body := untagged(item(line))
	letters, others, wide := 0, 0, false
	for _, r := range body {
		switch {
		case unicode.IsLetter(r) || unicode.IsMark(r):
			letters, wide = letters+1, wide || r > unicode.MaxLatin1
		case r <= unicode.MaxASCII && !strings.ContainsRune(" ,.'`", r):
			others++
		}
	}
	spaced := wide || strings.Contains(body, " ")
	return spaced && letters > 5*others && !strings.HasSuffix(body, "{")
}

func proseShare(text string) float64 {
	n := 0
	for line := range strings.Lines(text) {
		if isProse(line) {
			n += len(line)
		}
	}
	return float64(n) / float64(len(text))
}
