package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sakur4/bench/internal/api"
	"sakur4/internal/workload"
)

func say(role, content string) json.RawMessage {
	return fmt.Appendf(nil, `{"role":%q,"content":%q}`, role, content)
}

func call(id, arguments string) json.RawMessage {
	return fmt.Appendf(nil, `{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"do","arguments":%q}}]}`, id, arguments)
}

func output(id, content string) json.RawMessage {
	return fmt.Appendf(nil, `{"role":"tool","tool_call_id":%q,"content":%q}`, id, content)
}

// story reads a file, is given a rule, works through ten turns of bulk, and then edits that file.
func story() workload.Conversation {
	c := workload.Conversation{Rule: "Never push.", Batches: [][]json.RawMessage{
		{say("system", "Be brief."), say("user", "Fix keptName.")},
		{call("1", `{}`), output("1", "7\tx := oldName()\n8\treturn x")},
	}}
	for k := 2; k < 12; k++ {
		id := fmt.Sprint(k)
		c.Batches = append(c.Batches, []json.RawMessage{call(id, `{}`), output(id, strings.Repeat(id+" bulk ", 40))})
	}
	c.Batches[workload.RuleBatch] = append(c.Batches[workload.RuleBatch], say("user", c.Rule))
	edit := call("edit", `{"old_string":"x := oldName()\nreturn x","new_string":"return keptName(freshName)"}`)
	c.Batches = append(c.Batches, []json.RawMessage{edit, output("edit", "done")})
	return c
}

func TestMeasures(t *testing.T) {
	for _, d := range workload.Dialects {
		t.Run(d.Name, func(t *testing.T) { testMeasures(t, d) })
	}
}

func testMeasures(t *testing.T, d workload.Dialect) {
	replay := func(window int, p workload.Policy) score {
		s, err := measure(t.Context(), options{simulate: true, window: window, dialect: d}, "dense", contender{Policy: p}, story())
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	losses := func(s score) []ratio { return []ratio{s.namesLost, s.editsLost, s.ruleLost, s.askLost} }

	uncut := replay(32768, workload.Sliding)
	if want := []ratio{{0, 2}, {0, 1}, {0, 7}, {0, 13}}; !slices.Equal(losses(uncut), want) {
		t.Errorf("uncut: losses = %v, want %v", losses(uncut), want)
	}
	if uncut.rework.part != 0 || uncut.total.share() < 0.99 || uncut.faults != 0 || uncut.cutSeconds.whole != 0 {
		t.Errorf("uncut: %+v", uncut)
	}

	// The tail is a quarter of the window, which here is two turns of bulk.
	window := uncut.prefills[3] * 10
	cut := replay(window, workload.Policy{Name: "tail only"})
	if want := []ratio{{1, 2}, {1, 1}, {6, 7}, {6, 13}}; !slices.Equal(losses(cut), want) {
		t.Errorf("cut: losses = %v, want %v", losses(cut), want)
	}
	extra, worst := 0, 0
	for k := range cut.prefills {
		extra += cut.prefills[k] - uncut.prefills[k]
		worst = max(worst, cut.prefills[k]-uncut.prefills[k])
	}
	if int(cut.rework.part) != extra || cut.worst != worst || worst == 0 || cut.faults != 0 {
		t.Errorf("cut: %+v, want rework %d and worst %d", cut, extra, worst)
	}

	if s := replay(uncut.total.whole-1, workload.Policy{Name: "never", Trigger: 2}); s.faults != 1 {
		t.Errorf("the last request overflows: %d faults, want 1", s.faults)
	}
}

func TestFaults(t *testing.T) {
	c := story()
	whole := c.Messages(1, 2)
	for name, test := range map[string]struct {
		sent   []json.RawMessage
		faults int
	}{
		"whole":           {whole, 0},
		"digest in head":  {slices.Concat(whole[:1], []json.RawMessage{say("user", "Fix keptName. Digest.")}, whole[2:]), 0},
		"no task":         {slices.Concat(whole[:1], whole[2:]), 1},
		"no recent tail":  {c.Messages(2, 2), 1},
		"orphaned result": {slices.Concat(whole, whole[3:4]), 1},
		"unanswered call": {slices.Concat(whole[:3], whole[2:]), 1},
	} {
		body, err := json.Marshal(request{Messages: test.sent})
		if err != nil {
			t.Fatal(err)
		}
		j := newJudge(c, []int{10, 10, 10}, 1000)
		j.turn(2, true, 0, []generation{{body: body}})
		if j.faults != test.faults {
			t.Errorf("%s: %d faults, want %d", name, j.faults, test.faults)
		}
	}
}

func TestTapCountsPrimesButNotRefusals(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); string(body) {
		case `"refuse"`:
			w.WriteHeader(http.StatusBadRequest)
		case `"break"`:
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprintf(w, `{"timings":{"prompt_n":%s}}`, body)
		}
	}))
	defer server.Close()
	upstream, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	wire := &tap{upstream: upstream}
	front := httptest.NewServer(wire)
	defer front.Close()

	for _, r := range []struct {
		path string
		body any
	}{{"/completion", 7}, {"/v1/chat/completions", "refuse"}, {"/tokenize", 100}, {"/v1/chat/completions", 30}, {"/completion", "break"}} {
		_ = api.Server(front.URL).Call(t.Context(), r.path, r.body, new(any)) // some fail by design
	}
	var j judge
	if tokens := j.spend(wire.take()); tokens != 37 || j.cancelled != 1 {
		t.Errorf("%d tokens and %d cancelled, want 37 and 1", tokens, j.cancelled)
	}
}

func TestCommand(t *testing.T) {
	plot := filepath.Join(t.TempDir(), "plot.svg")
	args := strings.Fields("-simulate -proxy=false -model hybrid -policies sliding -workloads chat -turns 4 -plot")
	var table strings.Builder
	if err := run(t.Context(), append(args, plot), &table, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Simulated server", "chat (4 turns)", "| hybrid | sliding | ", "| 0 | n/a | n/a | n/a | 0.0% | 0 |\n"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, &table)
		}
	}
	svg, err := os.ReadFile(plot)
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Text []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil || !slices.Contains(drawn.Text, "hybrid, sliding") {
		t.Errorf("the plot's text is %q, %v", drawn.Text, err)
	}
}

func TestBadOptions(t *testing.T) {
	for args, want := range map[string]string{
		"-policies fifo":              "unknown policy",
		"-workloads poem":             "unknown workload",
		"-dialect soap":               "unknown dialect",
		"-pause some":                 "unknown pause",
		"-turns 0":                    "must be positive",
		"-model dens":                 "not dense, swa, hybrid or a file",
		"-simulate -model some.gguf":  "-simulate takes neither",
		"-proxy=false -policies=":     "nothing to run",
		"-turns 3 no-such-trace.json": "no-such-trace.json",
	} {
		if _, err := parseOptions(strings.Fields("-turns 2 " + args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
