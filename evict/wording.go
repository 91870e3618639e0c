package evict

import (
	"slices"
	"strings"
	"unicode"
)

// Wording only decides which of the user's words go first when not all fit.
// The phrases are searched as plain text, since a regular expression of them
// takes seconds on a long history. A space stands for the edge of a word.
var (
	courtesies = phrases(" please | and | also | but ")
	// commands are rules in any surroundings, and openers only in prose.
	commands = phrases(" never | always | do not | dont | from now on ")
	openers  = append(phrases(" avoid | only | stop | keep | use | prefer | remember | make sure | ensure | no "), commands...)

	rulePhrases = phrases(" from now on | going forward | from here on | henceforth | at all times | in future | in the future | under no circ|" +
		" off limits | hands off | forbidden | not allowed | you must | we must | you may not | we may not | you cannot | we cannot |" +
		" you shouldnt | we shouldnt | you should not | we should not | should never | should always | must not | must never | must always |" +
		" without asking | without my | without checking | rule | rules | constraint | policy | important |" +
		" niemals | ab jetzt | ab sofort | verboten | jamais | désormais | interdit| nunca | a partir de | prohibido | proibido |" +
		" dora in | vietato | nooit | nigdy | asla |никогда|всегда|нельзя|запрещ|отныне|ніколи|" +
		"不要|禁止|必须|必須|不得|永远|从现在|今後|絶対|ないで|必ず|앞으로|절대|금지|반드시|أبد|ممنوع|कभी")
	hintPhrases = phrases(" never | always | must | should | dont | do not | only | avoid | instead | untouched | alone |" +
		" nicht | immer | nie | toujours | pas | siempre | sempre | não ")
)

func phrases(list string) []string { return strings.Split(list, "|") }

// wording is a text's words in lower case, each between spaces, less apostrophes and opening courtesies.
type wording string

func wordingOf(text string) wording {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\'' || r == '’':
			return -1
		case unicode.IsLetter(r) || unicode.IsMark(r) || r == '_':
			return unicode.ToLower(r)
		default:
			return ' '
		}
	}, text)
	text = " " + strings.Join(strings.Fields(text), " ") + " "
	for wording(text).opens(courtesies) {
		text = text[1+strings.IndexByte(text[1:], ' '):]
	}
	return wording(text)
}

func (w wording) opens(phrases []string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.HasPrefix(string(w), p) })
}

func (w wording) has(phrases []string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(string(w), p) })
}

func rankOf(sentence string, isShort bool) rank {
	w := wordingOf(untagged(sentence))
	switch isRule := w.opens(openers) || w.has(rulePhrases); {
	case isRule && isShort:
		return rule
	case isRule:
		return buriedRule
	case !isShort:
		return typed
	case w.has(hintPhrases):
		return hint
	default:
		return short
	}
}
