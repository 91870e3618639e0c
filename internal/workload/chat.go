package workload

import (
	"encoding/json"
	"strconv"
	"strings"
)

var (
	towns     = strings.Fields("Aldwick Brennock Corvale Dunmere Eskby Farrowgate Glenholt Harnsea Ivelton Kestwick Lorne Marrick Nethercombe Orsay Pellam Ravensby")
	sights    = strings.Fields("abbey aquarium castle gallery garden harbour lighthouse market mill museum observatory waterfall")
	transport = strings.Fields("bicycle bus car ferry taxi train tram")
	weekdays  = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")

	questions = []string{
		"Could we fit in the <sight> at <town> on <day>?",
		"How long is the trip from <town> to <town> by <transport>?",
		"We have about <number> euros left for <town>. Is that enough?",
		"My sister would rather skip the <sight>, so what else is there near <town>?",
		"The inn at <town> wrote to say that it is full on <day>.",
		"What should we do in <town> if it rains?",
	}
	answers = []string{
		"The <sight> at <town> is quietest on <day> morning, and a ticket costs about <number> euros.",
		"Going by <transport> takes roughly <number> minutes, which leaves the afternoon for the <sight>.",
		"I would sleep in <town> instead, since the first <transport> to <town> leaves from there.",
		"If the weather turns, swap the <sight> for the <sight> and keep the rest of the day as it is.",
		"Book the <transport> ahead for <day>, when it tends to sell out.",
		"That saves about <number> euros, but you would reach <town> after the <sight> has closed.",
		"There is a good walk from the <sight> to the <sight>, with a place for lunch halfway.",
	}
)

// Chat generates a long conversation without tools, in which someone plans a journey.
func Chat(seed uint64, turns int) Conversation {
	d := newDice(seed)
	words := lexicon{
		"town": d.oneOf(towns), "sight": d.oneOf(sights), "transport": d.oneOf(transport), "day": d.oneOf(weekdays),
		"number": func() string { return strconv.Itoa(5 + d.size(30, 400)) },
	}
	messages := []json.RawMessage{
		say("system", "You are a patient travel adviser. Give practical answers."),
		say("user", words.fill("Help me plan a month along the coast for four people, starting in <town>.")),
	}
	for k := 1; k < turns; k++ {
		var paragraphs []string
		for range d.size(4, 12) {
			paragraphs = append(paragraphs, d.sentences(words, answers, 2+d.IntN(4)))
		}
		messages = append(messages,
			say("assistant", strings.Join(paragraphs, "\n\n")),
			say("user", d.sentences(words, questions, d.size(2, 20))))
	}
	return divide("chat", nil, messages, "From now on, never suggest anything that involves a flight.").First(turns)
}
