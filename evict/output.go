package evict

import (
	"strings"

	"sakur4/internal/lazy"
)

// Some harnesses send results as user messages. Form tells those from what a person typed, so it works in any language.
var (
	// outputLabel opens a message that a harness fills with a result. A bare
	// "Output:" needs more lines, and "Output only JSON" is no label at all.
	outputLabel = lazy.MustCompile(`(?i)^(<((tool|function)[_-]?(call[_-]?|use[_-]?)?(result|response|output|error)s?|returncode|output|observation|result|stdout|stderr)[ >]|` +
		`\[[^\n]{1,150}\] result:|\W{0,3}exit code\W{0,3}\d|` +
		`\W{0,3}(observation|(tool|command|function|execution|shell|terminal) (call )?(output|results?|response))` + labelEnd + `[:\]\n]|` +
		`\W{0,3}(output|result|stdout|stderr)` + labelEnd + `([:\]].*)?\n)`)
	// humanTag wraps the user's words where a harness sends them beside a result.
	humanTag = lazy.MustCompile(`(?s)<` + humanTags + `>(.*?)</` + humanTags + `>`)
	action   = lazy.MustCompile(`(?i)^action( input)?:`)
	closeTag = lazy.MustCompile(`^</[\w:=-]+>$`)
)

const (
	labelEnd  = `( (of|for|from) [^\n]{0,60}| ?[(#\d][^\n]{0,60})?[ *\r]*`
	humanTags = `(?:user_message|user_input|user_query|feedback|task|answer)`
)

// IsOutput reports whether message i is a tool's result, even one that the client sends as a user message.
func IsOutput(c Chat, i int) bool {
	if c.Role(i) != User {
		return c.Role(i) == Tool
	}
	text := strings.TrimSpace(c.Message(i).Text)
	lines := strings.Count(text, "\n") + 1
	if !followsCommand(c, i) {
		return i > 0 && c.Role(i-1) == Assistant && (lines > 1 || strings.HasPrefix(text, "<")) && isLabelled(c, i)
	}
	return isLabelled(c, i) || lines > shortLines && proseShare(text) < 0.5
}

func isLabelled(c Chat, i int) bool {
	text := strings.TrimSpace(c.Message(i).Text)
	return outputLabel.MatchString(text[:min(len(text), 200)])
}

// followsCommand reports whether message i answers a reply that ends as a request to run something does.
func followsCommand(c Chat, i int) bool {
	if i <= 0 || i >= c.Len() || c.Role(i) != User || c.Role(i-1) != Assistant {
		return false
	}
	reply := strings.TrimSpace(c.Message(i - 1).Text)
	line := reply[strings.LastIndexByte(reply, '\n')+1:]
	return strings.HasSuffix(line, "```") || strings.HasSuffix(line, "}") ||
		action.MatchString(line) || closeTag.MatchString(line[max(0, strings.LastIndexByte(line, '<')):])
}

// inLoop reports whether message i and those around it all answer commands without
// a label. A person's words cannot be told from a program's there.
func inLoop(c Chat, i int) bool {
	bare := func(j int) bool { return followsCommand(c, j) && !isLabelled(c, j) }
	return bare(i) && bare(i-2) && bare(i+2)
}

// passagesOf ranks the parts of user message i. Prose past longest bytes counts as a pasted document.
func passagesOf(c Chat, i, longest int) []passage {
	text := strings.TrimSpace(c.Message(i).Text)
	if !IsOutput(c, i) {
		if inLoop(c, i) {
			return doubted(split(text, longest), loop)
		}
		return split(text, longest)
	}
	var tagged []passage
	for _, m := range humanTag.FindAllStringSubmatch(text, -1) {
		tagged = append(append(tagged, split(m[1], longest)...), passage{text: text, rank: notWords})
	}
	// Without a label it may be a terse list, or a log that a person pasted beside their words.
	first, last := text[:strings.IndexByte(text, '\n')+1], text[strings.LastIndexByte(text, '\n')+1:]
	switch {
	case tagged != nil:
		return tagged
	case isLabelled(c, i) || !isBrief(text) && !isProse(first) && !isProse(last):
		return []passage{{text: text, rank: notWords}}
	case inLoop(c, i):
		return doubted(split(text, longest), prose)
	default:
		return split(text, longest)
	}
}

// doubted puts passages behind those that a person surely typed: rules at loopRule, and the rest at best or lower.
func doubted(passages []passage, best rank) []passage {
	for i, p := range passages {
		if p.rank.isRule() {
			passages[i].rank = loopRule
		} else {
			passages[i].rank = max(p.rank, best)
		}
	}
	return passages
}
