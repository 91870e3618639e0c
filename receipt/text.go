package receipt

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
)

func figure(n *int) string {
	if n == nil {
		return "unknown"
	}
	return strconv.Itoa(*n)
}

func duration(ms *float64) string {
	if ms == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.1f ms", *ms)
}

// Line sums the receipt up on one line.
func (r *Receipt) Line() string {
	line := fmt.Sprintf("%s, reused %s, prefilled %s", r.Status, figure(r.Reused), figure(r.Prefilled))
	if r.Primed > 0 {
		line += fmt.Sprintf(", primed %d", r.Primed)
	}
	if r.Outcome != Complete {
		line += fmt.Sprintf(", %s (%d)", r.Outcome, r.HTTPStatus)
	}
	if r.Cut != nil {
		line += ", cut by " + r.Cut.Method
	}
	if r.Miss != nil {
		line += ", miss: " + string(r.Miss.Cause)
	}
	if r.Shadow != nil {
		line += fmt.Sprintf(", estimated saving %d", r.Shadow.Saved)
	}
	parts := []string{line}
	for _, f := range r.Faults {
		parts = append(parts, string(f.Part))
	}
	if line = strings.Join(parts, ", fault: "); r.Simulated {
		line += " (simulated)"
	}
	return line
}

// LogValue implements slog.LogValuer.
func (r *Receipt) LogValue() slog.Value { return slog.StringValue(r.Line()) }

// Whole is a Receipt that logs all of itself.
type Whole Receipt

// LogValue implements slog.LogValuer.
func (w *Whole) LogValue() slog.Value { return slog.StringValue((*Receipt)(w).String()) }

// String returns the whole receipt, for a terminal.
func (r *Receipt) String() string {
	var out strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&out, "  %-9s "+format+"\n", append([]any{name}, args...)...)
	}
	fmt.Fprintf(&out, "turn %d of %q, %s, %s%s\n", r.ID, r.Session, r.At.Local().Format("2006-01-02 15:04:05"), r.Outcome, when(r.Simulated, " (simulated)"))
	b := r.Breakdown
	row("prompt", "%s tokens%s", figure(r.Prompt), when(r.Window > 0, fmt.Sprintf(" of a window of %d", r.Window)))
	row("", "system %d, tools %d, pins %d, memory %d, digests %d, history %d%s",
		b.System, b.Tools, b.Anchors, b.Memory, b.Digests, b.History, when(r.Estimated, " (estimated)"))
	row("cache", "%s: reused %s, prefilled %s, predicted reuse %s", r.Status, figure(r.Reused), figure(r.Prefilled), figure(r.Predicted))
	if r.Primed+r.Background > 0 {
		row("", "the proxy prefilled %d while the client waited, and %d in the pause", r.Primed, r.Background)
	}
	t := r.Timing
	row("time", "first token %s, prefill %s", duration(t.FirstToken), duration(r.PrefillMS))
	row("", "proxy %.2f ms, counting %.1f ms, queued %.1f ms, priming %.1f ms", t.Overhead, t.Counting, t.Queued, t.Priming)
	if r.Cut != nil {
		row("cut", "%s", r.Cut)
	}
	if r.Recall != nil {
		row("added", "%d recalled passages and %d pins, %d tokens", r.Recall.Passages, r.Recall.Anchors, r.Recall.Tokens)
	}
	if r.Miss != nil {
		row("miss", "%d tokens read again: %s", r.Miss.Tokens, r.Miss.Detail)
		row("remedy", "%s", r.Miss.Remedy)
	}
	if r.WindowStopped {
		row("reply", "the window stopped it, so the next request is cut first")
	}
	if r.Shadow != nil {
		row("estimate", "through the proxy's cuts: %d prefilled, %d saved%s", r.Shadow.Prefilled, r.Shadow.Saved, when(r.Shadow.WouldCut, ", with a cut here"))
	}
	for _, f := range r.Faults {
		row("fault", "%s: %s", f.Part, f.Detail)
	}
	return out.String()
}

func (c *Cut) String() string {
	return fmt.Sprintf("by %s%s: %d messages and %d tokens left, for a digest of %d, because %s", c.Method, when(c.InPause, ", in the pause"), c.Messages, c.Tokens, c.DigestTokens, c.Reason) +
		when(c.Merged, "; the digests were merged") +
		when(c.Clipped > 0, fmt.Sprintf("; %d results were clipped", c.Clipped)) +
		when(c.PastedDropped > 0, fmt.Sprintf("; %d passages of pasted output were left out", c.PastedDropped)) +
		when(c.TypedDropped > 0, fmt.Sprintf("; %d passages that the user typed were left out, oldest first and rules last, past the digests' budget", c.TypedDropped))
}

func (t Totals) String() string {
	share := "unknown"
	if s, ok := t.ReuseShare(); ok {
		share = fmt.Sprintf("%.1f%%", 100*s)
	}
	return fmt.Sprintf("%d turns, %d cuts: reused %d, prefilled %d, primed %d, in pauses %d; %s came from the cache", t.Turns, t.Cuts, t.Reused, t.Prefilled, t.Primed, t.Background, share) +
		when(t.Unknown > 0, fmt.Sprintf("; %d turns had no figures", t.Unknown)) +
		when(t.Observed > 0, fmt.Sprintf("; estimated saving %d tokens, for a measured overhead of %.2f ms a turn", t.Saved, t.OverheadMS/float64(max(t.Turns, 1)))) +
		when(t.Simulated, " (simulated)")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
