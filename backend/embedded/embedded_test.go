package embedded_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
)

// These cases cover what the real server cannot be made to do on cue: say a
// given reply, or hold a slot for a given time.

func TestScriptedReply(t *testing.T) {
	s := simulate(t, embedded.Config{Kind: hybrid, Reasoning: true, Reply: func(messages []json.RawMessage) embedded.Reply {
		return embedded.Reply{
			Content: "You said " + gjson.GetBytes(messages[0], "content").Str + ", 世界.", Reasoning: "Look first.",
			Calls: []embedded.Call{{ID: "a", Name: "read", Arguments: `{"path":"x"}`}, {ID: "b", Name: "list", Arguments: `{}`}},
		}
	}})
	unlimited := object{"max_tokens": -1}
	first := s.ok(chatPath, chatting(hello, unlimited))
	reply := first.Get("choices.0.message")
	equal(s, "message", reply.Get("[content,reasoning_content,tool_calls.#.[id,function.name,function.arguments]]").Raw,
		`["You said hello, 世界.","Look first.",[["a","read","{\"path\":\"x\"}"],["b","list","{}"]]]`)
	equal(s, "finish reason", first.Get("choices.0.finish_reason").Str, "tool_calls")

	next := []object{hello[0], reply.Value().(object), message("tool", "done")}
	events, _ := s.ok(chatPath, chatting(next, unlimited, object{"stream": true})).events()
	joined := func(path string) string {
		var b strings.Builder
		for _, piece := range events.Get("#.choices.0.delta." + path).Array() {
			b.WriteString(piece.Str)
		}
		return b.String()
	}
	equal(s, "streamed content", joined("content"), "You said hello, 世界.")
	equal(s, "streamed reasoning", joined("reasoning_content"), "Look first.")
	equal(s, "streamed calls", joined("tool_calls.0.function.name")+joined("tool_calls.0.function.arguments"), `readlist{"path":"x"}{}`)
	equal(s, "the reply extends the cache", int(events.Get("@reverse.0.timings.cache_n").Int()), first.number("usage.total_tokens")-1)

	cut := s.ok(chatPath, chatting(hello, object{"max_tokens": 2, "cache_prompt": false})).Get("choices.0")
	equal(s, "a reply cut short", cut.Get("[finish_reason,message]").Raw, `["length",{"content":"","reasoning_content":"Look","role":"assistant"}]`)
}

func TestTokenizer(t *testing.T) {
	s := simulate(t, embedded.Config{})
	r := s.ok("/tokenize", object{"content": "a <b unbelievable.\n\t12345 世界!<|im_end|>x", "with_pieces": true})
	equal(s, "pieces", r.Get("tokens.#.piece").Raw, `["a"," <","b"," unbel","ievabl","e",".\n","\t","123","45"," 世","界","!","<|im_end|>","x"]`)
	equal(s, "an id is the same in every process", r.number("tokens.0.id"), 0x240c292c)

	source, err := os.ReadFile("embedded.go")
	if err != nil {
		t.Fatal(err)
	}
	if ratio := float64(len(source)) / s.ok("/tokenize", object{"content": string(source)}).Get("tokens.#").Num; ratio < 2.8 || ratio > 4 {
		t.Errorf("%.2f bytes a token", ratio)
	}
}

func slowly(config embedded.Config) embedded.Config {
	config.Delay = func(prefilled int) time.Duration { return time.Duration(prefilled) * time.Millisecond }
	return config
}

// together sends the requests a millisecond apart and waits for all of them.
func (s *server) together(bodies ...object) []response {
	responses := make([]response, len(bodies))
	var wg sync.WaitGroup
	for i, body := range bodies {
		wg.Go(func() { responses[i] = s.do(s.t.Context(), "/completion", body) })
		time.Sleep(time.Millisecond)
	}
	wg.Wait()
	return responses
}

func TestBusySlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, slowly(embedded.Config{}))
		r := s.together(priming(text(1, 1000), pin(0)), priming(text(1, 1100)), priming(text(1, 1200), pin(0)))
		const outcome = "[id_slot,timings.cache_n]"
		equal(s, "an unpinned request goes elsewhere", r[1].Get(outcome).Raw, "[3,0]")
		equal(s, "a pinned one waits", r[2].Get(outcome).Raw, "[0,1000]")
	})
}

func TestFullPoolFailsEveryRequest(t *testing.T) {
	for slots, status := range map[int]int{0: http.StatusInternalServerError, 2: http.StatusOK} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, slowly(embedded.Config{Window: 8192, Slots: slots}))
			for _, r := range s.together(priming(text(1, 5000)), priming(text(2, 5000))) {
				equal(s, "status", r.status, status)
			}
			equal(s, "the cache survived", s.prime(text(1, 5001)) > 0, status == http.StatusOK)
		})
	}
}

func TestCheckpointBesideABusySlotAbortsB9222(t *testing.T) {
	for _, rules := range allRules {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, slowly(embedded.Config{Kind: swa, Rules: rules, NoRAMCache: true}))
			s.prime(text(1, 3004))
			s.prime(text(1, 6000))
			s.together(priming(text(2, 100)), priming(join(text(1, 3000), text(3, 10))))
			equal(s, "aborted", s.simulated.Aborted(), rules == embedded.B9222)
		})
	}
}

func TestCancelledPrefillKeepsItsBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, slowly(embedded.Config{Slots: 1}))
		ctx, cancel := context.WithCancel(t.Context())
		go s.do(ctx, "/completion", priming(text(1, 10000)))
		busy := func() bool {
			synctest.Wait()
			return s.ok("/slots", nil).Get("0.is_processing").Bool()
		}
		time.Sleep(3 * time.Second)
		equal(s, "busy", busy(), true)
		cancel()
		equal(s, "busy after the client left", busy(), false)
		equal(s, "cached", s.prime(text(1, 10000)), 4096)
		equal(s, "prefilled", s.simulated.Prefilled(), 10000)
	})
}

func TestRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, slowly(embedded.Config{SlotFiles: true}))
		s.prime(text(1, 100), pin(0))
		s.slotAction(0, "save", "kept")
		time.AfterFunc(time.Second, s.simulated.Restart)
		s.expect(http.StatusInternalServerError, "/completion", priming(text(2, 5000)))
		equal(s, "the RAM cache", s.prime(text(1, 101)), 0)
		equal(s, "the file", s.slotAction(0, "restore", "kept").number("n_restored"), 100)
		equal(s, "aborted", s.simulated.Aborted(), false)
	})
}

func TestRAMCacheDropsItsOldest(t *testing.T) {
	s := simulate(t, embedded.Config{Window: 400_000, Slots: 1})
	for seed := range 4 {
		s.ok("/completion", object{"prompt": prose(string(rune('a'+seed)), 180_000), "n_predict": 0})
	}
	cached := func(topic string) bool {
		return s.ok("/completion", object{"prompt": prose(topic, 180_000), "n_predict": 0}).number("timings.cache_n") > 0
	}
	equal(s, "a recent entry", cached("c"), true)
	equal(s, "the oldest", cached("a"), false)
}

func BenchmarkTurn(b *testing.B) {
	source, err := os.ReadFile("task.go")
	if err != nil {
		b.Fatal(err)
	}
	var messages []object
	for range 100_000 / len(source) {
		messages = append(messages, message("assistant", "Next."), message("user", string(source)))
	}
	body, err := json.Marshal(chatting(messages))
	if err != nil {
		b.Fatal(err)
	}
	for _, kind := range allKinds {
		b.Run(string(kind), func(b *testing.B) {
			s := embedded.New(embedded.Config{Kind: kind, Window: 65536})
			for b.Loop() {
				w := httptest.NewRecorder()
				s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, chatPath, strings.NewReader(string(body))))
				if w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
