// Package metrics turns receipts into Prometheus metrics.
//
// The totals carry no session label, so they outlive the per-session series,
// which are capped and expire. A figure that the server did not report moves
// no metric, and no metric holds chat text.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sakur4/receipt"
)

// Metrics is the proxy's registry. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry
	sessions *sessions

	reused, prefilled, primed, background, generated prometheus.Counter
	evicted, recalled, passages, anchors             prometheus.Counter
	prefillTime, windowStops                         prometheus.Counter
	estimatedPrefilled, estimatedCuts                prometheus.Counter

	requests, turns, misses, readAgain, cuts, faults, waits *prometheus.CounterVec

	overhead, firstToken, windowUse prometheus.Histogram
	simulated, estimatedSaved       prometheus.Gauge
}

// New returns metrics with every known series at zero, so that rate() sees the first event of each.
func New() *Metrics {
	registry, sessions := prometheus.NewRegistry(), newSessions()
	registry.MustRegister(sessions, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	histogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}

	m := &Metrics{
		registry: registry,
		sessions: sessions,

		reused:     counter("sakur4_tokens_reused_total", "Prompt tokens of client turns that the server took from its cache (cache_n)."),
		prefilled:  counter("sakur4_tokens_prefilled_total", "Prompt tokens of client turns that the server read (prompt_n)."),
		primed:     counter("sakur4_tokens_primed_total", "Tokens that the proxy's own requests prefilled while a client waited. The server then counts them as reused."),
		background: counter("sakur4_tokens_background_total", "Tokens that the proxy prefilled in a pause, or to probe the cache."),
		generated:  counter("sakur4_tokens_generated_total", "Tokens of replies to clients."),
		evicted:    counter("sakur4_tokens_evicted_total", "Tokens that cuts took out of prompts."),
		recalled:   counter("sakur4_tokens_recalled_total", "Tokens of passages and anchors added to prompts."),
		passages:   counter("sakur4_recalled_passages_total", "Passages recalled into prompts."),
		anchors:    counter("sakur4_recalled_anchors_total", "Anchors added to prompts."),

		requests:    counters("sakur4_requests_total", "Client turns, by what the proxy was allowed to do and how they ended.", "mode", "outcome"),
		turns:       counters("sakur4_turns_total", "Client turns, by how the server's cache served them.", "status"),
		misses:      counters("sakur4_misses_total", "Turns on which the server read tokens that it had read before.", "cause"),
		readAgain:   counters("sakur4_tokens_read_again_total", "Tokens that the server read again.", "cause"),
		cuts:        counters("sakur4_cuts_total", "Cuts, by method and by whether they were made during a request or in a pause.", "method", "during"),
		faults:      counters("sakur4_faults_total", "Failures that a turn went on in spite of, or ended with.", "part"),
		windowStops: counter("sakur4_window_stops_total", "Replies that ended because the window was full."),

		prefillTime: counter("sakur4_prefill_seconds_total", "Time that the server spent reading the prompts of client turns."),
		waits:       counters("sakur4_wait_seconds_total", "Time spent waiting for the server before forwarding.", "phase"),
		overhead: histogram("sakur4_overhead_seconds", "The proxy's own work before it forwards a request.",
			.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1),
		firstToken: histogram("sakur4_first_token_seconds", "Time from a request's arrival to its first token.",
			.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320),
		windowUse: histogram("sakur4_window_use_ratio", "The share of the context window that a prompt filled.",
			.1, .2, .3, .4, .5, .6, .7, .8, .9, .95, 1),

		simulated:          gauge("sakur4_simulated", "1 once a turn came from the embedded backend: this process's figures are simulated."),
		estimatedPrefilled: counter("sakur4_estimated_tokens_prefilled_total", "Observe-only estimate of the tokens that the server would have read under the proxy's cuts."),
		estimatedCuts:      counter("sakur4_estimated_cuts_total", "Observe-only estimate of the cuts that the proxy would have made."),
		estimatedSaved:     gauge("sakur4_estimated_tokens_saved", "Observe-only estimate of the tokens saved since the start. It falls on a turn where the proxy would have cost more."),
	}
	for _, mode := range []receipt.Mode{receipt.Managed, receipt.Passthrough, receipt.Private, receipt.Observed} {
		zero(m.requests, []receipt.Outcome{receipt.Complete, receipt.Aborted, receipt.Refused, receipt.Failed}, string(mode))
	}
	for _, method := range []string{"shift", "checkpoint", "prefix", "retraction"} {
		zero(m.cuts, []string{during(false), during(true)}, method)
	}
	zero(m.turns, receipt.Statuses)
	zero(m.misses, receipt.Causes)
	zero(m.readAgain, receipt.Causes)
	zero(m.faults, receipt.Parts)
	m.observeWaits(receipt.Timing{})
	return m
}

// zero creates a series for each value of a vector's last label.
func zero[S ~string](vec *prometheus.CounterVec, last []S, first ...string) {
	for _, value := range last {
		vec.WithLabelValues(append(first, string(value))...)
	}
}

// Handler serves the metrics in Prometheus's formats.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
