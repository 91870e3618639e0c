package chat

import (
	"strings"
	"testing"
)

// outcome is all that a Reply tells.
type outcome struct {
	Content
	Usage
	finish, failure string
	done            bool
}

func read(stream bool, pieces ...string) outcome { return readIn(Completions, stream, pieces...) }

func readIn(d *Dialect, stream bool, pieces ...string) outcome {
	r := d.NewReply(stream)
	for _, piece := range pieces {
		buffer := []byte(piece)
		_, _ = r.Write(buffer)
		clear(buffer) // the proxy reuses its buffers
	}
	r.End()
	c, _ := r.Content()
	c.Role = ""
	return outcome{c, r.Usage, r.Finish, r.Failure, r.Done()}
}

func delta(members string) string {
	return `data: {"choices":[{"delta":{` + members + `},"index":0,"finish_reason":null}]}` + "\n\n"
}

var streams = map[string]struct {
	events string
	want   outcome
}{
	"text and timings": {
		": ping\n\n" + delta(`"role":"assistant","content":null`) + delta(`"reasoning_content":"hm"`) + delta(`"content":"é\n"`) + delta(`"content":"好"`) +
			`data:{"choices":[{"finish_reason":"stop"}],"timings":{"cache_n":90,"prompt_n":10,"predicted_n":3,"prompt_ms":1.5}}` + "\n\ndata: [DONE]",
		outcome{Text: "é\n好", Reasoning: "hm", Usage: Usage{new(100), new(90), new(10), new(3), new(1.5)}, finish: "stop", done: true},
	},
	"usage": {
		`data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}` + "\n\n",
		outcome{Usage: Usage{new(9), new(4), new(5), new(2), nil}},
	},
	"impossible figures": {`data: {"usage":null,"timings":{"cache_n":-1,"prompt_n":1e99,"predicted_n":"3","prompt_ms":-2}}`, outcome{}},
	"interleaved calls": {
		delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}]`) +
			delta(`"tool_calls":[{"index":1,"id":"b","function":{"name":"g"}},{"index":0,"id":"","function":{"arguments":"}"}}]`),
		outcome{Calls: []Call{{"a", "f", "{}"}, {"b", "g", ""}}},
	},
	"calls without numbers": {
		delta(`"tool_calls":[{"id":"a","function":{"name":"f","arguments":"1"}}]`) +
			delta(`"tool_calls":[{"id":"b","function":{"name":"g","arguments":"2"}}]`) + delta(`"tool_calls":[{"function":{"arguments":"3"}}]`),
		outcome{Calls: []Call{{"a", "f", "1"}, {"b", "g", "23"}}},
	},
	"reasoning under both names": {delta(`"reasoning":"hm","reasoning_content":"hm"`), outcome{Reasoning: "hm"}},
	"a second choice": {
		delta(`"content":"a"`) + `data: {"choices":[{"delta":{"content":"b"},"finish_reason":"length","index":1}]}` + "\n\n",
		outcome{Text: "a"},
	},
	"broken off":     {delta(`"content":"a"`) + `data: {"choices":[{"delta":{"content":"b"`, outcome{Text: "a"}},
	"error object":   {"data: {\"error\":{\"message\":\"full\"}}\n\ndata: {\"error\":null}\n\n", outcome{failure: "full"}},
	"error as text":  {"event: error\ndata: {\"error\":\"full\"}\n\n", outcome{failure: "full"}},
	"error as field": {"error: {\"code\":500,\"message\":\"full\"}\n\n", outcome{failure: "full"}},
}

func TestStreamsSplitAnywhere(t *testing.T) {
	for name, c := range streams {
		for _, events := range []string{c.events, strings.ReplaceAll(c.events, "\n", "\r\n")} {
			var bytes []string
			for i := range len(events) {
				equal(t, name, read(true, events[:i], events[i:]), c.want)
				bytes = append(bytes, events[i:i+1])
			}
			equal(t, name, read(true, bytes...), c.want)
		}
	}
}

func TestWholeReply(t *testing.T) {
	got := read(false, `{"choices":[{"index":1,"message":{"content":"no"}},`+"\n", `{"index":0,"finish_reason":"tool_calls","message":{"content":"yes",
		"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}},{"id":"b","function":{"name":"f"}}]}}],"usage":{"prompt_tokens":7}}`)
	equal(t, "reply", got, outcome{Text: "yes", Calls: []Call{{"a", "f", "{}"}, {"b", "f", ""}}, Prompt: new(7), finish: "tool_calls"})
	equal(t, "a web page", read(false, "<html>"), outcome{})
}

func TestStartedWaitsForAToken(t *testing.T) {
	r := Completions.NewReply(true)
	for _, members := range []string{`"role":"assistant","content":""`, `"content":"a"`} {
		_, exists := r.Content()
		equal(t, "started before "+members, r.Started() || exists, false)
		_, _ = r.Write([]byte(delta(members)))
	}
	equal(t, "started", r.Started(), true)
}

func FuzzReply(f *testing.F) {
	for _, c := range streams {
		f.Add(c.events, uint(20), true)
	}
	f.Add(`{"choices":[{"message":{"content":"a"}}]}`, uint(3), false)
	f.Fuzz(func(t *testing.T, response string, at uint, stream bool) {
		at %= uint(len(response) + 1)
		for _, d := range Dialects {
			equal(t, "split", readIn(d, stream, response[:at], response[at:]), readIn(d, stream, response))
		}
	})
}
