package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/chat"
	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
	"sakur4/receipt"
)

var anthropicDialect, responsesDialect = workload.Dialects[1], workload.Dialects[2]

func eachDialect(t *testing.T, test func(t *testing.T, d workload.Dialect)) {
	t.Parallel()
	for _, d := range workload.Dialects {
		t.Run(d.Name, func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

var bashTool = json.RawMessage(`[{"type":"function","function":{"name":"bash","description":"Runs \u003cit\u003e.","parameters":{"type":"object","properties":{"z":{"type":"string"},"command":{"type":"string"}}}}}]`)

func (d *dialogue) body(in workload.Dialect) []byte {
	return in.Body(d.Messages, d.Tools, map[string]any{"max_tokens": d.MaxTokens, "stream": d.Stream})
}

func (d *dialogue) sendIn(in workload.Dialect) proxytest.Turn {
	d.t.Helper()
	turn := d.proxy.ChatAt(in.Route+"?beta=true", d.body(in), d.headers...)
	if turn.Status != http.StatusOK || len(turn.Receipt.Faults) > 0 {
		d.t.Fatalf("status %d: %s\n%s", turn.Status, turn.Reply.Raw, &turn.Receipt)
	}
	return turn
}

// work adds a round with reasoning and two calls. After every third, the user speaks too.
func (d *dialogue) work(n, tokens int) *dialogue {
	a, b := fmt.Sprint("a", n), fmt.Sprint("b", n)
	calls := []chat.Call{{ID: a, Name: "bash", Arguments: `{"z":"é\u003c","command":"make ` + a + `"}`}, {ID: b, Name: "bash", Arguments: `{}`}}
	d.add(json.RawMessage(chat.Content{Role: chat.Assistant, Text: strings.Repeat("Next.", n%2), Reasoning: "Think " + a, Calls: calls}.Raw()))
	if d.add(result(a, filler(n, tokens)), result(b, "ok "+b)); n%3 == 2 {
		d.add(say("user", "Go on after "+b))
	}
	return d
}

func converted(in workload.Dialect, body []byte) []byte {
	d, _ := chat.ForRoute(in.Route)
	return must(d.Parse(body)).Converted()
}

func listOf(body []byte) gjson.Result {
	if input := gjson.GetBytes(body, "input"); input.Exists() {
		return input
	}
	return gjson.GetBytes(body, "messages")
}

// unmarked returns the list without the mark that the client moves, and without its closing bracket.
func unmarked(body []byte) string {
	return strings.TrimSuffix(strings.ReplaceAll(listOf(body).Raw, `"cache_control":{"type":"ephemeral"},`, ""), "]")
}

func checkPairs(t *testing.T, request []byte) {
	t.Helper()
	var open []string
	for _, m := range gjson.GetBytes(request, "messages").Array() {
		switch m.Get("role").Str {
		case "assistant":
			equal(t, "calls without a result", len(open), 0)
			for _, id := range m.Get("tool_calls.#.id").Array() {
				open = append(open, id.Str)
			}
		case "tool":
			if len(open) == 0 || open[0] != m.Get("tool_call_id").Str {
				t.Fatalf("a result has no call: %.100s", m.Raw)
			}
			open = open[1:]
		}
	}
	equal(t, "calls without a result", len(open), 0)
}

func TestPromisesHoldInEveryDialect(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		p := start(t)
		d := open(t, p, "Fix the tests.").stateFact()
		d.Tools = bashTool
		previous, cuts := d.sendIn(in), 0
		equal(t, "forwarded byte for byte", unchanged(previous), true)
		for n := range 40 {
			switch n {
			case 2:
				pin(t, p, fabric.Anchor{Kind: "task_contract", Project: "test", Text: "Never push."})
			case 20:
				p.Restart()
			}
			d.Stream = n%2 == 0
			turn := d.work(n, 250).sendIn(in)
			r := turn.Receipt
			checkPairs(t, converted(in, turn.Forwarded))
			holds(t, string(turn.Forwarded), "Fix the tests.", 1)
			holds(t, string(turn.Forwarded), "You are terse.", 1)
			equal(t, "pinned", strings.Contains(string(turn.Forwarded), "Never push."), n >= 2)
			equal(t, "fits, by the server's figure", *r.Prompt < window && !r.Estimated, true)
			equal(t, "session", r.Session, previous.Receipt.Session)
			if r.Cut != nil {
				cuts++
				if n != 20 && r.Cut.Method != "shift" {
					t.Errorf("turn %d was not shifted:\n%s", n, &r)
				}
			} else if !strings.HasPrefix(unmarked(turn.Forwarded), unmarked(previous.Forwarded)) || *r.Reused < *previous.Receipt.Prompt-8 {
				t.Errorf("turn %d does not extend the one before:\n%s", n, &r)
			}
			previous = turn
		}
		equal(t, "cut twice", cuts >= 2, true)
		equal(t, "stored messages and reply", len(transcript(t, p, previous.Receipt)), len(d.Messages))
		holds(t, string(d.add(say("assistant", "Done."), say("user", question)).sendIn(in).Forwarded), secret, 1)
	})
}

const pixel = `{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0KGgo%d"}}`

func picture(n int) json.RawMessage {
	return fmt.Appendf(nil, `{"role":"user","content":[{"type":"text","text":"See picture %d."},`+pixel+`]}`, n, n)
}

func TestOneChatIsTheSameInEveryDialect(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Server.MediaTokens = 50 })
	d := open(t, p, "Fix the tests.").add(say("assistant", "Show me."), picture(1))
	for n := range 20 {
		d.work(n, 250)
	}
	first := d.sendIn(workload.Dialects[0])
	episodes := counts(t, p).Episodes
	for _, in := range workload.Dialects[1:] {
		r := d.sendIn(in).Receipt
		equal(t, in.Name+": session", r.Session, first.Receipt.Session)
		equal(t, in.Name+": episodes", counts(t, p).Episodes, episodes)
		equal(t, in.Name+": takes over the cut", r.Cut == nil && *r.Prompt == *first.Receipt.Prompt, true)
	}
}

func TestCountRoutesCountWhatWouldBeForwarded(t *testing.T) {
	t.Parallel()
	p := start(t)
	count := func(body []byte) int {
		_, reply := p.Do("POST", "/v1/messages/count_tokens?beta=true", body)
		return int(gjson.Get(reply, "input_tokens").Int())
	}
	d := open(t, p, "Fix the tests.").pad(30)
	counted := count(d.body(anthropicDialect))
	equal(t, "stored by a count", counts(t, p).Episodes, 0)
	equal(t, "count", counted, *d.sendIn(anthropicDialect).Receipt.Prompt)
	equal(t, "a file is counted whole", count(open(t, p, filler(1, 2*window)).body(anthropicDialect)) > 2*window, true)
}

func TestRefusalsHaveTheDialectsShape(t *testing.T) {
	t.Parallel()
	p := start(t)
	d := open(t, p, "Hello.")
	d.Messages[0] = say("system", filler(1, 2*window))

	reply := p.ChatAt(anthropicDialect.Route, d.body(anthropicDialect)).Reply
	equal(t, "Messages", reply.Get("type").Str+" "+reply.Get("error.type").Str, "error invalid_request_error")
	holds(t, reply.Get("error.message").Str, "prompt is too long: ", 1)
	equal(t, "Responses", p.ChatAt(responsesDialect.Route, d.body(responsesDialect)).Reply.Get("error.code").Str, "context_length_exceeded")
	_, unread := p.Do("POST", "/responses", []byte(`{"messages":[]}`))
	holds(t, gjson.Get(unread, "error.message").Str, `"input" is required`, 1)
}

func TestAReplyThatTheWindowStoppedIsNamedInEveryDialect(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		p := start(t, func(o *proxytest.Options) {
			o.Server.Reply = func([]json.RawMessage) embedded.Reply { return embedded.Reply{Content: filler(1, window)} }
		})
		d := open(t, p, "Hello.")
		d.MaxTokens = 2 * window
		equal(t, "stopped", d.sendIn(in).Receipt.WindowStopped, true)
	})
}

func TestOnlyAUniqueCacheKeyNamesASession(t *testing.T) {
	t.Parallel()
	const id = "019a2f0e-7c1d-7b33-9d55-0c6f2f3a8e41"
	p := start(t)
	session := func(key string, headers ...string) string {
		return p.ChatAt(responsesDialect.Route, map[string]string{"input": "Hello.", "prompt_cache_key": key}, headers...).Receipt.Session
	}
	equal(t, "an id", session(id), id)
	equal(t, "a header first", session(id, "X-Sakur4-Session", "mine"), "mine")
	equal(t, "a key for all users", strings.HasPrefix(session("support-bot"), "chat-"), true)
}

// The cache engine primes the server with tokens that it makes from the converted request.
func TestARealServerConvertsAsWeDo(t *testing.T) {
	t.Parallel()
	server := llamatest.Start(t, llamatest.Dense, llamatest.ReasoningFlags()...)
	checkConversions(t, start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL }))
}

func checkConversions(t *testing.T, p *proxytest.Proxy) {
	post := func(path string, body []byte) gjson.Result {
		_, reply := p.Do("POST", path, body)
		return gjson.Parse(reply)
	}
	d := open(t, p, "Fix the tests.").work(0, 9).work(2, 9).add(say("assistant", "Done."), say("user", "More.")).work(1, 9)
	d.Tools, d.MaxTokens = bashTool, 1
	for in, bodies := range map[int][][]byte{
		1: {d.body(anthropicDialect), []byte(`{"max_tokens":1,"thinking":{"type":"enabled"},"tool_choice":{"type":"any"},"tools":[{"name":"f"}],
			"system":[{"type":"text","text":"x-anthropic-billing-header: cc_version=2.1.7.e51; cch=a5145;"},{"type":"text","text":"Be \"brief\"."}],
			"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"document"},{"type":"text","text":"b"}]},
			{"role":"assistant","content":[{"type":"thinking","thinking":"h"},{"type":"thinking","thinking":"m"},{"type":"tool_use","id":"123456789","name":"f","input":{"b": 1.50}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"123456789","content":[{"type":"text","text":"c"},{"type":"text","text":"d"}]}]},
			{"role":"assistant","content":"e"},{"role":"user","content":[]},{"role":"user","content":"f"},{"role":"system","content":"late"}]}`)},
		2: {d.body(responsesDialect), []byte(`{"max_output_tokens":1,"input":"Hello."}`), []byte(`{"max_output_tokens":1,"instructions":"Be brief.",
			"tools":[{"type":"function","name":"f"}],"input":[{"role":"developer","content":"Rules."},{"role":"user","content":"a"},
			{"type":"message","role":"assistant","content":"b"},{"type":"function_call","call_id":"123456789","name":"f","arguments":"{\"b\": 1}"},
			{"type":"function_call_output","call_id":"123456789","output":[{"type":"input_text","text":"c"},{"type":"input_text","text":"d"}]}]}`)},
	} {
		for _, body := range bodies {
			in := workload.Dialects[in]
			prompt := post("/apply-template", converted(in, body)).Get("prompt")
			turn := p.ChatAt("/passthrough"+in.Route, body)
			if turn.Status != http.StatusOK || !prompt.Exists() {
				t.Errorf("%s: rendered %t, and the server said %.200s", in.Name, prompt.Exists(), turn.Reply.Raw)
				continue
			}
			tokens := post("/tokenize", []byte(`{"add_special":true,"content":`+prompt.Raw+`}`)).Get("tokens")
			timings := post("/completion", []byte(`{"n_predict":0,"prompt":`+tokens.Raw+`}`)).Get("timings")
			equal(t, in.Name+": tokens", len(tokens.Array()), *turn.Receipt.Prompt)
			equal(t, in.Name+": tokens that the request left cached", int(timings.Get("cache_n").Int()), len(tokens.Array())-1)
		}
	}
}

func TestCutsLandOnARealServersCacheInEveryDialect(t *testing.T) {
	t.Parallel()
	for kind, method := range map[llamatest.Kind]string{llamatest.Dense: "shift", llamatest.Hybrid: "checkpoint"} {
		server := llamatest.Start(t, kind, "-c", "8192")
		p := start(t, func(o *proxytest.Options) { o.UpstreamURL = server.URL })
		for _, in := range workload.Dialects[1:] {
			d := open(t, p, in.Name+filler(0, 500))
			d.Messages[0], d.MaxTokens = say("system", in.Name), 2
			var r receipt.Receipt
			for n := 0; r.Cut == nil; n++ {
				r = d.work(n, 200).sendIn(in).Receipt
			}
			if r.Cut.Method != method || r.Predicted == nil || max(*r.Reused-*r.Predicted, *r.Predicted-*r.Reused) > 8 {
				t.Errorf("%s, %s:\n%s", kind, in.Name, &r)
			}
		}
	}
}
