package session_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/llamatest"
	"sakur4/internal/proxytest"
	"sakur4/receipt"
)

var say = proxytest.Say

// filler returns n words that no other seed gives.
func filler(seed, n int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	words := strings.Fields("the file test to is and build run line value error cache slot read next open")
	var text strings.Builder
	for range n {
		text.WriteString(words[r.IntN(len(words))] + " ")
	}
	return text.String() + fmt.Sprint("end", seed)
}

// agent is a chat of tool rounds.
type agent struct {
	seed     int
	messages []json.RawMessage
}

func newAgent(seed int, system string) *agent {
	return &agent{seed, []json.RawMessage{say("system", system), say("user", fmt.Sprintf("Task %d: fix the build", seed))}}
}

func (a *agent) request() proxytest.Request {
	return proxytest.Request{Messages: slices.Clone(a.messages), MaxTokens: 2}
}

// round adds a call and a result of some words.
func (a *agent) round(words int) proxytest.Request {
	n := a.seed*10000 + len(a.messages)
	a.messages = append(a.messages,
		fmt.Appendf(nil, `{"role":"assistant","content":"","tool_calls":[{"id":"c%d","type":"function","function":{"name":"run","arguments":"{\"command\":\"step_%[1]d\"}"}}]}`, n),
		fmt.Appendf(nil, `{"role":"tool","tool_call_id":"c%d","content":%q}`, n, filler(n, words)))
	return a.request()
}

func complete(t *testing.T, turn proxytest.Turn) receipt.Receipt {
	t.Helper()
	if r := turn.Receipt; turn.Status != http.StatusOK || r.Faults != nil {
		t.Fatalf("status %d: %s\n%s", turn.Status, turn.Reply, &r)
	}
	return turn.Receipt
}

// kept is what the server did not read, for the client or for the proxy.
func kept(r receipt.Receipt) int { return *r.Prompt - *r.Waited() }

type setup struct {
	kind  embedded.Kind
	slots int
	files bool
}

// onEveryServer runs a test on both sets of simulated rules, and on the real server.
func onEveryServer(t *testing.T, setups []setup, window int, o proxytest.Options, test func(*testing.T, setup, *proxytest.Proxy)) {
	for _, s := range setups {
		name := fmt.Sprintf("%s,slots=%d,files=%t", s.kind, s.slots, s.files)
		for _, rules := range []embedded.Rules{embedded.B9222, embedded.Later} {
			t.Run(name+","+string(rules), func(t *testing.T) {
				o := o
				o.Server = embedded.Config{Kind: s.kind, Rules: rules, Window: window, Slots: s.slots, SlotFiles: s.files}
				p := proxytest.Start(t, o)
				test(t, s, p)
				if p.Simulated.Aborted() {
					t.Error("a request would have aborted b9222")
				}
			})
		}
		t.Run(name+",real", func(t *testing.T) {
			flags := []string{"-c", fmt.Sprint(window * max(s.slots, 1))}
			if s.slots > 0 {
				flags = append(flags, "-np", fmt.Sprint(s.slots))
			}
			folder := t.TempDir()
			if s.files {
				flags = append(flags, "--slot-save-path", folder)
			}
			o := o
			o.UpstreamURL = llamatest.Start(t, llamatest.Kind(s.kind), flags...).URL
			test(t, s, proxytest.Start(t, o))
			if files, _ := os.ReadDir(folder); s.files && (len(files) == 0 || len(files) > 8) {
				t.Errorf("%d slot files", len(files))
			}
		})
	}
}

func TestCutsKeepTheHeadCached(t *testing.T) {
	setups := []setup{
		{embedded.Dense, 0, false}, {embedded.Dense, 1, false},
		{embedded.Hybrid, 0, false}, {embedded.Hybrid, 0, true}, {embedded.Hybrid, 1, false}, {embedded.Hybrid, 2, false},
		{embedded.SWA, 0, false}, {embedded.SWA, 0, true},
	}
	onEveryServer(t, setups, 6144, proxytest.Options{}, func(t *testing.T, s setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 700))
		head := *complete(t, p.Chat(a.request())).Prompt
		// Rounds this small push the head's checkpoint out of the ring before the window fills.
		for cuts, previous := 0, head; cuts < 2; {
			r := complete(t, p.Chat(a.round(70)))
			switch {
			case r.Cut == nil:
				if kept(r) < previous-80 || r.Miss != nil {
					t.Fatalf("an ordinary turn after %d tokens was read again:\n%s", previous, &r)
				}
			case s.kind == embedded.Dense:
				if r.Cut.Method != "shift" || *r.Waited() > r.Cut.DigestTokens+300 {
					t.Fatalf("the cut cost more than its digest:\n%s", &r)
				}
			default:
				if r.Cut.Method != "checkpoint" || kept(r) < head+r.Breakdown.Digests-r.Cut.DigestTokens-30 {
					t.Fatalf("the cut read the head of %d tokens again:\n%s", head, &r)
				}
			}
			if previous = *r.Prompt; r.Cut != nil {
				cuts++
			}
		}
	})
}

func TestOtherChatsCostAChatNothing(t *testing.T) {
	setups := []setup{{embedded.Dense, 0, false}, {embedded.Dense, 1, false}, {embedded.Dense, 2, false}, {embedded.Hybrid, 0, false}, {embedded.Hybrid, 1, false}, {embedded.SWA, 0, false}}
	onEveryServer(t, setups, 8192, proxytest.Options{}, func(t *testing.T, _ setup, p *proxytest.Proxy) {
		system := filler(0, 1200)
		main, sub := newAgent(1, system), newAgent(2, system)
		complete(t, p.Chat(main.request()))
		last := map[*agent]int{main: *complete(t, p.Chat(main.round(300))).Prompt}
		goOn := func(a *agent, words int) {
			t.Helper()
			r := complete(t, p.Chat(a.round(words)))
			if kept(r) < last[a]-80 {
				t.Fatalf("chat %d lost its cache of %d tokens:\n%s", a.seed, last[a], &r)
			}
			last[a] = *r.Prompt
		}
		title := func(n int) { complete(t, p.Chat(newAgent(10+n, "Write a title.").request())) }

		title(1)
		goOn(main, 100)
		last[sub] = *complete(t, p.Chat(sub.request())).Prompt
		goOn(main, 100)
		goOn(sub, 100)
		title(2)
		// Together they now outgrow a shared pool.
		goOn(main, 2000)
		goOn(sub, 2400)
		goOn(main, 100)
		goOn(sub, 100)
	})
}

func TestASharedPoolNeverFills(t *testing.T) {
	onEveryServer(t, []setup{{embedded.Dense, 0, false}}, 4096, proxytest.Options{}, func(t *testing.T, _ setup, p *proxytest.Proxy) {
		var clients sync.WaitGroup
		for n := range 6 {
			clients.Go(func() {
				body, _ := json.Marshal(proxytest.Request{Messages: []json.RawMessage{say("user", filler(n, 1500))}, MaxTokens: 100})
				if status, reply := p.Do(http.MethodPost, "/v1/chat/completions", body); status != http.StatusOK {
					t.Errorf("status %d: %s", status, reply)
				}
			})
		}
		clients.Wait()
	})
}

func TestARetryOfAOneTokenReplyDoesNotAbortTheServer(t *testing.T) {
	onEveryServer(t, []setup{{embedded.Hybrid, 0, false}}, 4096, proxytest.Options{}, func(t *testing.T, _ setup, p *proxytest.Proxy) {
		a := newAgent(1, filler(0, 600))
		for _, request := range []proxytest.Request{a.request(), a.round(100)} {
			request.MaxTokens = 1
			for range 3 {
				complete(t, p.Chat(request))
			}
		}
	})
}

func shifts(turn proxytest.Turn) bool {
	return slices.ContainsFunc(turn.Side, func(s proxytest.Seen) bool { return gjson.GetBytes(s.Body, "n_cache_reuse").Int() > 0 })
}

// untilCut returns the first turn that has a cut.
func untilCut(t *testing.T, p *proxytest.Proxy, a *agent, words int) proxytest.Turn {
	t.Helper()
	for range 200 {
		if turn := p.Chat(a.round(words)); complete(t, turn).Cut != nil {
			return turn
		}
	}
	t.Fatal("no cut was made")
	return proxytest.Turn{}
}

func TestOnlyPlainAttentionIsShifted(t *testing.T) {
	for _, c := range []struct {
		kind    embedded.Kind
		noShift bool
		method  string
	}{{embedded.Dense, false, "shift"}, {embedded.Dense, true, "prefix"}, {embedded.Hybrid, false, "checkpoint"}, {embedded.SWA, false, "checkpoint"}} {
		o := proxytest.Options{Server: embedded.Config{Kind: c.kind, Window: 4096}}
		o.Config.Session.NoShift = c.noShift
		turn := untilCut(t, proxytest.Start(t, o), newAgent(1, filler(0, 400)), 200)
		if turn.Receipt.Cut.Method != c.method || shifts(turn) != (c.method == "shift") {
			t.Errorf("%+v: cut by %s, shift sent: %t", c, turn.Receipt.Cut.Method, shifts(turn))
		}
		if gjson.GetBytes(turn.Forwarded, "@keys").Raw != gjson.GetBytes(turn.Sent, "@keys").Raw {
			t.Errorf("%+v: the request gained fields: %.200s", c, turn.Forwarded)
		}
	}
}

func TestTheProbeIsSmallAndHappensOnce(t *testing.T) {
	p := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Kind: embedded.Hybrid}})
	probe := p.Simulated.Prefilled()
	if probe == 0 || probe > 500 {
		t.Errorf("the probe prefilled %d tokens", probe)
	}
	p.Restart()
	r := complete(t, p.Chat(newAgent(1, "Be brief.").request()))
	if extra := p.Simulated.Prefilled() - probe - *r.Prefilled; extra != 0 {
		t.Errorf("%d more tokens were prefilled after a restart", extra)
	}
}

func TestAChatWithNoCutCostsOnlyItsCheckpoint(t *testing.T) {
	for kind, allowed := range map[embedded.Kind]int{embedded.Dense: 0, embedded.Hybrid: 8, embedded.SWA: 8} {
		cost := func(mode string) (tokens int) {
			p, a := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Kind: kind}}), newAgent(1, filler(0, 2000))
			tokens = -p.Simulated.Prefilled()
			complete(t, p.Chat(a.request(), "X-Sakur4-Mode", mode))
			for range 40 {
				complete(t, p.Chat(a.round(200), "X-Sakur4-Mode", mode))
			}
			return tokens + p.Simulated.Prefilled()
		}
		if extra := cost("managed") - cost("passthrough"); extra > allowed {
			t.Errorf("%s: %d tokens more than without the proxy", kind, extra)
		}
	}
}

func TestKeepSetsTheRecentText(t *testing.T) {
	for keep, want := range map[int][2]int{0: {3500, 4096}, 9000: {8400, 9000}} {
		o := proxytest.Options{Server: embedded.Config{Kind: embedded.Hybrid}}
		o.Config.Session.Keep = keep
		r := untilCut(t, proxytest.Start(t, o), newAgent(1, filler(0, 400)), 400).Receipt
		if recent := r.Breakdown.History - 30; recent < want[0] || recent > want[1] {
			t.Errorf("--keep %d kept %d tokens", keep, recent)
		}
	}
}

func TestSlotFilesAreBounded(t *testing.T) {
	p := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Kind: embedded.Hybrid, SlotFiles: true}})
	names := map[string]bool{}
	for n := range 20 {
		mode := []string{"managed", "private"}[n%2]
		for _, s := range p.Chat(newAgent(n, filler(n, 500)).request(), "X-Sakur4-Mode", mode).Side {
			if strings.Contains(s.Path, "action=save") {
				names[gjson.GetBytes(s.Body, "filename").Str] = true
				if mode == "private" {
					t.Error("a private chat was saved to a file")
				}
			}
		}
	}
	if len(names) != 8 {
		t.Errorf("ten chats used %d files, want 8", len(names))
	}
}
