package gateway_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sakur4/internal/proxytest"
)

// readFile sends the proxy a chat in which an agent reads one file again and again.
func readFile(p *proxytest.Proxy, path string, contents []string, headers ...string) {
	var r proxytest.Request
	r.MaxTokens, r.Messages = 16, []json.RawMessage{proxytest.Say("user", "Look at "+path)}
	for i, text := range contents {
		r.Messages = append(r.Messages,
			fmt.Appendf(nil, `{"role":"assistant","tool_calls":[{"id":"c%d","type":"function","function":{"name":"read","arguments":%q}}]}`,
				i, fmt.Sprintf(`{"path":%q}`, path)),
			fmt.Appendf(nil, `{"role":"tool","tool_call_id":"c%d","content":%q}`, i, text))
	}
	p.Chat(r, headers...)
}

func TestStalenessAndDream(t *testing.T) {
	t.Parallel()
	p, a := start(t, proxytest.Options{})
	expect := func(tool, arguments, path, want string) {
		t.Helper()
		if result := a.call(tool, arguments); result.Get(path).Raw != want {
			t.Errorf("%s: %s is %s, want %s", tool, path, result.Get(path).Raw, want)
		}
	}
	files := []string{"a.ini", "b.ini", "c.ini"}
	for _, file := range files {
		readFile(p, file, []string{"port = 80"})
	}
	expect("sakur4.dream", `{}`, `[ran,skipped_reason,promoted]`, `[true,null,3]`)
	expect("memory.staleness", `{}`, `[total,stale,entries]`, `[3,0,[]]`)

	for i, now := range []string{"port = 81", "port = 82", "Error: no such file or directory"} {
		readFile(p, files[i], []string{"port = 80", now})
	}
	expect("memory.staleness", `{"limit":1}`, `[total,stale,stale_rate,deleted_anchors,entries.#]`, `[3,3,1,1,1]`)
	expect("memory.staleness", `{}`, `entries.#.[atlas_id,anchor_type,reason,current_value]`, `[["atlas_1","episodic_stream","anchorchanged","port = 81"],`+
		`["atlas_2","episodic_stream","anchorchanged","port = 82"],["atlas_3","episodic_stream","anchordeleted","(the file is gone)"]]`)
	expect("memory.staleness", `{"project_id":"other"}`, `[total,stale]`, `[0,0]`)
	if message := a.fails("memory.staleness", `{"limit":501}`); !strings.Contains(message, "from 1 to 500") {
		t.Errorf("the message is %q", message)
	}

	expect("sakur4.dream", `{}`, `[promoted,regenerated,archived]`, `[0,2,1]`)
	expect("memory.staleness", `{}`, `[total,stale]`, `[2,0]`)
	expect("sakur4.dream", `{"force":true}`, `[ran,promoted,regenerated,archived]`, `[true,0,0,0]`)
}

func TestStalenessKeepsToTheCallersKey(t *testing.T) {
	t.Parallel()
	p, a := start(t, proxytest.Options{})
	key := []string{"Authorization", "Bearer k"}
	readFile(p, "a.ini", []string{"port = 80"}, key...)
	a.call("sakur4.dream", `{}`)
	readFile(p, "a.ini", []string{"port = 80", "port = 81"}, key...)
	if got := connect(t, p, key...).call("memory.staleness", `{}`).Get(`[total,stale]`).Raw; got != `[1,1]` {
		t.Errorf("its own key sees %s", got)
	}
	if got := connect(t, p, "Authorization", "Bearer other").call("memory.staleness", `{}`).Get(`[total,stale]`).Raw; got != `[0,0]` {
		t.Errorf("another key sees %s", got)
	}
}

func TestRecordUsage(t *testing.T) {
	t.Parallel()
	_, a := start(t, proxytest.Options{})
	for _, bad := range []string{`{}`, `{"prompt_tokens":-1}`, `{"prompt_tokens":10,"cache_read_tokens":-1}`, `{"prompt_tokens":1.5}`} {
		if message := a.fails("context.record_usage", bad); !strings.Contains(message, "a whole number from 0") {
			t.Errorf("%s: the message is %q", bad, message)
		}
	}
	for _, turn := range [][2]string{
		{`"prompt_tokens":1000,"cache_read_tokens":0`, `[1,"cache-miss",false,0,1000]`},
		{`"prompt_tokens":1100,"cache_read_tokens":1000`, `[2,"partial-reuse",false,1000,100]`},
		{`"prompt_tokens":2000,"cache_read_tokens":1900`, `[3,"full-reuse",false,1900,100]`},
		{`"prompt_tokens":2100`, `[4,"not-reported",false,null,null]`},
		{`"prompt_tokens":2200,"cache_read_tokens":1424`, `[5,"PREFIX-BROKEN",true,1424,776]`},
		// Exactly a quarter is no break. Nor is a fall with the prompt's, or on another model.
		{`"prompt_tokens":2300,"cache_read_tokens":1068`, `[6,"partial-reuse",false,1068,1232]`},
		{`"prompt_tokens":600,"cache_read_tokens":300`, `[7,"partial-reuse",false,300,300]`},
		{`"prompt_tokens":700,"cache_read_tokens":0,"model":"b"`, `[8,"cache-miss",false,0,700]`},
		// Anthropic's input_tokens leave out the cache's.
		{`"prompt_tokens":10,"cache_read_tokens":700,"cache_write_tokens":290,"model":"b"`, `[9,"partial-reuse",false,700,300]`},
		{`"prompt_tokens":5,"cache_read_tokens":0,"session_id":"other"`, `[1,"cache-miss",false,0,5]`},
	} {
		if got := a.call("context.record_usage", "{"+turn[0]+"}").Get(`[turn,verdict,regression,cached_tokens,uncached_tokens]`).Raw; got != turn[1] {
			t.Errorf("%s: got %s, want %s", turn[0], got, turn[1])
		}
	}
	const want = "turns: 10 (8 with a cache figure); cached: 6392 of 10900 prompt tokens (58%); prefix breaks: 1"
	if got := a.call("context.record_usage", `{"prompt_tokens":1}`).Get("session_stats").Str; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
