package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/fabric"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
)

// A mixed chat is spelled with a letter for each part: u a user's message, r a reply, and c a
// call and p parallel calls, with their results. A template gets each chat that it takes uncut.
var mixedChats = []string{
	"ururururur",
	"ucrucccruru",
	"upcrupru",
	"urcucrccurcc", // two assistant messages in a row, and a user who speaks after a result
	"ucuuprcu",
}

const (
	mixedWindow = 4096
	mixedTools  = `[{"type":"function","function":{"name":"bash","description":"Runs a command.",` +
		`"parameters":{"type":"object","properties":{"command":{"type":"string","description":"What to run."}}}}}]`
	rule = "Spell colour with a u."
)

// mixed returns the messages of a chat. The part at bulky fills the window, and so does every
// fourth after it that is not the user's. The first reply or result states the fact.
func mixed(spelling string, bulky int) []json.RawMessage {
	messages := []json.RawMessage{say("system", "You are terse.")}
	for i, part := range spelling {
		text := fmt.Sprintf("Part %d says %s.", i, filler(i, 8))
		if i == 1 {
			text = fact + "\n" + text
		}
		begun := part == 'r' && i == len(spelling)-1 // the server goes on from it, so it must fit whole
		if i >= bulky && (i-bulky)%4 == 0 && part != 'u' && !begun {
			text += "\n" + filler(i, mixedWindow/2)
		}
		message := say(map[rune]string{'u': "user", 'r': "assistant"}[part], text)
		var results []json.RawMessage
		for n := range map[rune]int{'c': 1, 'p': 3}[part] {
			id := fmt.Sprintf("call%04d%d", i, n) // Mistral's ids have nine characters
			if n == 0 {
				message = call(id)
			} else {
				message = must(sjson.SetRawBytes(message, "tool_calls.-1", []byte(gjson.GetBytes(call(id), "tool_calls.0").Raw)))
			}
			results, text = append(results, result(id, text)), "ok"
		}
		if part != 'u' {
			message = must(sjson.SetBytes(message, "reasoning_content", fmt.Sprintf("Thought %d.", i)))
		}
		messages = append(append(messages, message), results...)
	}
	return messages
}

// renderer is a real server with one template.
type renderer string

func (r renderer) render(request []byte) (prompt string, err error) {
	post := must(http.NewRequest(http.MethodPost, string(r)+"/apply-template", bytes.NewReader(request)))
	post.Close = true // the server may close an idle connection just as it is reused
	resp, err := http.DefaultClient.Do(post)
	if err != nil {
		panic(err) // an error here would pass for the template's refusal
	}
	defer resp.Body.Close()
	body := must(io.ReadAll(resp.Body))
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s", body)
	}
	return gjson.GetBytes(body, "prompt").Str, nil
}

// forgiving stands before a real server. Some templates come with a parser for replies, which the tiny model's nonsense fails.
func forgiving(server string) http.Handler {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(server)))
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	forward.ModifyResponse = func(resp *http.Response) error {
		body, err := io.ReadAll(resp.Body)
		if resp.Body.Close(); strings.HasPrefix(gjson.GetBytes(body, "error.message").Str, "Failed to parse input") {
			resp.StatusCode, body = http.StatusOK, []byte(`{"choices":[{"message":{"content":"Hi."},"finish_reason":"stop"}]}`)
			resp.Header.Del("Content-Length")
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	return forward
}

// TestTemplates takes the templates in SAKUR4_TEST_TEMPLATES, a folder, instead of the project's own, and then skips no boundary.
func TestTemplates(t *testing.T) {
	folder, stride := os.Getenv("SAKUR4_TEST_TEMPLATES"), 1
	if folder == "" {
		folder, stride = "testdata/templates", 2
	}
	files := must(filepath.Glob(filepath.Join(folder, "*.jinja")))
	if len(files) == 0 {
		t.Fatalf("%s holds no .jinja file", folder)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".jinja"), func(t *testing.T) {
			t.Parallel()
			server := llamatest.Start(t, llamatest.Dense, "-c", fmt.Sprint(mixedWindow), "--jinja", "--chat-template-file", file)
			p := start(t, func(o *proxytest.Options) { o.Upstream = forgiving(server.URL) })
			pin(t, p, fabric.Anchor{Text: rule})
			c := &templateCase{t: t, proxy: p, renderer: renderer(server.URL), cuts: map[string]int{}}
			for _, spelling := range mixedChats {
				for bulky := 1; bulky < len(spelling)-1; bulky += stride {
					if spelling[bulky] != 'u' {
						c.walk(spelling, bulky)
					}
				}
			}
			t.Logf("%d requests, cuts %v, %d recalls, %d trailing replies", c.requests, c.cuts, c.recalls, c.trailing)
			if min(len(c.cuts), c.recalls, c.trailing) == 0 {
				t.Error("the chats did not exercise the template")
			}
		})
	}
}

type templateCase struct {
	renderer
	t     *testing.T
	proxy *proxytest.Proxy

	requests, recalls, trailing int
	cuts                        map[string]int // by method
}

// walk sends a chat a part at a time, from the one after the bulky part. That part leaves
// with the first cut, so the cut falls right after it. A question about the fact ends the chat.
func (c *templateCase) walk(spelling string, bulky int) {
	session := fmt.Sprint(spelling, bulky)
	for end := bulky + 2; end <= len(spelling); end++ {
		c.send(session, mixed(spelling[:end], bulky))
	}
	messages := mixed(strings.TrimSuffix(spelling, "r")+"ru", bulky)
	messages[len(messages)-1] = say("user", question)
	c.send(session, messages)
}

func (c *templateCase) send(session string, messages []json.RawMessage) {
	t := c.t
	request := proxytest.Request{Messages: messages, Tools: json.RawMessage(mixedTools), MaxTokens: 1}
	if _, err := c.render(must(json.Marshal(request))); err != nil {
		return // the template refuses the client's own chat
	}
	turn := c.proxy.Chat(request, "X-Sakur4-Session", session)
	where := fmt.Sprintf("chat %s, %d messages", session, len(messages))
	prompt, err := c.render(turn.Forwarded)
	if err != nil || turn.Status != http.StatusOK || turn.Receipt.Faults != nil {
		t.Errorf("%s: forwarded %s, status %d, faults %v: %v %.200s", where, spell(turn.Messages()), turn.Status, turn.Receipt.Faults, err, turn.Reply.Raw)
		return
	}
	c.requests++
	if cut := turn.Receipt.Cut; cut != nil {
		c.cuts[cut.Method]++
	}
	forwarded, last := turn.Messages(), messages[len(messages)-1]
	if gjson.GetBytes(last, "role").Str == "assistant" {
		c.trailing++
		equal(t, where+": the trailing reply", forwarded[len(forwarded)-1].Raw, string(last))
	}
	if r := turn.Receipt.Recall; r != nil && r.Passages > 0 {
		c.recalls++
	}

	// With what the proxy added taken out of both, the request must give the very same prompt.
	bare, rest := turn.Forwarded, prompt
	for i, m := range forwarded {
		own, added := splitAdded(m, messages)
		if added == "" {
			continue
		}
		bare = must(sjson.SetBytes(bare, fmt.Sprintf("messages.%d.content", i), own))
		forms := []string{added, strings.Trim(must(jsonText(added)), `"`)}
		form := slices.IndexFunc(forms, func(form string) bool { return strings.Contains(rest, form) })
		if form < 0 {
			t.Errorf("%s: the prompt does not show %q", where, added)
			return
		}
		rest = strings.Replace(rest, forms[form], "", 1)
	}
	equal(t, where+": the prompt less the additions", rest, must(c.render(bare)))
	holds(t, prompt, rule, 1)
}

// splitAdded parts a forwarded message's text into the client's own and what follows it.
func splitAdded(forwarded gjson.Result, sent []json.RawMessage) (own, added string) {
	for _, m := range sent {
		m := gjson.ParseBytes(m)
		own = m.Get("content").Str
		if added, ok := strings.CutPrefix(forwarded.Get("content").Str, own); ok && own != "" && m.Get("tool_call_id").Str == forwarded.Get("tool_call_id").Str {
			return own, added
		}
	}
	return "", ""
}

func jsonText(text string) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.TrimSpace(out.String()), err
}

// spell returns a letter for each message: its role's first, or c for a call.
func spell(messages []gjson.Result) (letters string) {
	for _, m := range messages {
		if m.Get("tool_calls").Exists() {
			letters += "c"
		} else {
			letters += m.Get("role").Str[:1]
		}
	}
	return letters
}
