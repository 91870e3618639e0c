package backend

import (
	"context"
	"slices"
)

// Tokens yields a prompt's tokens. It is called only when they are needed, since it asks the server.
type Tokens func() ([]int32, error)

// Arrival describes a request that is about to take a slot.
type Arrival struct {
	// Head is the system prompt, tools and first message, and Whole the entire prompt.
	Head, Whole             Tokens
	HeadTokens, WholeTokens int
	// Extends is set when the prompt holds all that the chat last sent and generated.
	Extends bool
}

// LeastHead is the size below which a head is not worth a side request.
const LeastHead = 256

// MakeWay keeps chats from costing each other their cache. llama-server hands a
// prompt whichever cached chat opens the same way, and that chat loses the rest.
func (l *Lease) MakeWay(ctx context.Context, a Arrival) error {
	if !l.Traits().RAMCache {
		return nil
	}
	var exposed, inTheWay, sharesSlots, switched bool
	var parked [][]int32
	l.state(func(c *cacheState) {
		parked, sharesSlots, switched = slices.Clone(c.parked), l.sharesSlots(), c.last != l.chat
		for _, key := range c.chats.Keys() {
			h, _ := c.chats.Peek(key)
			if size := h.prompt + h.generated; key != l.chat && size > 0 && !h.running {
				// The server leaves a chat alone that a prompt shares less than a quarter of.
				exposed = exposed || size <= 4*a.HeadTokens
				inTheWay = inTheWay || !h.displaced && 10*size > a.WholeTokens
			}
		}
	})
	switch {
	case l.before.prompt == 0:
		if a.HeadTokens < LeastHead || !exposed && len(parked) == 0 {
			return nil
		}
		return l.preserve(ctx, a.Head)
	case sharesSlots && l.before.displaced:
		return l.bringBack(ctx, a, inTheWay, parked)
	case !sharesSlots && switched && exposed:
		// Another chat may have taken this one's slot, or may be about to lose its own.
		if err := l.preserve(ctx, a.Head); err != nil {
			return err
		}
		whole, err := a.Whole()
		if err != nil {
			return err
		}
		return l.fetch(ctx, whole)
	}
	return nil
}

// preserve copies to RAM whichever cached prompt the server would hand to head.
func (l *Lease) preserve(ctx context.Context, head Tokens) error {
	tokens, err := head()
	if err != nil {
		return err
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if err := l.touch(ctx, tokens, 1); err != nil {
		return err
	}
	return l.copyToRAM(ctx, tokens)
}

// bringBack lets the server find a chat in its RAM cache. It looks there only
// when no slot opens the same way, and loads the chat only into free room.
func (l *Lease) bringBack(ctx context.Context, a Arrival, inTheWay bool, parked [][]int32) error {
	if a.Extends {
		parked = nil
	}
	if inTheWay || len(parked) > 0 || l.Slots > 1 {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	// An older entry wins unless a later one keeps a larger share of itself. A
	// parked head keeps nearly all, so it is moved behind a chat that may not.
	for _, head := range parked {
		if err := l.touch(ctx, head, 1); err != nil {
			return err
		}
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Repeat readies the slot for the very prompt that it last read, if that got a
// reply of one token. A build before b9231 would abort on it with a recurrent model.
func (l *Lease) Repeat(ctx context.Context, whole Tokens) error {
	if l.Traits().Kind != Recurrent || !l.Before().Warm || l.before.generated > 0 {
		return nil
	}
	tokens, err := whole()
	if err != nil || len(tokens) < 2 {
		return err
	}
	_, err = l.prime(ctx, withNonce(tokens[:len(tokens)-1]), anySlot)
	return err
}
