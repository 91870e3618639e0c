package embedded

import (
	"slices"

	"sakur4/backend/shift"
)

// ramTokens stands for the default 8192 MiB, at 8 KiB a token.
const ramTokens = 1 << 20

// ramCache holds the prompts that left their slots, oldest first.
type ramCache []snapshot

// likeness measures a cached prompt against a new one, in the server's float32.
type likeness struct {
	keep       float32 // the share of the cached prompt that would survive
	similarity float32 // the share of the new prompt that is cached
}

func compare(cached, prompt []int32) likeness {
	if len(cached) == 0 {
		return likeness{keep: -1}
	}
	common := float32(shift.Common(cached, prompt))
	return likeness{common / float32(len(cached)), common / float32(len(prompt))}
}

func hasPrefix(tokens, prefix []int32) bool { return shift.Common(tokens, prefix) == len(prefix) }

// store copies the slot, unless an entry starts with its prompt, and drops the entries that it extends.
func (r *ramCache) store(s *slot) {
	if len(s.tokens) == 0 || slices.ContainsFunc(*r, func(e snapshot) bool { return hasPrefix(e.tokens, s.tokens) }) {
		return
	}
	*r = slices.DeleteFunc(*r, func(e snapshot) bool { return hasPrefix(s.tokens, e.tokens) })
	*r = append(*r, s.save())
	held := len(s.tokens)
	for i := len(*r) - 2; i >= 0; i-- {
		if held += len((*r)[i].tokens); held > ramTokens {
			*r = slices.Delete(*r, 0, i+1)
			return
		}
	}
}

// fetch moves into the slot an entry that suits the prompt better on both counts.
func (r *ramCache) fetch(s *slot, prompt []int32) {
	best, found := compare(s.tokens, prompt), -1
	for i, entry := range *r {
		if l := compare(entry.tokens, prompt); l.keep >= 0.25 && l.keep > best.keep && l.similarity > best.similarity {
			best, found = l, i
		}
	}
	if found >= 0 && s.load((*r)[found]) {
		*r = slices.Delete(*r, found, found+1)
	}
}
