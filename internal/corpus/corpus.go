// Package corpus makes the text of large stores for benchmarks.
package corpus

import "math/rand/v2"

// A Corpus makes agent chats whose words follow Zipf's law over 200,000 of them, so that a query's common
// terms are in most episodes. An episode averages about 700 bytes.
type Corpus struct {
	dice *rand.Rand
	zipf *rand.Zipf
}

// New returns a Corpus that gives the same text for the same seed.
func New(seed uint64) Corpus {
	dice := rand.New(rand.NewPCG(seed, 0))
	return Corpus{dice, rand.NewZipf(dice, 1.1, 10, 200_000)}
}

// Text returns so many words, ten to a line.
func (c Corpus) Text(words int) string {
	var text []byte
	for i := range words {
		for rank := c.zipf.Uint64() + 80; rank > 0; rank /= 80 {
			text = append(text, "bcdfghklmnprstvz"[rank%16], "aeiou"[rank%80/16])
		}
		text = append(text, "         \n"[i%10])
	}
	return string(text)
}

// Query returns two to eight words.
func (c Corpus) Query() string { return c.Text(2 + c.dice.IntN(7)) }

// Message returns a message for place i of a chat.
func (c Corpus) Message(i int) (role, text string) {
	switch {
	case i%10 == 0:
		return "user", c.Text(5 + c.dice.IntN(40))
	case i%2 == 1:
		return "assistant", c.Text(10 + c.dice.IntN(100))
	default:
		return "tool", c.Text(1 + int(c.dice.ExpFloat64()*260))
	}
}
