package session

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"sakur4/backend"
	"sakur4/chat"
	"sakur4/evict"
)

// precision says what to do about text that the server has not counted yet.
type precision int

const (
	atMost    precision = iota // a token is at least a byte
	estimated                  // go by the server's earlier counts
	exact                      // ask the server, and wait
)

// framing bounds what a template adds to one message, and preamble what it adds to the head.
const framing, preamble = 64, 1024

// counter sizes text with the server's template and tokenizer.
type counter struct {
	ctx       context.Context
	server    *backend.Server
	precision precision
	counts    map[uint64]int
	waited    time.Duration
	// guessed is set once an exact count was wanted and not had; err says why, if the server should have given it.
	guessed bool
	err     error
}

// ask times a call to the server.
func (c *counter) ask(call func() error) error {
	began := time.Now()
	err := call()
	c.waited += time.Since(began)
	return err
}

// known returns the count under key, asking the server for it if the precision allows.
func (c *counter) known(key uint64, count func() (int, error)) (int, bool) {
	if n, ok := c.counts[key]; ok {
		return n, true
	}
	n, ok := c.server.Counted(key)
	if !ok && c.precision == exact {
		if !c.server.Counts() || c.err != nil {
			c.guessed = true
			return 0, false
		}
		if n, c.err = count(); c.err != nil {
			c.guessed = true
			return 0, false
		}
		c.server.Remember(key, n)
		ok = true
	}
	if ok {
		c.counts[key] = n
	}
	return n, ok
}

func (c *counter) guess(bytes, extra int) int {
	if c.precision == atMost && c.server.Counts() {
		return bytes + extra
	}
	return c.server.Estimate(bytes)
}

// Measure implements evict.Chat.
func (c *counter) Measure(text string) int {
	if text == "" {
		return 0
	}
	if n, ok := c.known(xxh3.HashString(text), func() (int, error) { return c.tokenized(text) }); ok {
		return n
	}
	return c.guess(len(text), 0)
}

func (c *counter) tokenized(text string) (n int, err error) {
	// Past this size no tokenizer fits it in the window, and counting it would take seconds.
	if len(text) > 16*max(c.server.Window, 8192) {
		return len(text) / 4, nil
	}
	err = c.ask(func() error {
		tokens, err := c.server.Tokenize(c.ctx, text, false)
		n = len(tokens)
		return err
	})
	return n, err
}

// opener stands before a round that is counted alone, since most templates want a user message first.
var opener = []chat.Raw{chat.Say(chat.User, "x")}

// Tokens implements evict.Chat.
func (c *conversation) Tokens(s evict.Span, clips []evict.Clip) int {
	media, _ := c.media(s)
	return c.textTokens(s, clips) + media
}

func (c *conversation) textTokens(s evict.Span, clips []evict.Clip) int {
	n, ok := c.known(c.spanKey(s, clips), func() (int, error) {
		messages := c.items(clips, nil, s)
		if s.From == 0 {
			return c.count(slices.Concat(c.request.System, messages), true)
		}
		n, err := c.count(slices.Concat(opener, messages), false)
		return max(n-c.openerTokens(), len(messages)), err
	})
	if ok {
		return n
	}
	messages, bytes, extra := c.items(clips, nil, s), 0, 0
	if s.From == 0 {
		messages, bytes, extra = slices.Concat(c.request.System, messages), len(c.request.Tools), len(c.request.Tools)+preamble
	}
	if c.precision == atMost && c.server.Counts() {
		return bytes + size(messages) + extra + framing*max(len(messages), s.To-s.From)
	}
	return c.guess(max(0, bytes+size(messages)-c.mediaBytes(s)), 0)
}

func (c *conversation) spanKey(s evict.Span, clips []evict.Clip) uint64 {
	key := xxh3.HashSeed(c.request.TemplateOptions(), xxh3.HashString(c.request.Dialect.Name))
	mix := func(a, b uint64) {
		var data [16]byte
		binary.LittleEndian.PutUint64(data[:], a)
		binary.LittleEndian.PutUint64(data[8:], b)
		key = xxh3.HashSeed(data[:], key)
	}
	if s.From == 0 {
		mix(hashAll(c.request.System), xxh3.Hash(c.request.Tools))
	}
	for i := s.From; i < s.To; i++ {
		mix(c.hashes[i].Lo, hashAll(c.messages[i].Asides))
	}
	for _, clip := range clips {
		if s.Has(clip.At) {
			mix(uint64(clip.At-s.From), uint64(clip.Keep))
		}
	}
	return key
}

func hashAll(messages []chat.Raw) (hash uint64) {
	for _, m := range messages {
		hash = xxh3.HashSeed(m, hash)
	}
	return hash
}

func (c *conversation) openerTokens() int {
	n, _ := c.known(xxh3.HashSeed(c.request.TemplateOptions(), 1), func() (int, error) { return c.count(opener, false) })
	return n
}

// headParts returns the tokens of the system prompt and of the tools.
func (c *conversation) headParts() (system, tools int) {
	part := func(messages []chat.Raw, withTools bool, bytes []byte, length int) int {
		if length == 0 {
			return 0
		}
		key := xxh3.HashSeed(bytes, xxh3.HashSeed(c.request.TemplateOptions(), hashAll(messages)+2))
		if n, ok := c.known(key, func() (int, error) { return c.count(slices.Concat(messages, opener), withTools) }); ok {
			return max(0, n-c.openerTokens())
		}
		return c.server.Estimate(length)
	}
	r := c.request
	return part(r.System, false, nil, size(r.System)), part(nil, true, r.Tools, len(r.Tools))
}

// count returns the size of the text of a prompt made of messages.
func (c *conversation) count(messages []chat.Raw, withTools bool) (int, error) {
	request := c.request.Template(messages, withTools)
	prompt, err := c.render(request)
	if _, refused := errors.AsType[*backend.StatusError](err); refused {
		// A template may refuse a round that it takes in its place. Its JSON is a little longer than it renders.
		prompt, err = string(request), nil
	}
	if err != nil {
		return 0, err
	}
	return c.tokenized(prompt)
}

func (c *conversation) render(request []byte) (prompt string, err error) {
	err = c.ask(func() error {
		prompt, err = c.server.Render(c.ctx, request)
		return err
	})
	return prompt, err
}

// tokens returns the tokens of a prompt, up to the marker if there is one.
func (c *conversation) tokens(messages []chat.Raw, marker string) (tokens []int32, err error) {
	for _, m := range messages {
		if c.renders(m.Media()) {
			return nil, errMedia
		}
		if marker != "" && strings.Contains(string(m), marker) {
			break
		}
	}
	prompt, err := c.render(c.request.Template(messages, true))
	if err != nil {
		return nil, err
	}
	if marker != "" {
		var found bool
		if prompt, _, found = strings.Cut(prompt, marker); !found {
			return nil, errors.New("the template leaves out a message")
		}
	}
	err = c.ask(func() error {
		tokens, err = c.server.Tokenize(c.ctx, prompt, true)
		return err
	})
	return tokens, err
}

func size(messages []chat.Raw) (bytes int) {
	for _, m := range messages {
		bytes += len(m)
	}
	return bytes
}
