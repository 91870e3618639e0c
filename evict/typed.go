package evict

import (
	"regexp"
	"strings"
	"unicode"
)

// These tell what a person typed from what a program printed. Form decides
// that, so it works in any language; wording only decides what goes first.
var (
	// outputLabel opens a message that a harness fills with a tool's result.
	outputLabel = regexp.MustCompile(`(?i)^(<(tool[_-]?\w*|function[_-]?\w*|returncode|output|observation|result|stdout|stderr)\b|` +
		`\W{0,3}(observation|(tool|command|function|execution|shell|terminal) (call )?(output|results?|response)|output|result|stdout|stderr|exit code)\b[^\n]{0,60}[:\]\n])`)
	// humanTag wraps the user's words where a harness sends them beside a result.
	humanTag = regexp.MustCompile(`(?s)<(?:user_message|user_input|user_query|feedback|task|answer)>(.*?)</\w+>`)
	// command ends a reply that asks the harness to run something.
	command = regexp.MustCompile("(```|</[\\w:=-]+>|\\}|(?im:^action( input)?:.*))$")

	sentenceEnd = regexp.MustCompile(`[.!?]+\s+|[。！？]+\s*`)
	ruleWords   = regexp.MustCompile(`(?i)^\W*(please,? |and |also,? |but )?(never|always|do not|don['’]?t|avoid|only|stop|keep|use|prefer|remember|make sure|ensure|no \w+s?)\b|` +
		`from now on|going forward|from here on|henceforth|at all times|in (the )?future|under no circ|off[- ]limits|hands off|forbidden|not allowed|` +
		`\b(you|we) (must|may not|cannot|should(n['’]t| not| never| always))\b|\bmust (not|never|always)\b|without (asking|my|checking)|\b(rule|constraint|policy|important)\b|` +
		`\b(niemals|ab (jetzt|sofort)|verboten|jamais|désormais|interdit|nunca|a partir de|prohibido|proibido|d['’]ora in|vietato|nooit|nigdy|asla)\b|` +
		`никогда|всегда|нельзя|запрещ|отныне|ніколи|不要|禁止|必须|必須|不得|永远|从现在|今後|絶対|ないで|必ず|앞으로|절대|금지|반드시|أبد|ممنوع|कभी`)
	hintWords = regexp.MustCompile(`(?i)\b(never|always|must|should|don['’]?t|do not|only|avoid|instead|untouched|alone|nicht|immer|nie|toujours|pas|siempre|sempre|não)\b`)
)

const (
	// shortMessage is the size in bytes up to which a message is taken as typed whatever it looks like.
	shortMessage = 500
	shortLines   = 6
)

// IsOutput reports whether message i is a tool's result, even one that the client sends as a user message.
func IsOutput(c Chat, i int) bool {
	if c.Role(i) != User {
		return c.Role(i) == Tool
	}
	text := strings.TrimSpace(c.Message(i).Text)
	lines := strings.Count(text, "\n") + 1
	if !followsCommand(c, i) {
		return i > 0 && c.Role(i-1) == Assistant && (lines > 1 || strings.HasPrefix(text, "<")) && outputLabel.MatchString(text[:min(len(text), 100)])
	}
	return outputLabel.MatchString(text[:min(len(text), 100)]) || lines > shortLines && proseShare(text) < 0.5
}

func followsCommand(c Chat, i int) bool {
	if i == 0 || c.Role(i-1) != Assistant {
		return false
	}
	reply := strings.TrimSpace(c.Message(i - 1).Text)
	return command.MatchString(reply[max(0, len(reply)-300):])
}

// split cuts a message into ranked passages that, joined, give it back.
func split(text string, isOutput, afterCommand bool, longest int) []passage {
	if isOutput {
		var passages []passage
		for _, m := range humanTag.FindAllStringSubmatch(text, -1) {
			passages = append(passages, split(strings.TrimSpace(m[1])+"\n", false, false, longest)...)
		}
		return append(passages, passage{text: text, rank: notWords})
	}
	isShort := len(text) <= shortMessage && strings.Count(text, "\n") < shortLines
	var passages []passage
	fenced, proseBytes := false, 0
	for line := range strings.Lines(text) {
		fence := strings.HasPrefix(strings.TrimSpace(line), "```")
		fenced = fenced != fence
		last := len(passages) - 1
		switch {
		case last >= 0 && strings.TrimSpace(line) == "":
			passages[last].text += line
		case isShort || !fenced && !fence && isProse(line):
			proseBytes += len(line)
			for _, sentence := range sentences(line) {
				p := passage{text: sentence, rank: rankOf(sentence, isShort, afterCommand)}
				if p.rank == typed && !isShort && strings.HasSuffix(strings.TrimRight(line, "\r\n"), "    ") {
					p.rank = prose // padded to a terminal's width
				}
				passages = append(passages, p)
			}
		case last >= 0 && passages[last].rank == output && len(passages[last].text) < shortMessage:
			passages[last].text += line
		default:
			passages = append(passages, passage{text: line, rank: output})
		}
	}
	if proseBytes > longest {
		// People type before and after a document that they paste.
		for i := 2; i < len(passages)-2; i++ {
			if passages[i].rank == typed {
				passages[i].rank = prose
			}
		}
	}
	return passages
}

func rankOf(sentence string, isShort, afterCommand bool) rank {
	switch isRule := ruleWords.MatchString(sentence); {
	case isRule && isShort:
		return rule
	case isRule:
		return buriedRule
	case !isShort || afterCommand:
		return typed
	case hintWords.MatchString(sentence):
		return hint
	default:
		return short
	}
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
	body := strings.TrimSpace(line)
	if item := strings.TrimLeft(body, "-*•0123456789.) "); item != body && len(body)-len(item) <= 4 {
		body = item
	} else if strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ") {
		return false
	}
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
