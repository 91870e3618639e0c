package receipt

// Totals sums receipts. Turns with unknown figures are counted apart.
type Totals struct {
	Turns      int `json:"turns"`
	Unknown    int `json:"turns_unknown"`
	Cuts       int `json:"cuts"`
	Reused     int `json:"tokens_reused"`
	Prefilled  int `json:"tokens_prefilled"`
	Primed     int `json:"tokens_primed"`
	Background int `json:"tokens_background"`
	// Observed counts the turns that have a Shadow, and Saved sums their estimates.
	Observed   int     `json:"turns_observed"`
	Saved      int     `json:"estimated_tokens_saved"`
	OverheadMS float64 `json:"overhead_ms"`
	Simulated  bool    `json:"simulated,omitzero"`
}

// Sum adds up receipts.
func Sum(receipts []Receipt) Totals {
	t := Totals{Turns: len(receipts)}
	for _, r := range receipts {
		if r.Reused == nil || r.Prefilled == nil {
			t.Unknown++
		} else {
			t.Reused, t.Prefilled, t.Primed = t.Reused+*r.Reused, t.Prefilled+*r.Prefilled, t.Primed+r.Primed
		}
		if r.Cut != nil {
			t.Cuts++
		}
		if r.Shadow != nil {
			t.Observed, t.Saved = t.Observed+1, t.Saved+r.Shadow.Saved
		}
		t.Background += r.Background
		t.OverheadMS += r.Timing.Overhead
		t.Simulated = t.Simulated || r.Simulated
	}
	return t
}

// ReuseShare returns the share of prompt tokens that no client waited for, and whether it is known.
func (t Totals) ReuseShare() (float64, bool) {
	all := t.Reused + t.Prefilled
	return max(0, float64(t.Reused-t.Primed)) / float64(max(all, 1)), all > 0
}
