package proxy_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

var seeds = flag.Int("seeds", 2, "random conversations for each kind of model")

// TestPromises holds the proxy to being transparent, append-only, within the window, and never losing what must stay.
func TestPromises(t *testing.T) {
	t.Parallel()
	profiles := []evict.Profile{evict.Adaptive, evict.CacheFirst, evict.Adaptive, evict.WindowFirst}
	for k, kind := range kinds {
		for seed := range *seeds {
			t.Run(fmt.Sprint(kind, "-", seed), func(t *testing.T) {
				t.Parallel()
				p := start(t, func(o *proxytest.Options) {
					o.Server.Kind, o.Config.Session.Profile = kind, profiles[(seed+k)%len(profiles)]
				})
				w := &walk{t: t, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(k))), pins: map[fabric.AnchorID]string{}}
				w.branches = []*branch{{dialogue: open(t, p, "Fix the tests.")}}
				w.current = w.branches[0]
				for step := 0; step < 70 && !t.Failed(); step++ {
					did := w.act(p)
					t.Log(step, did)
					w.check(w.current.send(), did)
				}
				equal(t, "the server aborted", p.Simulated.Aborted(), false)
				equal(t, "cut at all", w.cuts > 0, true)
			})
		}
	}
}

// walk is a user who does something at random before each request.
type walk struct {
	*rand.Rand
	t            *testing.T
	branches     []*branch
	current      *branch
	pins         map[fabric.AnchorID]string
	unpinned     []string
	serial, cuts int
}

type branch struct {
	*dialogue
	// last is the turn that the next one must extend unless it is cut, if there is one.
	last *proxytest.Turn
}

// text is unique, so that a message can be told by its start.
func (w *walk) text(tokens int) string {
	w.serial++
	return fmt.Sprintf("(%d) %s.", w.serial, filler(w.serial, 1+w.IntN(tokens)))
}

func (w *walk) act(p *proxytest.Proxy) string {
	b, did := w.current, "continue"
	switch n := w.IntN(100); {
	case n < 10:
		return "retry"
	case n < 14:
		p.Restart()
		return "retry"
	case n < 20:
		p.Restart()
		did = "restart"
	case n < 24:
		i := 1 + w.IntN(len(b.Messages)-1)
		b.Messages, b.last = slices.Clone(b.Messages), nil
		b.Messages[i] = must(sjson.SetBytes(b.Messages[i], "content", w.text(50)))
		return fmt.Sprint("edit ", i)
	case n < 28:
		fork := *b.dialogue
		for fork.Messages = b.Messages[:max(2, len(b.Messages)-w.IntN(12))]; ; fork.Messages = b.Messages[:len(fork.Messages)+1] {
			if end := len(fork.Messages); end == len(b.Messages) || gjson.GetBytes(b.Messages[end], "role").Str == "assistant" {
				break
			}
		}
		b, did = &branch{dialogue: &fork}, "fork"
		w.branches = append(w.branches, b)
	case n < 34:
		b, did = w.branches[w.IntN(len(w.branches))], "switch"
	case n < 38 && len(w.pins) < 4:
		text := "Rule " + w.text(20)
		w.pins[pin(w.t, p, fabric.Anchor{Text: text})], did = text, "pin"
	case n < 40:
		for id, text := range w.pins {
			equal(w.t, "unpin", p.Store.Unpin(w.t.Context(), id), nil)
			w.unpinned, did = append(w.unpinned, text), "unpin"
		}
		clear(w.pins)
	}
	w.current = b
	w.extend(b)
	return did
}

func (w *walk) extend(b *branch) {
	switch n := w.IntN(10); {
	case n < 3:
		b.add(say("assistant", w.text(600)), say("user", w.text(150)))
	case n < 5:
		b.add(say("assistant", w.text(300)), say("user", "What did you say about "+w.text(4)+"?"))
	default:
		ids := []string{fmt.Sprint("a", w.serial), fmt.Sprint("b", w.serial)}[:1+w.IntN(2)]
		calls, results := call(ids[0]), []json.RawMessage{result(ids[0], w.text(700))}
		if len(ids) > 1 {
			calls = must(sjson.SetRawBytes(calls, "tool_calls.-1", []byte(gjson.GetBytes(call(ids[1]), "tool_calls.0").Raw)))
			results = append(results, result(ids[1], w.text([]int{100, 100, 100, 2 * window}[w.IntN(4)])))
		}
		b.add(calls).add(results...)
	}
}

func (w *walk) check(turn proxytest.Turn, did string) {
	t, b, r := w.t, w.current, turn.Receipt
	if len(r.Faults) > 0 || *r.Prompt >= window {
		t.Errorf("a fault, or too large:\n%s", &r)
	}
	if r.Cut != nil {
		w.cuts++
	}
	if len(w.pins) == 0 && len(turn.Sent) < window && !unchanged(turn) {
		t.Errorf("a short request was changed to %s", turn.Forwarded)
	}
	if !bytes.Equal(must(sjson.DeleteBytes(turn.Sent, "messages")), must(sjson.DeleteBytes(turn.Forwarded, "messages"))) {
		t.Error("more than the messages changed")
	}
	if b.last != nil && did == "retry" && !bytes.Equal(turn.Forwarded, b.last.Forwarded) {
		t.Errorf("a retry got another prompt:\n%s", &r)
	}
	if b.last != nil && r.Cut == nil && !extends(turn, *b.last) {
		t.Errorf("the prompt's past changed with no cut:\n%s", &r)
	}
	b.last = &turn

	for _, text := range w.pins {
		holds(t, turn.Prompt(), text, 1)
	}
	for _, text := range w.unpinned {
		holds(t, turn.Prompt(), text, 0)
	}
	w.checkMessages(gjson.GetBytes(turn.Sent, "messages").Array(), turn.Messages())
}

// checkMessages wants forwarded to be some of sent, in order, with all that must stay.
func (w *walk) checkMessages(sent, forwarded []gjson.Result) {
	t, kept := w.t, make([]bool, len(sent))
	i := 0
	for _, m := range forwarded {
		for i < len(sent) && !isFormOf(m, sent[i]) {
			i++
		}
		if i == len(sent) {
			t.Fatalf("the client did not send, or not in this order: %.300s", m.Raw)
		}
		kept[i] = true
		i++
	}
	latestAsk, tail := 0, 0
	for i, m := range slices.Backward(sent) {
		role := m.Get("role").Str
		if role == "user" {
			latestAsk = max(latestAsk, i)
		}
		if role == "tool" && kept[i] != kept[i-1] {
			t.Errorf("result %d is parted from its call", i)
		}
		// A word is a token, and the tail is kept in whole rounds.
		tail += len(strings.Fields(m.Raw)) + 40
		if role == "assistant" && tail < window/4*9/10 && slices.Contains(kept[i:], false) {
			t.Errorf("the tail from message %d is not whole", i)
		}
	}
	if !kept[0] || !kept[1] || !kept[latestAsk] || !kept[len(sent)-1] {
		t.Errorf("the head, the latest ask or the newest message is lost: kept %v", kept)
	}
}

// isFormOf reports whether m is the client's message, perhaps with more text at its end, or clipped if it is not the user's.
func isFormOf(m, sent gjson.Result) bool {
	got, want := m.Get("content").Str, sent.Get("content").Str
	if start, _, clipped := strings.Cut(got, "\n[sakur4 left out "); clipped && sent.Get("role").Str != "user" && strings.HasPrefix(want, start) {
		want = start
	}
	return strings.HasPrefix(got, want) && must(sjson.Delete(m.Raw, "content")) == must(sjson.Delete(sent.Raw, "content"))
}
