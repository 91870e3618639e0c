package main

import (
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// report prints a row for each depth and place, each depth's total, and the total of all cut chats.
func report(w io.Writer, pairs []pair, depths []int) {
	fmt.Fprintln(w, "| Shifted cuts | Fact in | Questions | Right, fresh | Right, shifted | Change, points | Log-likelihood, fresh | Change, nats | KL, nats |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|--:|--:|")
	rows := func(label string, depth func(int) bool) {
		for _, place := range slices.Concat(places, []string{"all"}) {
			row(w, label, place, slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool {
				return !depth(p.cuts) || place != "all" && p.place != place
			}))
		}
	}
	for _, depth := range depths {
		rows(fmt.Sprint(depth), func(cuts int) bool { return cuts == depth })
	}
	rows("1 or more", func(cuts int) bool { return cuts > 0 })
}

func row(w io.Writer, cuts, place string, pairs []pair) {
	if len(pairs) == 0 {
		return
	}
	fresh, _ := estimate(pairs, func(p pair) float64 { return p.fresh.percent() })
	gain, gainMargin := estimate(pairs, func(p pair) float64 { return p.shifted.percent() - p.fresh.percent() })
	logprob, _ := estimate(pairs, func(p pair) float64 { return p.fresh.logprob })
	nats, natsMargin := estimate(pairs, func(p pair) float64 { return p.shifted.logprob - p.fresh.logprob })
	kl, _ := estimate(pairs, func(p pair) float64 { return divergence(p.fresh.top, p.shifted.top) })
	fmt.Fprintf(w, "| %s | %s | %d | %.1f%% | %.1f%% | %+.1f ± %.1f | %.2f | %+.2f ± %.2f | %.3f |\n",
		cuts, place, len(pairs), fresh, fresh+gain, gain, gainMargin, logprob, nats, natsMargin, kl)
}

func (a answer) percent() float64 {
	if a.right {
		return 100
	}
	return 0
}

// estimate returns a mean and the half-width of its 95% interval. Questions about one chat share a
// cache and are not independent, so each chat counts as one observation.
func estimate(pairs []pair, value func(pair) float64) (mean, margin float64) {
	byChat := map[uint64][]float64{}
	for _, p := range pairs {
		byChat[p.chat] = append(byChat[p.chat], value(p))
	}
	var means []float64
	for _, values := range byChat {
		means = append(means, stat.Mean(values, nil))
	}
	mean, deviation := stat.MeanStdDev(means, nil)
	n := float64(len(means))
	return mean, distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(deviation, n)
}

// divergence is KL(p‖q) over the tokens that both list, with all other tokens as one outcome.
func divergence(p, q []candidate) float64 {
	var kl float64
	restP, restQ := 1.0, 1.0
	for _, a := range p {
		if i := slices.IndexFunc(q, func(b candidate) bool { return b.ID == a.ID }); i >= 0 {
			kl += math.Exp(a.Logprob) * (a.Logprob - q[i].Logprob)
			restP -= math.Exp(a.Logprob)
			restQ -= math.Exp(q[i].Logprob)
		}
	}
	if restP > 0 && restQ > 0 { // rounding can leave nothing
		kl += restP * math.Log(restP/restQ)
	}
	return kl
}
