package main

import (
	"math"
	"strings"
	"testing"

	"sakur4/bench/internal/api"
	"sakur4/internal/llamatest"
)

func TestChainShiftsOrSaysItDidNot(t *testing.T) {
	chain := func(kind llamatest.Kind) ([]pair, error) {
		url := api.Server(llamatest.Start(t, kind, "-np", "2", "-c", "8192", "--cache-ram", "0").URL)
		return runChain(t.Context(), slot{url, 0}, slot{url, 1}, 1, 2048, []int{maxDigests + 3})
	}
	pairs, err := chain(llamatest.Dense)
	if err != nil || len(pairs) != headFacts+2*questionsEach {
		t.Errorf("plain attention: %d questions, %v", len(pairs), err)
	}
	if _, err := chain(llamatest.SWA); err == nil || !strings.Contains(err.Error(), "can this model shift") {
		t.Errorf("a sliding window cannot shift, but got %v", err)
	}
}

func TestEstimateCountsEachChatOnce(t *testing.T) {
	pairs := []pair{{chat: 1, cuts: 0}, {chat: 1, cuts: 2}, {chat: 2, cuts: 2}, {chat: 3, cuts: 3}}
	mean, margin := estimate(pairs, func(p pair) float64 { return float64(p.cuts) })
	if want := 4.3027 / math.Sqrt(3); mean != 2 || math.Abs(margin-want) > 1e-3 {
		t.Errorf("got %v ± %v, want 2 ± %v", mean, margin, want)
	}
}

func TestDivergence(t *testing.T) {
	p := []candidate{{1, math.Log(0.5)}, {2, math.Log(0.3)}}
	q := []candidate{{3, math.Log(0.6)}, {1, math.Log(0.25)}}
	if got, want := divergence(p, q), 0.5*math.Log(0.5/0.25)+0.5*math.Log(0.5/0.75); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}
