package chat

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func parse(t *testing.T, body string) *Request {
	t.Helper()
	r, err := Completions.Parse([]byte(body))
	if err != nil {
		t.Fatalf("Parse(%q): %v", body, err)
	}
	return r
}

func listed(r *Request) []Raw {
	list := slices.Clone(r.System)
	for _, m := range r.Messages {
		list = append(append(list, m.Raw), m.Asides...)
	}
	return list
}

var oddBodies = []string{
	`{"z":1.50,"messages":[{"content":"hi","x":{"b":1,"a":2},"role":"user"}],"a":[1e3]}`,
	"\ufeff \n{ \"messages\" :\t[{ \"role\" : \"user\" ,\r\n\"content\" : \"a\" }] }\r\n",
	`{"m\u0065ssages":[{"r\u006fle":"us\u0065r","content":"\u00e9\/\ud83d\ude00 \ud83d \udc00"}]}`,
	"{\"messages\":[{\"role\":\"user\",\"content\":\"\xff\xc3\"}]}",
	`{"messages":[{"role":"tool"}],"messages":[{"role":"system","role":"user","content":"a","content":"b"}]}`,
	`{"messages":[{"role":"system"},{"role":"user","content":[]},{"role":"developer","content":null}]}`,
	`{"messages":[]}`,
}

func TestBodyKeepsEveryByte(t *testing.T) {
	for _, body := range oddBodies {
		r := parse(t, body)
		equal(t, "Body", string(r.Body(listed(r))), body)
		equal(t, "Original", string(r.Original()), body)
	}
	r := parse(t, `{"b":1, "messages":[ {"role":"user"} , {"role": "assistant"} ] ,"a":2}`)
	equal(t, "a shorter list", string(r.Body(listed(r)[1:])), `{"b":1, "messages":[{"role": "assistant"}] ,"a":2}`)
}

func TestParseSortsMessagesByRole(t *testing.T) {
	r := parse(t, `{"messages":[{"role":"system"},{"role":"developer"},{"role":"system","role":"user"},
		{"role":"system","n":1},{"x":{"role":"user"},"role":"function"},{"role":"critic"}]}`)
	equal(t, "system messages", len(r.System), 2)
	equal(t, "messages", r.Messages, []Message{
		{Raw(`{"role":"system","role":"user"}`), User, []Raw{Raw(`{"role":"system","n":1}`)}, nil},
		{Raw(`{"x":{"role":"user"},"role":"function"}`), Tool, nil, nil},
		{Raw(`{"role":"critic"}`), "critic", nil, nil},
	})
}

func TestParseReadsOptions(t *testing.T) {
	type options struct {
		model                         string
		stream, constrained, cacheOff bool
		maxTokens, choices            int
	}
	for members, want := range map[string]options{
		`"model":"m\u00e9","stream":true,"n":3`:               {model: "mé", stream: true, choices: 3},
		`"max_tokens":10,"n_predict":20,"cache_prompt":false`: {maxTokens: 20, cacheOff: true, choices: 1},
		`"max_tokens":-1,"n":0,"grammar":""`:                  {choices: 1},
		`"max_tokens":0,"response_format":{"type":"text"}`:    {maxTokens: 1, choices: 1},
		`"max_tokens":1e999,"json_schema":{}`:                 {maxTokens: 1 << 30, constrained: true, choices: 1},
		`"response_format":{"type":"json_object"}`:            {constrained: true, choices: 1},
		`"max_tokens":99,"max_tokens":5`:                      {maxTokens: 5, choices: 1},
		`"model":"a","model":null,"grammar":"x","grammar":""`: {choices: 1},
	} {
		r := parse(t, `{"messages":[],`+members+`}`)
		equal(t, members, options{r.Model, r.Stream, r.Constrained, r.CacheOff, r.MaxTokens, r.Choices}, want)
	}
}

func TestTemplateHoldsOnlyWhatRenders(t *testing.T) {
	r := parse(t, `{"tool_choice":"auto","seed":1,"tools":[ 1 ],"model":"m","reasoning_effort":null,"messages":[]}`)
	hi := []Raw{Say(User, "hi")}
	const options, messages = `{"model":"m","tool_choice":"auto",`, `"messages":[{"role":"user","content":"hi"}]}`
	equal(t, "with tools", string(r.Template(hi, true)), options+`"tools":[ 1 ],`+messages)
	equal(t, "without", string(r.Template(hi, false)), options+messages)
}

func TestParseNamesTheCause(t *testing.T) {
	deep := strings.Repeat("[", 1<<20)
	for body, want := range map[string]string{
		``:                                    "unexpected EOF",
		`{"messages":[{"role":"user"`:         "unexpected EOF",
		`[]`:                                  "must be a JSON object",
		`{}`:                                  `"messages" is required`,
		`{"messages":null}`:                   "must be an array",
		`{"messages":[{"role":"user"},"hi"]}`: "messages[1] must be an object",
		`{"messages":[{"role":7}]}`:           "messages[0] must be an object",
		`{"messages":[{"role":"user"},]}`:     "invalid character",
		`{"messages":[],}`:                    "invalid character",
		`{"messages":[]}{}`:                   "text follows the JSON object at byte 15",
		"{\"messages\":[]}\u00a0":             "text follows",
		`{"tools":` + deep:                    "exceeded max depth",
		`{"messages":[{"role":"user","x":` + deep: "exceeded max depth",
	} {
		_, err := Completions.Parse([]byte(body))
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Status != 400 || !strings.Contains(e.Message, want) || len(e.Message) > 400 {
			t.Errorf("Parse(%.40q) = %v, want a short 400 with %q", body, err, want)
		}
	}
}

func TestOverflowReadsBack(t *testing.T) {
	e := Overflow("too long", 9000, 8192)
	equal(t, "body", string(Completions.Refusal(e)), `{"error":{"code":400,"type":"exceed_context_size_error","message":"too long","n_prompt_tokens":9000,"n_ctx":8192}}`)
	equal(t, "ours", ReadOverflow(Completions.Refusal(e)), e)
	equal(t, "OpenAI's", ReadOverflow([]byte(`{"error":{"code":"context_length_exceeded","message":"m"}}`)), Overflow("m", 0, 0))
	const words = "This model's maximum context length is 16384 tokens."
	equal(t, "vLLM's", ReadOverflow([]byte(`{"type":"BadRequestError","message":"`+words+`"}`)), Overflow(words, 0, 16384))
	const other = "The input (61709 tokens) is longer than the model's context length (40960 tokens)."
	equal(t, "SGLang's", ReadOverflow([]byte(`{"object":"error","message":"`+other+`"}`)), Overflow(other, 0, 40960))
	equal(t, "another error", ReadOverflow(Completions.Refusal(Invalid(errors.New("\xff")))), nil)
}

func FuzzParse(f *testing.F) {
	for _, body := range oddBodies {
		f.Add([]byte(body), "a \"note\"\n")
	}
	for _, c := range edits {
		f.Add([]byte(`{"messages":[`+c.message+`]}`), "\xff\x00")
	}
	valid := func(b []byte) bool { return jsontext.Value(bytes.TrimPrefix(b, []byte("\ufeff"))).IsValid(lenient...) }
	f.Fuzz(func(t *testing.T, body []byte, text string) {
		r, err := Completions.Parse(body)
		if err != nil {
			return
		}
		if !valid(body) || !valid(r.Template(listed(r), true)) {
			t.Fatal("accepted or wrote invalid JSON")
		}
		equal(t, "messages after a splice", parse(t, string(r.Body(listed(r)))).Messages, r.Messages)
		said := Say(User, text).Content().Text
		for _, m := range r.Messages {
			equal(t, "role", m.Raw.Content().Role, m.Role)
			longer, replaced := m.Raw.Append(" "+text), m.Raw.WithText(text)
			if !valid(longer) || !valid(replaced) || !strings.HasSuffix(longer.Content().Text, " "+said) || replaced.Content().Text != said {
				t.Fatalf("%s became %s and %s", m.Raw, longer, replaced)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	code := strings.Repeat("\tif err := store.Save(ctx, \"key\", value); err != nil {\n\t\treturn err\n\t}\n", 20)
	round := []Raw{
		Content{Role: Assistant, Text: "Next I read the store.", Calls: []Call{{"c1", "read", `{"path":"store.go"}`}}}.Raw(),
		Content{Role: Tool, CallID: "c1", Text: code}.Raw(),
	}
	for _, size := range []int{130 << 10, 2 << 20} {
		body := append(appendList([]byte(`{"model":"m","messages":`), slices.Repeat(round, size/listSize(round))), '}')
		b.Run(fmt.Sprintf("%dKB", size>>10), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Completions.Parse(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
