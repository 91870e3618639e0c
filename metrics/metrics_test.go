package metrics_test

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"sakur4/metrics"
	"sakur4/metrics/internal/need"
	"sakur4/receipt"
)

func text(m *metrics.Metrics) string {
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequest("GET", "/metrics", nil))
	return w.Body.String()
}

// scrape returns the value of each series that starts with "sakur4_" and prefix, by the rest of its name.
func scrape(t *testing.T, m *metrics.Metrics, prefix string) map[string]float64 {
	t.Helper()
	all := map[string]float64{}
	for line := range strings.Lines(text(m)) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "sakur4_"+prefix); ok {
			name, value, _ := strings.CutLast(rest, " ")
			n, err := strconv.ParseFloat(value, 64)
			if err != nil {
				t.Fatal(err)
			}
			all[name] = n
		}
	}
	return all
}

func expect(t *testing.T, m *metrics.Metrics, want map[string]float64) {
	t.Helper()
	all := scrape(t, m, "")
	for name, value := range want {
		if got, ok := all[name]; !ok || got != value {
			t.Errorf("%s = %v (present: %t), want %v", name, got, ok, value)
		}
	}
}

func turn(session string) *receipt.Receipt {
	return &receipt.Receipt{
		Session: session, Mode: receipt.Managed, Outcome: receipt.Complete, Status: receipt.PartialReuse,
		Window: 4000, Breakdown: receipt.Breakdown{System: 100, History: 900},
		Prompt: new(1000), Reused: new(900), Prefilled: new(100), Generated: new(7), PrefillMS: new(250.0),
		Timing: receipt.Timing{Overhead: .4, Counting: 125, FirstToken: new(500.0)},
	}
}

func eventful() *receipt.Receipt {
	r := turn("work")
	r.Primed, r.Background, r.WindowStopped, r.Simulated = 30, 55, true, true
	r.Miss = receipt.NewMiss(receipt.SystemChanged, "at line 3", 80)
	r.Cut = &receipt.Cut{Method: "shift", InPause: true, Tokens: 2000}
	r.Recall = &receipt.Recall{Passages: 3, Anchors: 1, Tokens: 210}
	r.Faults = []receipt.Fault{{Part: receipt.Store, Detail: "disk full"}}
	return r
}

func TestTurnsAddUp(t *testing.T) {
	m := metrics.New()
	m.Turn(turn("work"))
	m.Background(55)
	m.Turn(eventful())
	expect(t, m, map[string]float64{
		`tokens_reused_total`:     1800,
		`tokens_prefilled_total`:  200,
		`tokens_primed_total`:     30,
		`tokens_background_total`: 55,
		`tokens_generated_total`:  14,
		`tokens_evicted_total`:    2000,
		`tokens_recalled_total`:   210,
		`recalled_passages_total`: 3,
		`recalled_anchors_total`:  1,
		`prefill_seconds_total`:   .5,
		`window_stops_total`:      1,
		`simulated`:               1,

		`requests_total{mode="managed",outcome="complete"}`:      2,
		`turns_total{status="partial-reuse"}`:                    2,
		`misses_total{cause="system-prompt-changed"}`:            1,
		`tokens_read_again_total{cause="system-prompt-changed"}`: 80,
		`cuts_total{during="pause",method="shift"}`:              1,
		`faults_total{part="store"}`:                             1,
		`wait_seconds_total{phase="counting"}`:                   .25,
		`overhead_seconds_bucket{le="0.00025"}`:                  0,
		`overhead_seconds_bucket{le="0.0005"}`:                   2,
		`first_token_seconds_sum`:                                1,
		`window_use_ratio_sum`:                                   .5,

		`session_turns_total{session="work"}`:                                           2,
		`session_cuts_total{session="work"}`:                                            1,
		`session_tokens_total{kind="reused",session="work"}`:                            1800,
		`session_tokens_total{kind="prefilled",session="work"}`:                         200,
		`session_tokens_total{kind="primed",session="work"}`:                            30,
		`session_tokens_total{kind="background",session="work"}`:                        55,
		`session_tokens_read_again_total{cause="system-prompt-changed",session="work"}`: 80,
		`session_prompt_tokens{category="history",session="work"}`:                      900,
		`session_window_tokens{session="work"}`:                                         4000,
	})
	if all := text(m); strings.Contains(all, "line 3") || strings.Contains(all, "disk full") {
		t.Error("a receipt's prose reached the metrics")
	}
}

func TestKnownSeriesStartAtZero(t *testing.T) {
	m := metrics.New()
	for prefix, want := range map[string]int{
		"turns_total": 5, "misses_total": 10, "tokens_read_again_total": 10, "faults_total": 7,
		"cuts_total": 8, "requests_total": 16, "wait_seconds_total": 3, "session_": 0,
	} {
		if got := scrape(t, m, prefix); len(got) != want {
			t.Errorf("%s has %d series, want %d", prefix, len(got), want)
		}
	}
	for name, value := range scrape(t, m, "") {
		if value != 0 {
			t.Errorf("%s starts at %v", name, value)
		}
	}
	if !strings.Contains(text(m), "\ngo_goroutines ") {
		t.Error("the Go collector is missing")
	}
}

func TestUnknownFiguresAreNotZeros(t *testing.T) {
	m := metrics.New()
	m.Turn(&receipt.Receipt{Session: "work", Status: receipt.Unknown, Window: 4000})
	m.Turn(&receipt.Receipt{Session: "work", Status: receipt.Cold, Reused: new(-1), Prompt: new(10)})
	expect(t, m, map[string]float64{
		`turns_total{status="unknown"}`: 1, `tokens_reused_total`: 0,
		`first_token_seconds_count`: 0, `window_use_ratio_count`: 0, `overhead_seconds_count`: 2,
	})
	if got := scrape(t, m, "session_prompt_tokens"); len(got) > 0 {
		t.Errorf("a prompt of unknown size has series: %v", got)
	}
}

func TestEstimatesCanBeNegative(t *testing.T) {
	m := metrics.New()
	for _, shadow := range []receipt.Shadow{{Prefilled: 60, Saved: 40}, {Prefilled: 400, Saved: -300, WouldCut: true}} {
		r := turn("work")
		r.Mode, r.Shadow = receipt.Observed, &shadow
		m.Turn(r)
	}
	expect(t, m, map[string]float64{
		`estimated_tokens_saved`: -260, `estimated_tokens_prefilled_total`: 460, `estimated_cuts_total`: 1,
		`tokens_prefilled_total`: 200, `cuts_total{during="request",method="prefix"}`: 0,
	})
}

func TestSessionsAreCappedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := metrics.New()
		for i := range 100 {
			m.Turn(turn("busy"))
			m.Turn(turn(fmt.Sprint("once-", i)))
			time.Sleep(time.Second)
		}
		got := scrape(t, m, "session_turns_total")
		if len(got) != 64 || got[`{session="busy"}`] != 100 || got[`{session="once-37"}`] != 1 {
			t.Errorf("want the 64 latest sessions, got %v", got)
		}

		time.Sleep(59 * time.Minute)
		m.Turn(turn("busy"))
		time.Sleep(2 * time.Minute)
		if got := scrape(t, m, "session_turns_total"); len(got) != 1 || got[`{session="busy"}`] != 101 {
			t.Errorf("want only the busy session, got %v", got)
		}
		expect(t, m, map[string]float64{`tokens_reused_total`: 201 * 900, `tokens_prefilled_total`: 201 * 100})
	})
}

func TestPrivateAndRefusedTurnsLeaveNoName(t *testing.T) {
	m := metrics.New()
	private, refused := turn("diary"), turn("stranger")
	private.Mode, refused.Outcome = receipt.Private, receipt.Refused
	m.Turn(private)
	m.Turn(refused)
	if got := scrape(t, m, "session_"); len(got) > 0 {
		t.Errorf("got %v", got)
	}
	expect(t, m, map[string]float64{`turns_total{status="partial-reuse"}`: 2})
}

var oddNames = []string{
	"a\xff", "a\xfe", "a_", "a\n", `a"`, `a\`, "日本語",
	strings.Repeat("語", 5000) + "1", strings.Repeat("語", 5000) + "2",
}

func TestAnyNameMakesItsOwnShortLabel(t *testing.T) {
	m := metrics.New()
	for _, name := range oddNames {
		m.Turn(turn(name))
	}
	got := scrape(t, m, `session_turns_total{session="`)
	if len(got) != len(oddNames) || got[`日本語"}`] != 1 {
		t.Errorf("got %v", got)
	}
	for label := range got {
		if label = strings.TrimSuffix(label, `"}`); len(label) > 64 || !utf8.ValidString(label) || strings.Contains(label, `\`) {
			t.Errorf("bad label %q", label)
		}
	}
}

func TestTurnsAndScrapesAtOnce(t *testing.T) {
	m := metrics.New()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 50 {
				m.Turn(eventful())
			}
			text(m)
		})
	}
	wg.Wait()
	expect(t, m, map[string]float64{`tokens_reused_total`: 400 * 900, `session_turns_total{session="work"}`: 400})
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	check := exec.Command(need.Program(t, "promtool"), "check", "metrics")
	m := metrics.New()
	m.Turn(eventful())
	for _, name := range oddNames {
		m.Turn(turn(name))
	}
	check.Stdin = strings.NewReader(text(m))
	if out, err := check.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func BenchmarkTurn(b *testing.B) {
	m, r := metrics.New(), turn("work")
	b.ReportAllocs()
	for b.Loop() {
		m.Turn(r)
	}
}
