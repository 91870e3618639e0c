package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sakur4/fabric"
	"sakur4/recall"
)

// A chat is a conversation in a store of its own.
type chat struct {
	options
	store    *fabric.Store
	messages []recall.Message
	path     []fabric.EpisodeID
}

// messageOverhead is the tokens that a chat template adds to a message.
const messageOverhead = 5

func newChat(ctx context.Context, o options, messages []recall.Message) (*chat, error) {
	store, err := fabric.Open(ctx, ":memory:", fabric.Options{Embedder: o.embedder})
	if err != nil {
		return nil, err
	}
	episodes := make([]fabric.Episode, len(messages))
	for i, m := range messages {
		e := fabric.Episode{Node: fabric.Sum([]byte(strconv.Itoa(i))), Depth: i, Role: m.Role, Tool: m.Tool, Output: m.Output}
		e.Parts = []fabric.Part{{Text: m.Text}}
		for _, call := range m.Calls {
			name, arguments, _ := strings.Cut(call, " ")
			e.Parts = append(e.Parts, fabric.Part{Kind: fabric.PartCall, Name: name, Text: arguments})
		}
		episodes[i] = e
	}
	c := &chat{options: o, store: store, messages: messages}
	if c.path, err = store.Record(ctx, fabric.Scope{}, 0, episodes); err == nil && o.embedder != nil {
		err = c.embed(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return c, nil
}

// embed waits until every passage and word has its vector.
func (c *chat) embed(ctx context.Context) error {
	if _, err := c.embedder.Embed(ctx, []string{"hello"}); err != nil {
		return err
	}
	total := 0
	for _, id := range c.path {
		passages, err := c.store.Passages(ctx, id)
		if err != nil {
			return err
		}
		total += len(passages)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go c.store.RunEmbedder(ctx)
	for ; ; time.Sleep(100 * time.Millisecond) {
		if info, err := c.store.Info(ctx); err != nil || info.Vectors == total && info.PendingWords == 0 {
			return err
		}
	}
}

func (o options) tokens(text string) int { return int(float64(len(text)) * o.tokensPerByte) }

func text(m recall.Message) string { return m.Text + strings.Join(m.Calls, "\n") }

// tailStart returns the first of the messages before end that the prompt's tail holds.
func (c *chat) tailStart(end int) int {
	for room := c.tail; end > 1; end-- {
		if room -= c.tokens(text(c.messages[end-1])) + messageOverhead; room < 0 {
			break
		}
	}
	return end
}

// recall answers a request that adds newest to the messages before end.
func (c *chat) recall(ctx context.Context, end int, newest []recall.Message, injected map[string]bool) (recall.Result, error) {
	if !recall.Wanted(newest) {
		return recall.Result{}, nil
	}
	tail := c.tailStart(end)
	return recall.Select(ctx, c.store, recall.Request{
		// Select does not search the newest messages, so they need not be recorded.
		Path:     append(c.path[:end:end], make([]fabric.EpisodeID, len(newest))...),
		InPrompt: func(i int) bool { return i == 0 || i >= tail },
		Injected: injected,
		Newest:   newest,
		Budget:   c.budget, TokensPerByte: c.tokensPerByte,
	})
}

// A tally sums the outcomes of questions.
type tally struct {
	questions, tokens, degraded int
	evidence                    float64
}

func (t *tally) add(other tally) {
	t.questions, t.tokens, t.degraded = t.questions+other.questions, t.tokens+other.tokens, t.degraded+other.degraded
	t.evidence += other.evidence
}

// ask sends newest after the whole chat, and finds what share of evidence then reaches the model.
func (c *chat) ask(ctx context.Context, evidence []string, newest ...recall.Message) (tally, error) {
	result, err := c.recall(ctx, len(c.messages), newest, nil)
	prompt := result.Text + text(c.messages[0])
	for _, m := range c.messages[c.tailStart(len(c.messages)):] {
		prompt += text(m)
	}
	flat := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	t := tally{questions: 1, tokens: c.tokens(result.Text)}
	if result.Degraded != nil {
		t.degraded++
	}
	prompt = flat(prompt)
	for _, wanted := range evidence {
		if strings.Contains(prompt, flat(wanted)) {
			t.evidence += 1 / float64(len(evidence))
		} else if c.verbose {
			fmt.Fprintf(c.out, "  miss (%d tokens): %q lacks %.80q\n", t.tokens, newest[len(newest)-1].Text, wanted)
		}
	}
	return t, err
}

func (o options) report(name string, t tally) {
	n := float64(max(t.questions, 1))
	fmt.Fprintf(o.out, "%-28s questions %4d  evidence %.3f  tokens %4.0f  without vectors %d\n",
		name, t.questions, t.evidence/n, float64(t.tokens)/n, t.degraded)
}
