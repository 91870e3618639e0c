package chat

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// Completions is OpenAI's Chat Completions, where each item of the list is one message.
var Completions = &Dialect{
	Name: "chat", Route: "/v1/chat/completions", CountRoute: "/v1/chat/completions/input_tokens",
	list:     "messages",
	adopt:    func(*Request, members) {},
	place:    placeWhole,
	messages: func(items []Raw) []Raw { return items },
	tools:    func(list []byte) []byte { return list },
	read:     readCompletion,
	refusal:  func(e *Error) any { return object{"error": e} },
}

func placeWhole(entries []entry, it item) []entry {
	if it.role == "" {
		return entries
	}
	return append(entries, entry{span: it.span, item: it.span, role: it.role})
}

func readCall(call gjson.Result) Call {
	function := member(call, "function")
	return Call{ID: member(call, "id").String(), Name: member(function, "name").Str, Arguments: member(function, "arguments").String()}
}

func readCompletion(r *Reply, document gjson.Result) {
	messageKey := "message"
	if r.stream {
		messageKey = "delta"
	}
	var usage, timings gjson.Result
	for key, value := range document.ForEach {
		switch key.Str {
		case "choices":
			for _, choice := range value.ForEach {
				r.readChoice(choice, messageKey)
			}
		case "usage":
			usage = value
		case "timings":
			timings = value
		case "error":
			r.fail(value)
		}
	}
	if usage.IsObject() {
		r.readUsage(usage, "prompt_tokens", "completion_tokens")
	}
	r.readTimings(timings)
}

func (r *Reply) readChoice(choice gjson.Result, messageKey string) {
	var message gjson.Result
	var finish string
	for key, value := range choice.ForEach {
		switch key.Str {
		case "index":
			if value.Int() != 0 {
				return
			}
		case "finish_reason":
			finish = value.Str
		case messageKey:
			message = value
		}
	}
	if finish != "" {
		r.Finish = finish
	}
	var reasoning string
	for key, value := range message.ForEach {
		switch {
		case key.Str == "content":
			r.text.WriteString(value.Str)
		case isReasoning(key.Str):
			reasoning = cmp.Or(value.Str, reasoning)
		case key.Str == "tool_calls":
			for _, call := range value.Array() {
				r.growCall(call.Get("index"), readCall(call))
			}
		}
	}
	r.reasoning.WriteString(reasoning)
}
