package main

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/backend/embedded"
	"sakur4/internal/daemon"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
)

// served is what a server's replies said, apart from anything that the proxy counted.
type served struct{ reused, prefilled int }

// chat sends a conversation through a proxy.
func (s *served) chat(t *testing.T, p *proxytest.Proxy, session string, turns int) (primed, cuts int) {
	t.Helper()
	c := workload.Agent(1, turns).Capped(window)
	for k := range turns {
		turn := p.Chat(proxytest.Request{Messages: c.Messages(1, k), Tools: c.Tools}, "X-Sakur4-Session", session)
		if turn.Status != 200 {
			t.Fatalf("turn %d: %d %s", k, turn.Status, turn.Reply)
		}
		s.reused += int(turn.Reply.Get("timings.cache_n").Int())
		s.prefilled += int(turn.Reply.Get("timings.prompt_n").Int())
		primed += turn.Receipt.Primed
		if turn.Receipt.Cut != nil {
			cuts++
		}
	}
	return primed, cuts
}

const window = 8192

func TestEveryPanelHasData(t *testing.T) {
	managed := proxytest.Start(t, proxytest.Options{Server: embedded.Config{Kind: embedded.Hybrid, Window: window}})
	observed := proxytest.Start(t, proxytest.Options{Config: daemon.Config{ObserveOnly: true}})
	prom := startPrometheus(t, strings.TrimPrefix(managed.URL, "http://"), strings.TrimPrefix(observed.URL, "http://"))
	prom.await(`count(sakur4_simulated)`, 2) // rates need a sample from before the traffic

	const turns = 30
	var all served
	primed, cuts := all.chat(t, managed, "work", turns)
	work := all
	all.chat(t, observed, "trial", 3)
	if cuts == 0 {
		t.Fatal("the chat was never cut")
	}

	prom.await(`sum(sakur4_session_turns_total)`, turns+3)
	prom.await(`sum(sakur4_tokens_reused_total)`, all.reused)
	prom.await(`sum(sakur4_tokens_prefilled_total)`, all.prefilled)
	got := prom.checkPanels()
	for panel, want := range map[string]float64{
		"Tokens waited for": float64(work.prefilled + primed),
		"Reuse share":       float64(work.reused-primed) / float64(work.reused+work.prefilled),
		"Turns":             turns,
		"Cuts":              float64(cuts),
	} {
		if got := got["sakur4-session: "+panel]; got != want {
			t.Errorf("%s = %v, want %v", panel, got, want)
		}
	}
}

// grafana fills in variables as Grafana does, with all proxies and the session "work" chosen.
var grafana = strings.NewReplacer("$instance", ".+", "$session", "work", "$__rate_interval", "5m", "$__range", "3h")

var labelValues = regexp.MustCompile(`^label_values\((.*), \w+\)$`)

// checkPanels runs every query of the deployed dashboards, and returns the sum of each panel's values by its dashboard and title.
func (s server) checkPanels() map[string]float64 {
	s.Helper()
	sums := map[string]float64{}
	check := func(name, expr string) {
		values, err := s.query(grafana.Replace(expr))
		if len(values) == 0 || slices.ContainsFunc(values, math.IsNaN) {
			s.Errorf("%s: %s = %v, %v", name, expr, values, err)
		}
		for _, value := range values {
			sums[name] += value
		}
	}
	for _, b := range boards {
		d := gjson.ParseBytes(read(s.T, deploy, "grafana/dashboards", b.uid+".json"))
		for _, v := range d.Get(`templating.list.#(type=="query")#.query`).Array() {
			check(b.uid+": "+v.Str, labelValues.ReplaceAllString(v.Str, "$1"))
		}
		for _, panel := range d.Get(`panels.#(type!="row")#`).Array() {
			for _, expr := range panel.Get("targets.#.expr").Array() {
				check(b.uid+": "+panel.Get("title").Str, expr.Str)
			}
		}
	}
	return sums
}
