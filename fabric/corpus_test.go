package fabric

import (
	"context"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"sakur4/internal/corpus"
)

// A writer makes episodes of the benchmarks' text.
type writer struct{ corpus.Corpus }

func newCorpus(seed uint64) writer { return writer{corpus.New(seed)} }

func (c writer) text(words int) string { return c.Text(words) }

func (c writer) chat(scope Scope, episodes int) []Episode {
	lines := make([]string, episodes)
	for i := range lines {
		role, text := c.Message(i)
		lines[i] = role + ": " + text
	}
	return script(scope, lines...)
}

// noise is an embedder that costs nothing, so that the store's share is what is measured.
type noise struct{}

func (noise) Model() string { return "noise" }

func (noise) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		dice, v := rand.New(rand.NewPCG(xxh3.HashString(text), 0)), make([]float32, 384)
		for i := range v {
			v[i] = dice.Float32() - 0.5
		}
		vectors = append(vectors, v)
	}
	return vectors, nil
}
