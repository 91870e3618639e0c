package workload

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
)

// dice makes every random choice of one conversation.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) pick[T any](from []T) T { return from[d.IntN(len(from))] }

// size is log-normal, as the sizes of files and of output are: most are small and a few are huge.
func (d dice) size(median, limit int) int {
	return max(1, min(limit, int(float64(median)*math.Exp(d.NormFloat64()))))
}

// recent prefers the end of the list, but sometimes reaches far back.
func (d dice) recent[T any](from []T) T {
	if d.IntN(10) == 0 {
		return d.pick(from)
	}
	return from[len(from)-d.size(3, len(from))]
}

// A lexicon gives the words for each blank in a template.
type lexicon map[string]func() string

var blank = regexp.MustCompile(`<[a-z]+>`)

func (l lexicon) fill(template string) string {
	return blank.ReplaceAllStringFunc(template, func(b string) string { return l[strings.Trim(b, "<>")]() })
}

func (d dice) oneOf(words []string) func() string { return func() string { return d.pick(words) } }

// sentences fills n of the templates.
func (d dice) sentences(l lexicon, templates []string, n int) string {
	var parts []string
	for range n {
		parts = append(parts, l.fill(d.pick(templates)))
	}
	return strings.Join(parts, " ")
}
