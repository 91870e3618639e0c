package evict

import "strings"

// Directive is a sentence in which the user lays down a rule or corrects the model.
type Directive struct {
	Text string
	// Form is secrets_policy, explicit_never, prohibition, correction or task_contract.
	Form string
	// Confidence is fixed for each form: how firmly such wording binds. It is no measured probability.
	Confidence float64
}

var (
	secrets = phrases(" secret | secrets | password| credential| api key| private key| access token| auth token")
	nevers  = phrases(" you must never | we must never | must never | should never | under no circ|" +
		" niemals | jamais | nunca | nooit | nigdy | asla |никогда|ніколи|永远不|絶対|절대")
	bans = phrases(" must not | mustnt | may not | should not | shouldnt | forbidden | not allowed | off limits | hands off | without asking |" +
		" verboten | interdit| prohibido | proibido | vietato |нельзя|запрещ|不要|禁止|不得|ないで|금지|ممنوع")
	duties = phrases(" from now on | going forward | from here on | henceforth | at all times | you must | we must | must always | should always |" +
		" ab jetzt | ab sofort | désormais |отныне|必须|必須|从现在|今後|必ず|앞으로|반드시")
	corrections = phrases(" i meant | i said | i told you | thats wrong | that is wrong | thats not right | thats not what i | that is not what i |" +
		" thats incorrect | that is incorrect | you got it wrong ")
	// These open like rules, and are none.
	pleasantries = phrases(" never mind | dont worry | do not worry | dont know | dont think | dont care | dont bother | dont hesitate | do not hesitate |" +
		" never seen | never heard | never thought | always happy ")

	neverOpeners, banOpeners = phrases(" never "), phrases(" do not | dont | avoid ")
	dutyOpeners              = phrases(" always | make sure | ensure | only use ")
	correctionOpeners        = phrases(" actually | correction | no use | no its | no it is | no not | wrong ")
)

// directiveBytes bounds the search at each end of a message, which is where people type around what they paste.
const directiveBytes = 8 << 10

// FindDirective returns the weightiest directive in what a user typed, leaving out pasted code and output.
func FindDirective(text string) (best Directive, found bool) {
	if len(text) > 2*directiveBytes {
		text = strings.ToValidUTF8(text[:directiveBytes]+"\n"+text[len(text)-directiveBytes:], "")
	}
	for _, p := range split(text, len(text)) {
		sentence := strings.TrimSpace(p.text)
		if p.rank.isPasted() || len(sentence) > shortMessage || strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？") {
			continue
		}
		if form, confidence := formOf(wordingOf(untagged(sentence))); confidence > best.Confidence {
			best = Directive{sentence, form, confidence}
		}
	}
	return best, best.Form != ""
}

func formOf(w wording) (form string, confidence float64) {
	never, ban, duty := w.opens(neverOpeners) || w.has(nevers), w.opens(banOpeners) || w.has(bans), w.opens(dutyOpeners) || w.has(duties)
	switch {
	case w.opens(pleasantries):
		return "", 0
	case (never || ban || duty) && w.has(secrets):
		return "secrets_policy", 0.95
	case never:
		return "explicit_never", 0.9
	case ban:
		return "prohibition", 0.8
	case w.opens(correctionOpeners) || w.has(corrections):
		return "correction", 0.7
	case duty:
		return "task_contract", 0.6
	}
	return "", 0
}
