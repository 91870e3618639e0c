package main

import (
	"context"
	"fmt"
	"slices"
)

const (
	minChunk       = 16 // n_cache_reuse: shorter than a digest, longer than a chance match
	questionsEach  = 6  // for each place, at each depth
	exchangeTokens = 55 // about; it only sets how much a cut keeps
)

// A pair is one question, put to the shifted cache and to a fresh prefill of the same tokens.
type pair struct {
	chat           uint64
	cuts           int
	place          string
	shifted, fresh answer
}

// A chain is one chat that grows and is cut again and again in the same slot.
type chain struct {
	chat
	*author
	shifted, fresh slot
	window         int
	tokens         []int // what the shifted slot holds of the chat
}

// runChain asks its questions after each number of cuts in depths.
func runChain(ctx context.Context, shifted, fresh slot, seed uint64, window int, depths []int) ([]pair, error) {
	c := chain{author: newAuthor(seed), shifted: shifted, fresh: fresh, window: window}
	for range headFacts {
		c.head = append(c.head, c.fact())
	}
	c.tail = []exchange{{reply: "Gladly. Tell me about them."}}

	var pairs []pair
	for cuts := range slices.Max(depths) + 1 {
		step := c.shift
		if cuts == 0 {
			// Uncut, the chat is asked at about the length that a cut leaves.
			step = func(ctx context.Context) error { return c.grow(ctx, window/2) }
		}
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("cut %d: %w", cuts, err)
		}
		if !slices.Contains(depths, cuts) {
			continue
		}
		asked, err := c.compare(ctx, pair{chat: seed, cuts: cuts})
		if err != nil {
			return nil, fmt.Errorf("questions after cut %d: %w", cuts, err)
		}
		pairs = append(pairs, asked...)
	}
	return pairs, nil
}

// grow adds exchanges until the chat has at least size tokens, and prefills them.
func (c *chain) grow(ctx context.Context, size int) (err error) {
	cached := len(c.tokens)
	for len(c.tokens) < size {
		c.tail = append(c.tail, c.exchange())
		if c.tokens, err = c.shifted.render(ctx, c.messages()); err != nil {
			return err
		}
	}
	_, err = c.shifted.complete(ctx, c.tokens, cached, map[string]any{"cache_prompt": cached > 0})
	return err
}

// shift fills the window, then cuts as the proxy does: it keeps the head and a third to a half of the
// window, and appends a digest to the newest message.
func (c *chain) shift(ctx context.Context) error {
	if err := c.grow(ctx, c.window*7/8); err != nil {
		return err
	}
	keep := c.window/3 + c.IntN(c.window/6)
	evicted := c.cut(min(len(c.tail)-digestFacts, keep/exchangeTokens))
	kept, err := c.shifted.render(ctx, c.messages())
	if err != nil {
		return err
	}
	newest := c.exchange()
	newest.digest = c.sample(evicted, digestFacts)
	c.tail = append(c.tail, newest)
	if c.tokens, err = c.shifted.render(ctx, c.messages()); err != nil {
		return err
	}
	_, err = c.shifted.complete(ctx, c.tokens, len(kept), map[string]any{"n_cache_reuse": minChunk})
	return err
}

// compare prefills the chat afresh and puts the same questions to both caches.
func (c *chain) compare(ctx context.Context, p pair) (pairs []pair, err error) {
	if _, err := c.fresh.complete(ctx, c.tokens, 0, map[string]any{"cache_prompt": false}); err != nil {
		return nil, err
	}
	for i, facts := range c.facts() {
		p.place = places[i]
		for _, f := range c.sample(facts, questionsEach) {
			if p.shifted, err = c.shifted.ask(ctx, c.messages(), len(c.tokens), f); err != nil {
				return nil, err
			}
			if p.fresh, err = c.fresh.ask(ctx, c.messages(), len(c.tokens), f); err != nil {
				return nil, err
			}
			pairs = append(pairs, p)
		}
	}
	return pairs, nil
}
