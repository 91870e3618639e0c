package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"sakur4/chat"
	"sakur4/internal/workload"
)

// A judge scores one conversation from what crossed the wire.
type judge struct {
	score
	conversation workload.Conversation
	sizes        []int
	window       int

	history strings.Builder // the text of every batch so far
	known   map[string]bool // the names in it
	ask     string          // the user's latest message
	prompt  string          // the text that the server last saw
}

func newJudge(c workload.Conversation, sizes []int, window int) *judge {
	return &judge{conversation: c, sizes: sizes, window: window, known: map[string]bool{}}
}

// spend adds generations to the total, and returns what they prefilled.
func (j *judge) spend(generations []generation) (tokens int) {
	for _, g := range generations {
		tokens += g.prefilled
		if g.cancelled {
			j.cancelled++
		}
	}
	j.total.add(float64(tokens), 0)
	return tokens
}

// turn scores request k, given the generations that ended while the client waited for it.
func (j *judge) turn(k int, served bool, took time.Duration, waited []generation) {
	prefilled := j.spend(waited)
	rework := max(0, prefilled-j.sizes[k])
	j.prefills = append(j.prefills, prefilled)
	j.rework.add(float64(rework), j.sizes[k])
	j.total.add(0, j.sizes[k])
	j.worst = max(j.worst, rework)

	sent := forwarded(waited)
	prompt := text(sent...)
	j.seconds.add(took.Seconds(), 1)
	if !strings.HasPrefix(prompt, j.prompt) {
		j.cutSeconds.add(took.Seconds(), 1)
	}
	j.prompt = prompt

	j.remember(j.conversation.Batches[k])
	j.askLost.count(!strings.Contains(prompt, j.ask))
	if k > workload.RuleBatch {
		j.ruleLost.count(!strings.Contains(prompt, j.conversation.Rule))
	}
	if k+1 < len(j.conversation.Batches) {
		j.checkNeeds(j.conversation.Batches[k+1][0])
	}
	if !served || !paired(sent) || !j.keepsEnds(k) {
		j.faults++
	}
}

// forwarded returns the messages of the last chat request. The proxy's primes have none.
func forwarded(generations []generation) []json.RawMessage {
	for _, g := range slices.Backward(generations) {
		if d, _ := chat.ForRoute(g.route); d != nil && d != chat.Completions && !g.cancelled {
			return translated(d, g.body)
		}
		var r request
		if json.Unmarshal(g.body, &r) == nil && len(r.Messages) > 0 && !g.cancelled {
			return r.Messages
		}
	}
	return nil
}

// translated returns a request's messages as Chat Completions would have them, in the client's order.
func translated(d *chat.Dialect, body []byte) (messages []json.RawMessage) {
	r, err := d.Parse(body)
	if err != nil {
		return nil
	}
	all := r.System
	for _, m := range r.Messages {
		all = append(append(all, m.Raw), m.Asides...)
	}
	for _, m := range all {
		messages = append(messages, json.RawMessage(m.Content().Raw()))
	}
	return messages
}

func (j *judge) remember(batch []json.RawMessage) {
	said := text(batch...)
	j.history.WriteString(said + "\n")
	maps.Copy(j.known, names(said))
	for _, m := range batch {
		if workload.Role(m) == "user" {
			j.ask = text(m)
		}
	}
}

// checkNeeds looks in the prompt for what the scripted reply to it takes from the history.
func (j *judge) checkNeeds(reply json.RawMessage) {
	for name := range names(text(reply)) {
		if j.known[name] {
			j.namesLost.count(!strings.Contains(j.prompt, name))
		}
	}
	for _, old := range replaced(reply) {
		if shows(j.history.String(), old) {
			j.editsLost.count(!shows(j.prompt, old))
		}
	}
}

// keepsEnds reports whether the prompt holds the head and the recent tail.
func (j *judge) keepsEnds(k int) bool {
	// The margin allows for a contender that counts the template's own tokens differently.
	tail := workload.TailStart(j.sizes[:k+1], workload.RecentTail(j.window)*85/100)
	return !slices.ContainsFunc(j.conversation.Messages(tail, k), func(m json.RawMessage) bool {
		return !strings.Contains(j.prompt, text(m))
	})
}
