package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"sakur4/receipt"
)

// Turn counts one client request.
func (m *Metrics) Turn(r *receipt.Receipt) {
	m.requests.WithLabelValues(string(r.Mode), string(r.Outcome)).Inc()
	m.turns.WithLabelValues(string(r.Status)).Inc()
	m.sessions.turn(r)

	m.reused.Add(known(r.Reused))
	m.prefilled.Add(known(r.Prefilled))
	m.generated.Add(known(r.Generated))
	m.prefillTime.Add(known(r.PrefillMS) / 1000)
	add(m.primed, r.Primed)

	m.overhead.Observe(r.Timing.Overhead / 1000)
	m.observeWaits(r.Timing)
	if ms := r.Timing.FirstToken; ms != nil {
		m.firstToken.Observe(*ms / 1000)
	}
	if r.Prompt != nil && r.Window > 0 {
		m.windowUse.Observe(float64(*r.Prompt) / float64(r.Window))
	}

	if r.Simulated {
		m.simulated.Set(1)
	}
	if r.WindowStopped {
		m.windowStops.Inc()
	}
	if miss := r.Miss; miss != nil {
		m.misses.WithLabelValues(string(miss.Cause)).Inc()
		add(m.readAgain.WithLabelValues(string(miss.Cause)), miss.Tokens)
	}
	if cut := r.Cut; cut != nil {
		m.cuts.WithLabelValues(cut.Method, during(cut.InPause)).Inc()
		add(m.evicted, cut.Tokens)
	}
	if recall := r.Recall; recall != nil {
		add(m.passages, recall.Passages)
		add(m.anchors, recall.Anchors)
		add(m.recalled, recall.Tokens)
	}
	if shadow := r.Shadow; shadow != nil {
		add(m.estimatedPrefilled, shadow.Prefilled)
		m.estimatedSaved.Add(float64(shadow.Saved))
		if shadow.WouldCut {
			m.estimatedCuts.Inc()
		}
	}
	for _, fault := range r.Faults {
		m.faults.WithLabelValues(string(fault.Part)).Inc()
	}
}

// Background counts tokens that the proxy prefilled in a pause, or with its
// probe. Turn leaves Receipt.Background out of the total, since it was counted here.
func (m *Metrics) Background(tokens int) {
	add(m.background, tokens)
}

func (m *Metrics) observeWaits(t receipt.Timing) {
	add(m.waits.WithLabelValues("counting"), t.Counting/1000)
	add(m.waits.WithLabelValues("queued"), t.Queued/1000)
	add(m.waits.WithLabelValues("priming"), t.Priming/1000)
}

func during(pause bool) string {
	if pause {
		return "pause"
	}
	return "request"
}

func add[N int | float64](c prometheus.Counter, n N) {
	c.Add(known(&n))
}

// known returns what a figure adds to a counter. An unknown one adds nothing,
// and so does a negative one, which would make the counter panic.
func known[N int | float64](n *N) float64 {
	if n == nil || *n < 0 {
		return 0
	}
	return float64(*n)
}
