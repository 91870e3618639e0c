package chat

import (
	"reflect"
	"testing"
)

const image = `{"type":"image_url","image_url":{"url":"u"}}`

func TestContent(t *testing.T) {
	for message, want := range map[string]Content{
		`{"role":"user","content":"a\n\u00e9\ud83d\ude00","name":"n","x":null}`:          {Role: User, Text: "a\né😀", Extra: `{"name":"n"}`},
		`{"role":"user","content":[{"text":"a"},` + image + `,{"text":"x","text":"b"}]}`: {Role: User, Text: "a\nb", Media: []string{image}},
		`{"role":"user","content":[` + image + `],"content":"b"}`:                        {Role: User, Text: "b"},
		`{"role":"user","content":"a","content":null,"role":"tool","tool_call_id":7}`:    {Role: Tool, CallID: "7"},
		`{"role":"user","content":"\ud83d!"}`:                                            {Role: User, Text: "\ufffd!"},
		`{"role":"assistant","reasoning_content":"r","reasoning":"","tool_calls":null}`:  {Role: Assistant, Reasoning: "r"},
		`{"role":"assistant","tool_calls":[{"id":"old"}],"tool_calls":[{"id":7,"function":{"name":"f","arguments":{"a":1}}}]}`: {
			Role: Assistant, Calls: []Call{{"7", "f", `{"a":1}`}},
		},
	} {
		equal(t, message, Raw(message).Content(), want)
	}
}

func TestContentReadsBack(t *testing.T) {
	c := Content{Role: "odd\x01", Text: "\"\\\n<", Reasoning: "r", CallID: "c", Calls: []Call{{"1", "f", `{"a":"\n"}`}, {"2", "g", ""}}}
	equal(t, "content", c.Raw().Content(), c)
}

func TestCanonical(t *testing.T) {
	call := func(arguments string) string {
		return string(Content{Role: Assistant, Calls: []Call{{"1", "f", arguments}}}.Raw())
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"role":"user","content":" hi\n"}`, `{"content":[{"text":"h\u0069","cache_control":{}}],"role":"user","name":"n"}`, true},
		{`{"role":"assistant","content":null,"reasoning":"r"}`, `{"role":"assistant","content":""}`, true},
		{`{"role":"user","content":[` + image + `]}`, `{"role":"user","content":[{"image_url":{"url":"u"},"cache_control":{},"type":"image_url"}]}`, true},
		{call(`{"b": 1.0, "a": "\u00e9"}`), call(`{"a":"é","b":1}`), true},
		{call(``), call(`{ }`), true},
		{call(`{"id":9007199254740993}`), call(`{"id":9007199254740992}`), false},
		{call(`{"a":`), call(`{"b":`), false},
		{`{"role":"user","content":"hi"}`, `{"role":"assistant","content":"hi"}`, false},
		{`{"role":"user","content":[` + image + `]}`, `{"role":"user","content":[]}`, false},
	} {
		equal(t, c.a+" is "+c.b, reflect.DeepEqual(Raw(c.a).Content().Canonical(), Raw(c.b).Content().Canonical()), c.same)
	}
}

const plus = `{"type":"text","text":"+"}`

// edits hold a message, and what Append and WithText make of it with "+".
var edits = []struct{ message, appended, replaced string }{
	{`{"content" : "\u00e9\\" , "role":"user"}`, `{"content" : "\u00e9\\+" , "role":"user"}`, `{"content" : "+" , "role":"user"}`},
	{"{\"role\":\"user\",\"content\":\"\xff\\ud83d\"}", "{\"role\":\"user\",\"content\":\"\xff\\ud83d+\"}", `{"role":"user","content":"+"}`},
	{`{"role":"user","content":"a","cont\u0065nt":"b"}`, `{"role":"user","content":"a","cont\u0065nt":"b+"}`, `{"role":"user","content":"a","cont\u0065nt":"+"}`},
	{`{"role":"tool","content":null}`, `{"role":"tool","content":"+"}`, `{"role":"tool","content":"+"}`},
	{`{"role":"tool","content":{"a":1}}`, `{"role":"tool","content":"{\"a\":1}+"}`, `{"role":"tool","content":"+"}`},
	{`{"role":"tool" }`, `{"role":"tool" ,"content":"+"}`, `{"role":"tool" ,"content":"+"}`},
	{`{"role":"user","content":[ ]}`, `{"role":"user","content":"+"}`, `{"role":"user","content":"+"}`},
	{`{"role":"user","content":[{"text":"a"}, {"text":"b","x":1} ]}`, `{"role":"user","content":[{"text":"a"}, {"text":"b+","x":1} ]}`, `{"role":"user","content":[{"text":"+"} ]}`},
	{`{"role":"user","content":[` + image + `]}`, `{"role":"user","content":[` + image + `,` + plus + `]}`, `{"role":"user","content":[` + image + `,` + plus + `]}`},
}

func TestEditsTouchOnlyTheText(t *testing.T) {
	for _, c := range edits {
		m := Raw(c.message)
		equal(t, "Append", string(m.Append("+")), c.appended)
		equal(t, "WithText", string(m.WithText("+")), c.replaced)
		equal(t, "the original", string(m), c.message)
	}
}

func TestWithoutMedia(t *testing.T) {
	m := Raw(`{"role":"user","content":[` + image + `,` + plus + `,` + image + `],"x":1}`)
	equal(t, "message", string(m.withoutMedia()), `{"role":"user","content":"+","x":1}`)
	equal(t, "parts left out", m.Media(), []string{image, image})
}
