package session

import (
	"cmp"
	"errors"

	"github.com/zeebo/xxh3"

	"sakur4/evict"
)

// No route of b9222 sizes an image or a sound. So each is sized by how much larger
// the first reply to it found the prompt, and until then it is taken to be like the last.
const (
	firstMediaTokens = 1024
	// leastMedia is the size below which the server must have left a part out, as b9222 does with an image in a result.
	leastMedia = 16
	// latestMedia is the key of the last size that was learned.
	latestMedia uint64 = 0x6d65646961
)

var errMedia = errors.New("a prompt with an image or a sound has no plain tokens")

// mediaKey is where the size of a part is remembered.
func mediaKey(part string) uint64 { return xxh3.HashStringSeed(part, latestMedia) }

// media returns the tokens of the span's images and sounds, and those of them that are only guessed.
func (c *conversation) media(s evict.Span) (tokens int, unsized []uint64) {
	for _, step := range c.steps[s.From:s.To] {
		for _, key := range step.media {
			n, ok := c.server.Counted(key)
			if tokens += n; !ok {
				unsized = append(unsized, key)
			}
		}
	}
	return tokens + c.guessMedia(len(unsized)), unsized
}

func (c *conversation) mediaBytes(s evict.Span) (bytes int) {
	for _, step := range c.steps[s.From:s.To] {
		bytes += step.mediaBytes
	}
	return bytes
}

// guessMedia stays well inside the window: a guess must not refuse a prompt that the server would take.
func (c *conversation) guessMedia(parts int) int {
	if parts == 0 {
		return 0
	}
	each, _ := c.server.Counted(latestMedia)
	return min(parts*cmp.Or(each, firstMediaTokens), cmp.Or(c.server.Window, 1<<20)/4)
}

// renders reports whether any of the parts takes room in a prompt, as far as is known.
func (c *conversation) renders(parts []string) bool {
	for _, part := range parts {
		if n, ok := c.server.Counted(mediaKey(part)); !ok || n >= leastMedia {
			return true
		}
	}
	return false
}

// sizeMedia shares a prompt's unexplained tokens among its new parts, and returns how many it explained so.
func (c *conversation) sizeMedia(plan evict.Plan, unexplained int) int {
	var unsized []uint64
	guessed := 0
	for _, s := range plan.Spans(c) {
		_, keys := c.media(s)
		unsized, guessed = append(unsized, keys...), guessed+c.guessMedia(len(keys))
	}
	if unsized == nil {
		return 0
	}
	each := max(0, guessed+unexplained) / len(unsized)
	for _, key := range unsized {
		c.server.Remember(key, each)
	}
	if each >= leastMedia {
		c.server.Remember(latestMedia, each)
	}
	return each*len(unsized) - guessed
}
