package fabric

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Postings and vectors refer to passages by number, so a change to these sizes needs a migration.
const (
	passageSize = 400 // whole lines are packed up to this many bytes
	longestLine = 640 // a longer line is cut into sentences
	passageBits = 20
)

// A passageID is an episode's id and a passage's number in one ordered integer.
type passageID int64

func passageOf(episode EpisodeID, number int) passageID {
	return passageID(episode)<<passageBits | passageID(number)
}

func (p passageID) episode() EpisodeID { return EpisodeID(p >> passageBits) }
func (p passageID) number() int        { return int(p & (1<<passageBits - 1)) }

// passages cuts an episode's searchable parts into the pieces that are ranked and recalled.
func (e Episode) passages() (passages []string) {
	for _, part := range e.Parts {
		text := part.Text
		switch {
		case isRecall(e.Tool), isRecall(part.Name):
			continue
		case part.Kind == PartCall:
			text = part.Name + " " + Readable(text)
		case part.Kind != PartText:
			continue
		case e.Role == "tool" && strings.Contains(text, `\n`):
			text = Readable(text)
		}
		for text != "" && len(passages) < 1<<passageBits {
			end := passageEnd(text)
			if strings.TrimSpace(text[:end]) != "" {
				passages = append(passages, text[:end])
			}
			text = text[end:]
		}
	}
	return passages
}

// Readable turns a JSON object into key=value pairs with its strings unescaped, and leaves other text as it
// is. Calls and many tools' results are such objects, and in them "\nfunc" would be the word "nfunc".
func Readable(text string) string {
	// gjson.Valid recurses without a limit, and deep nesting would end the process.
	if !strings.HasPrefix(text, "{") || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return text
	}
	var pairs []string
	for key, value := range gjson.Parse(text).ForEach {
		pairs = append(pairs, key.Str+"="+cmp.Or(value.Str, value.Raw))
	}
	return strings.Join(pairs, " ")
}

// passageEnd returns the length of text's first passage.
func passageEnd(text string) int {
	if len(text) <= passageSize {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:passageSize], '\n'); i >= 0 {
		return i + 1
	}
	if i := strings.IndexByte(text[:min(len(text), longestLine)], '\n'); i >= 0 {
		return i + 1
	}
	if len(text) <= longestLine {
		return len(text)
	}
	for _, gap := range []string{". ", "。", " ", ","} {
		if i := strings.LastIndex(text[:passageSize], gap); i >= passageSize/2 {
			return i + len(gap)
		}
	}
	end := passageSize
	for end > passageSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
