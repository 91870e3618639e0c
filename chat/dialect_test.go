package chat

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parseIn(t *testing.T, d *Dialect, body string) *Request {
	t.Helper()
	r, err := d.Parse([]byte(body))
	if err != nil {
		t.Fatalf("Parse(%q): %v", body, err)
	}
	return r
}

// forward returns the body with the given messages only, each as edit leaves it.
func forward(r *Request, edit func(int, Raw) Raw, shown ...int) string {
	return string(r.Body(slices.Concat(r.System, r.Items(func(yield func(int, Raw) bool) {
		for _, i := range shown {
			yield(i, edit(i, r.Messages[i].Raw))
		}
	}))))
}

func same(_ int, m Raw) Raw { return m }

var oneChat = map[*Dialect]string{
	Completions: `{"messages":[{"role":"system","content":"S"},{"role":"user","content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA"}}]},` +
		`{"role":"assistant","content":"b","reasoning_content":"r","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"y\":1,\"x\":2}"}},{"id":"2","function":{"name":"g","arguments":""}}]},` +
		`{"role":"tool","tool_call_id":"1","content":"c"},{"role":"tool","tool_call_id":"2","content":"d"},{"role":"user","content":"e"},{"role":"system","content":"late"}]}`,
	Messages: `{"system":[{"type":"text","text":"S"}],"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA"}}]},` +
		`{"role":"assistant","content":[{"type":"thinking","thinking":"r"},{"type":"text","text":"b"},{"type":"tool_use","id":"1","name":"f","input":{"x":2,"y":1}},{"type":"tool_use","id":"2","name":"g","input":{}}]},` +
		`{"x":1, "content":[ {"type":"tool_result","tool_use_id":"1","content":"c"} , {"content":[{"type":"text","text":"d"}],"type":"tool_result","tool_use_id":"2"},  {"type":"text","text":"e","cache_control":{}} ],"role":"user"},` +
		`{"role":"system","content":"late"}]}`,
	Responses: `{"instructions":"S","input":[{"role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_image","image_url":"data:image/png;base64,AA"}]},` +
		`{"type":"reasoning","summary":[],"content":[{"text":"r"}]}, {"type":"message","role":"assistant","content":[{"type":"output_text","text":"b"}]},` +
		`{"type":"function_call","call_id":"1","name":"f","arguments":"{\"x\":2,\"y\":1}"},{"type":"function_call","call_id":"2","name":"g","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"1","output":"c"},{"type":"function_call_output","call_id":"2","output":[{"type":"input_text","text":"d"}]},` +
		`{"role":"user","content":"e"},{"role":"developer","content":"late"}]}`,
}

func TestOneChatInThreeDialects(t *testing.T) {
	want := parseIn(t, Completions, oneChat[Completions])
	for d, body := range oneChat {
		r := parseIn(t, d, body)
		equal(t, d.Name+": every byte", forward(r, same, 0, 1, 2, 3, 4), body)
		equal(t, d.Name+": system", r.System[0].Content().Text, "S")
		equal(t, d.Name+": aside", r.Messages[4].Asides[0].Content().Text, "late")
		equal(t, d.Name+": reasoning", r.Messages[1].Raw.Content().Reasoning, "r")
		for i, m := range r.Messages {
			equal(t, fmt.Sprint(d, i), m.Raw.Content().Canonical(), want.Messages[i].Raw.Content().Canonical())
			equal(t, fmt.Sprint(d, i), m.Role, want.Messages[i].Role)

			edited := func(edit func(Raw) Raw) Content {
				only := func(j int, m Raw) Raw { return map[bool]Raw{true: edit(m), false: m}[i == j] }
				return parseIn(t, d, forward(r, only, 0, 1, 2, 3, 4)).Messages[i].Raw.Content()
			}
			c := m.Raw.Content()
			c.Text = "+"
			equal(t, fmt.Sprint(d, i, " with other text"), edited(func(m Raw) Raw { return m.WithText("+") }), c)
			longer := edited(func(m Raw) Raw { return m.Append("+") })
			equal(t, fmt.Sprint(d, i, " with more"), strings.ReplaceAll(longer.Text, "\n", ""), m.Raw.Content().Text+"+")
		}
	}
}

func TestAnItemKeepsTheMessagesThatAreShown(t *testing.T) {
	r := parseIn(t, Messages, oneChat[Messages])
	const words = `,{"x":1, "content":[ {"type":"text","text":"e","cache_control":{}} ],"role":"user"},{"role":"system"`
	equal(t, "the user's words alone", strings.Contains(forward(r, same, 0, 4), words), true)
	equal(t, "the results alone", strings.HasSuffix(forward(r, same, 0, 1, 2, 3), `"tool_use_id":"2"} ],"role":"user"}]}`), true)
	equal(t, "the carrier beside results", r.Carrier(4, func(int) bool { return true }), 3)
	equal(t, "the carrier once they are gone", r.Carrier(4, func(int) bool { return false }), 4)
	equal(t, "settled before the mark", r.Settled, 2)
}

func TestAddedTextIsAPartOfTheDialect(t *testing.T) {
	m := parseIn(t, Responses, oneChat[Responses]).Messages[0].Raw
	equal(t, "after an image", strings.HasSuffix(string(m.Append("+")), `,{"type":"input_text","text":"+"}]}`), true)
	r := parseIn(t, Responses, `{"input":"hi","model":"m"}`)
	equal(t, "plain input", forward(r, func(_ int, m Raw) Raw { return m.Append("+") }, 0), `{"input":[{"role":"user","content":"hi+"}],"model":"m"}`)
}

func TestDeepResultsAreNotFollowed(t *testing.T) {
	const depth = 3000
	m := Raw(strings.Repeat(`{"type":"tool_result","content":[`, depth) + strings.Repeat("]}", depth))
	equal(t, "parts kept whole", len(m.Content().Media), 1)
}

func TestOptionsOfEachDialect(t *testing.T) {
	r := parseIn(t, Messages, `{"messages":[],"cache_prompt":false,"n":3,"tool_choice":{"type":"tool"},"output_config":{"effort":"low","format":{}}}`)
	equal(t, "Messages", fmt.Sprintf("%d %d %t %t %s", r.MaxTokens, r.Choices, r.CacheOff, r.Constrained, r.template), `4096 1 false true "reasoning_effort":"low","tool_choice":"required",`)
	r = parseIn(t, Responses, `{"input":[],"cache_prompt":false,"max_output_tokens":7,"reasoning":{"effort":"low"},"text":{"format":{"type":"json_schema"}}}`)
	equal(t, "Responses", fmt.Sprintf("%d %t %t %s", r.MaxTokens, r.CacheOff, r.Constrained, r.template), `7 true true "reasoning_effort":"low",`)
}

func TestRepliesOfEachDialect(t *testing.T) {
	event := func(data string) string { return "event: any\ndata: " + data + "\n\n" }
	for _, c := range []struct {
		dialect *Dialect
		events  string
		want    outcome
	}{
		{Messages, event(`{"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":90,"cache_creation_input_tokens":7}}}`) +
			event(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`) +
			event(`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}`) +
			event(`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`) + event(`{"type":"message_stop"}`),
			outcome{Calls: []Call{{"a", "f", "{}"}}, Usage: Usage{new(100), new(90), new(10), new(5), nil}, finish: "tool_use", done: true}},
		{Messages, "event: error\ndata: {\"code\":500,\"message\":\"full\",\"type\":\"server_error\"}\n\n", outcome{failure: "full"}},
		{Messages, "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"full\"}}\n\n", outcome{failure: "full"}},
		{Responses, event(`{"type":"response.output_text.delta","delta":"a"}`) + "data: {\"error\":{\"message\":\"full\"}}\n\n", outcome{Text: "a", failure: "full"}},
		{Responses, event(`{"type":"response.output_text.delta","delta":"a"}`) +
			event(`{"type":"response.completed","response":{"status":"completed","error":null,"output":[{"role":"assistant","content":[{"text":"ab"}]}]},"timings":{"cache_n":1,"prompt_n":2}}`),
			outcome{Text: "ab", Usage: Usage{new(3), new(1), new(2), nil, nil}, finish: "completed", done: true}},
	} {
		for i := range len(c.events) {
			equal(t, c.events, readIn(c.dialect, true, c.events[:i], c.events[i:]), c.want)
		}
	}
}

func TestStableUndoesWhatCarriesNoMeaning(t *testing.T) {
	const line, stable = `x-anthropic-billing-header: cc_version=2.1.7.e51; cc_entrypoint=cli; cch=a5145;`, `x-anthropic-billing-header: cch=fffff;`
	for d, tools := range map[*Dialect]string{
		Completions: `[{"function":{"name":"f","parameters":{"properties":{"y":{},"x":{}}}}}]`,
		Messages:    `[{"name":"f","input_schema":{"properties":{"y":{},"x":{}}}}]`,
		Responses:   `[{"type":"function","name":"f","parameters":{"properties":{"y":{},"x":{}}}}]`,
	} {
		body := "\ufeff " + `{"tools":[],` + strings.Replace(oneChat[d][1:], `"S"`, `"`+line+`S"`, 1)
		r := parseIn(t, d, string(parseIn(t, d, body).Stable([]byte(tools))))
		equal(t, d.Name+": tools", string(r.Tools), tools)
		equal(t, d.Name+": system", r.System[0].Content().Text, stable+"S")
		equal(t, d.Name+": arguments", r.Messages[1].Raw.Content().Calls[0].Arguments, `{"y":1,"x":2}`)
	}
	meaning := func(tools string) string { return string(parse(t, `{"messages":[],"tools":`+tools+`}`).ToolsMeaning()) }
	equal(t, "reordered", meaning(`[{"a":{"required":["x","y"],"b":1}},{"c":2}]`), meaning(`[{"c":2},{"a":{"b":1,"required":["y","x"]}}]`))
	equal(t, "a list whose order counts", meaning(`[{"prefixItems":["x","y"]}]`) == meaning(`[{"prefixItems":["y","x"]}]`), false)
}

func FuzzDialects(f *testing.F) {
	for _, body := range oneChat {
		f.Add([]byte(body))
	}
	f.Add([]byte(`{"system":7,"tools":"x","input":[{"type":"x"},{"type":"a_output"}],"messages":[{"role":"user","content":[{"type":"tool_result"},7]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, d := range Dialects {
			r, err := d.Parse(body)
			if err != nil {
				continue
			}
			var all []int
			for i := range r.Messages {
				all = append(all, i)
			}
			parseIn(t, d, forward(r, func(_ int, m Raw) Raw { return m.WithText("a").Append("b") }, all...))
			parseIn(t, d, string(r.Stable(r.Tools)))
			parse(t, string(r.Template(slices.Concat(r.System, r.Items(r.all)), true)))
		}
	})
}
