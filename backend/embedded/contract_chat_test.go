package embedded_test

import (
	"net/http"
	"strings"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/backend/embedded/chatml"
)

var hello = []object{message("user", "hello")}

func TestProperties(t *testing.T) {
	contract(t, embedded.Config{Window: 1024, Slots: 2, Model: "tiny", APIKey: "key"}, only(dense), func(s *server) {
		props := s.ok("/props", nil)
		equal(s, "props", props.Get("[default_generation_settings.n_ctx,total_slots,model_alias,is_sleeping]").Raw, `[1024,2,"tiny",false]`)
		equal(s, "template", strings.TrimSpace(props.Get("chat_template").Str), strings.TrimSpace(chatml.Jinja(false)))
		equal(s, "labelled as simulated", props.Get("simulated").Bool(), s.simulated != nil)
		equal(s, "slots", s.ok("/slots", nil).Get("#.[id,n_ctx,is_processing]").Raw, "[[0,1024,false],[1,1024,false]]")
		s.expect(http.StatusNotImplemented, "/slots/0?action=erase", object{})
		s.expect(http.StatusNotFound, "/no-such-route", nil)

		s.APIKey = "wrong"
		equal(s, "health", s.ok("/health", nil).Get("status").Str, "ok")
		s.expect(http.StatusUnauthorized, "/props", nil)
		equal(s, "refusal", s.expect(http.StatusUnauthorized, chatPath, chatting(hello)).Get("error.type").Str, "authentication_error")
		s.APIKey = "key"
		equal(s, "models", s.ok("/v1/models", nil).Get("data.#.[id,meta.n_ctx]").Raw, `[["tiny",1024]]`)
	})
}

func TestTemplate(t *testing.T) {
	const request = `{"tools": [{"function": {"parameters": {"z":1,"a":[1,2]}, "name": "read"}, "type": "function"}], "messages": [
		{"role": "developer", "content": "Be brief."},
		{"role": "user", "content": "one"},
		{"role": "assistant", "content": "two", "reasoning_content": "early"},
		{"role": "user", "content": [{"type": "text", "text": "three"}, {"type": "text", "text": "four"}]},
		{"role": "assistant", "content": null, "reasoning_content": "late", "tool_calls": [
			{"id": "c", "type": "function", "function": {"name": "read", "arguments": "{\"to\":\"é<\",\"from\":1}"}}]},
		{"role": "tool", "tool_call_id": "c", "content": "five"}]}`
	const rendered = `<|im_start|>system
Be brief.

These tools can be called:
{"type": "function", "function": {"name": "read", "description": "", "parameters": {"z": 1, "a": [1, 2]}}}
<|im_end|>
<|im_start|>user
one<|im_end|>
<|im_start|>assistant
two<|im_end|>
<|im_start|>user
three
four<|im_end|>
<|im_start|>assistant
THOUGHT<tool_call>
{"name": "read", "arguments": {"to": "é<", "from": 1}}
</tool_call><|im_end|>
<|im_start|>tool
five<|im_end|>
<|im_start|>assistant
`
	for _, thought := range []string{"", "<think>late</think>"} {
		contract(t, embedded.Config{Reasoning: thought != ""}, only(dense), func(s *server) {
			prompt := s.ok("/apply-template", request).Get("prompt").Str
			equal(s, "prompt", prompt, strings.Replace(rendered, "THOUGHT", thought, 1))
			count := s.ok("/tokenize", object{"content": prompt, "add_special": true}).number("tokens.#")
			equal(s, "counted", s.ok(chatPath, `{"max_tokens": 1, `+request[1:]).number("usage.prompt_tokens"), count)
		})
	}
}

func TestChatReplies(t *testing.T) {
	contract(t, embedded.Config{Model: "tiny"}, only(dense), func(s *server) {
		size := len(s.tokensOf(hello))
		r := s.ok("/chat/completions", chatting(hello))
		equal(s, "reply", r.Get("[object,model,choices.0.finish_reason,choices.0.message.role]").Raw, `["chat.completion","tiny","length","assistant"]`)
		equal(s, "usage", [2]int{r.number("usage.completion_tokens"), r.number("usage.total_tokens")}, [2]int{2, size + 2})
		equal(s, "prefilled", r.number("timings.prompt_n"), size)

		events, done := s.ok(chatPath, chatting(hello, object{"stream": true})).events()
		equal(s, "done", done, true)
		equal(s, "role", events.Get("0.[object,choices.0.delta.role]").Raw, `["chat.completion.chunk","assistant"]`)
		equal(s, "finish reasons", events.Get("#.choices.0.finish_reason").Raw, `[null,null,null,"length"]`)
		equal(s, "cached", int(events.Get("3.timings.cache_n").Int()), size-1)

		events, _ = s.ok(chatPath, chatting(hello, object{"stream": true, "return_progress": true, "stream_options": object{"include_usage": true}})).events()
		equal(s, "progress", int(events.Get("0.prompt_progress.cache").Int()), size-1)
		last := events.Get("@reverse.0")
		equal(s, "last event", last.Get("[choices,timings.prompt_n]").Raw, "[[],1]")
		equal(s, "cached in the usage", int(last.Get("usage.prompt_tokens_details.cached_tokens").Int()), size-1)

		begun := []object{hello[0], message("assistant", "Well,")}
		equal(s, "a begun reply", s.ok("/apply-template", chatting(begun)).Get("prompt").Str, "<|im_start|>user\nhello<|im_end|>\n<|im_start|>assistant\nWell,")
		equal(s, "is continued", strings.HasPrefix(s.ok(chatPath, chatting(begun)).Get("choices.0.message.content").Str, "Well,"), true)
	})
}

func TestWindow(t *testing.T) {
	contract(t, embedded.Config{Window: 512}, only(dense), func(s *server) {
		long := []object{message("user", prose("word", 600))}
		for _, stream := range []bool{false, true} {
			e := s.expect(http.StatusBadRequest, chatPath, chatting(long, object{"stream": stream}))
			equal(s, "type", e.Get("error.type").Str, "exceed_context_size_error")
			equal(s, "sizes", [2]int{e.number("error.n_prompt_tokens"), e.number("error.n_ctx")}, [2]int{len(s.tokensOf(long)), 512})
		}
		s.expect(http.StatusBadRequest, "/completion", priming(text(1, 512)))
		r := s.ok("/completion", priming(text(1, 509), object{"n_predict": 100}))
		equal(s, "stopped by the window", r.Get("[tokens_predicted,stop_type,truncated]").Raw, `[3,"limit",true]`)
	})
}

func TestBadRequests(t *testing.T) {
	contract(t, embedded.Config{}, only(dense), func(s *server) {
		for body, status := range map[string]int{
			`{`:                                      s.byRules(500, 400),
			`{}`:                                     400,
			`{"messages": [{"role": "user"}]}`:       400,
			`{"messages": [{"role": "assistant"}]}`:  400,
			`{"messages": [{"content": "no role"}]}`: 500,
			`{"messages": [{"role": "user", "content": 3}]}`:                                                                                                             400,
			`{"messages": [{"role": "user", "content": [{"type": "smell"}]}]}`:                                                                                           400,
			`{"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]}]}`:                                   500,
			`{"messages": [{"role": "assistant", "content": "a"}, {"role": "assistant", "content": "b"}]}`:                                                               400,
			`{"messages": [{"role": "assistant", "tool_calls": [{"type": "function", "function": {"name": "f", "arguments": "{"}}]}, {"role": "user", "content": "a"}]}`: 500,
		} {
			r := s.do(s.t.Context(), chatPath, body)
			equal(s, body, [2]int{r.status, r.number("error.code")}, [2]int{status, status})
		}
		for _, body := range []string{`{}`, `{"prompt": []}`, `{"prompt": [-5]}`} {
			s.expect(http.StatusBadRequest, "/completion", body)
		}
	})
}
