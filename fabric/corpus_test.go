package fabric

import (
	"context"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// A corpus makes agent chats whose words follow Zipf's law over 200,000 of them, so that a query's common
// terms are in most episodes. An episode averages about 700 bytes.
type corpus struct {
	dice *rand.Rand
	zipf *rand.Zipf
}

func newCorpus(seed uint64) corpus {
	dice := rand.New(rand.NewPCG(seed, 0))
	return corpus{dice, rand.NewZipf(dice, 1.1, 10, 200_000)}
}

func (c corpus) text(words int) string {
	var text []byte
	for i := range words {
		for rank := c.zipf.Uint64() + 80; rank > 0; rank /= 80 {
			text = append(text, "bcdfghklmnprstvz"[rank%16], "aeiou"[rank%80/16])
		}
		text = append(text, "         \n"[i%10])
	}
	return string(text)
}

func (c corpus) chat(scope Scope, episodes int) []Episode {
	lines := make([]string, episodes)
	for i := range lines {
		switch {
		case i%10 == 0:
			lines[i] = "user: " + c.text(5+c.dice.IntN(40))
		case i%2 == 1:
			lines[i] = "assistant: " + c.text(10+c.dice.IntN(100))
		default:
			lines[i] = "tool: " + c.text(1+int(c.dice.ExpFloat64()*260))
		}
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
