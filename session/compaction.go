package session

import (
	"context"
	"slices"
	"strings"

	"sakur4/chat"
	"sakur4/fabric"
	"sakur4/recall"
	"sakur4/receipt"
)

// A client that compacts its own history starts a new path in the tree. The path is
// tied to the old one only on evidence that it comes from there: it holds the
// reply that the old one last got.

// lineage is what a chat keeps of the paths that its client compacted away.
type lineage struct {
	// Session is the name that the chat had before.
	Session string `json:"session,omitempty"`
	// Earlier holds the last dropped message of each path.
	Earlier []fabric.EpisodeID `json:"earlier,omitempty"`
}

const (
	mostEarlier = 64
	// Less text than this could be the same in two chats by chance.
	leastKept, leastQuote = 256, 60
)

// followCompaction takes over the session and the memory of the chat that the request was compacted from.
func (t *Turn) followCompaction() {
	isNew := t.last == nil && t.parent < 0
	if t.state.compacted = false; isNew || t.last != nil && t.parent < t.last.length()-1 {
		for _, old := range slices.Backward(t.chats.Values()) {
			if dropped := t.droppedFrom(old); dropped != nil {
				earlier := old.lineage.Earlier
				t.state.Lineage = lineage{old.scope.Session, append(slices.Clip(earlier[max(0, len(earlier)+1-mostEarlier):]), dropped.id())}
				t.state.compacted = true
				break
			}
		}
	}
	if name := t.state.Lineage.Session; name != "" && t.caller.Session == "" {
		t.scope.Session, t.receipt.Session = name, name
	}
}

// droppedFrom returns the last message of old that the request leaves out, or nil if it does not come from old.
func (t *Turn) droppedFrom(old *sent) *step {
	if old.reply == nil || old.scope.Tenant != t.scope.Tenant || old.scope.Project != t.scope.Project || old.named != t.caller.Session ||
		old.trusted != t.trusted || old.length() <= len(t.steps) && old.length() > 0 && t.steps[old.leaf.depth].node == old.leaf.node {
		return nil
	}
	// Some clients keep the newest messages as they were, nearer to the start.
	for end := min(len(t.steps)-1, old.leaf.depth); end > t.parent; end-- {
		s, i, bytes := old.reply, end, 0
		for ; i >= 0 && s.depth > 0 && t.steps[i].version == s.version; s, i = s.parent, i-1 {
			bytes += saidBytes(t.conv.content(i))
		}
		if end-i >= 3 && bytes >= leastKept {
			if old.lineage.Earlier == nil && t.deletedAfter(i, s) {
				return nil
			}
			return s
		}
	}
	// Others have the model sum the chat up. But a user may paste a reply into a new chat,
	// and a title request quotes one too, so this needs a named session and an agent's head.
	if old.named == "" || old.quote == "" || t.request.Tools == nil || len(t.steps) >= old.length() {
		return nil
	}
	for i := t.parent + 1; i < len(t.steps); i++ {
		if strings.Contains(t.conv.content(i).Text, old.quote) {
			return old.leaf
		}
	}
	return nil
}

// saidBytes counts only what two messages have in common when their versions are equal: no framing or reasoning.
func saidBytes(c *chat.Content) int {
	bytes := len(strings.TrimSpace(c.Text))
	for _, call := range c.Calls {
		bytes += len(call.Arguments)
	}
	return bytes
}

// deletedAfter reports whether the request up to message i, which lies past the first, is the start of dropped's
// history. A client trims the oldest messages or puts a summary in their place, so this gap is the user's doing.
func (t *Turn) deletedAfter(i int, dropped *step) bool {
	for i > 0 && dropped.depth > i {
		dropped = dropped.parent
	}
	return i > 0 && dropped.node == t.steps[i].node
}

// quoteOf returns a line by which to know a summary. It takes the last long one, since clients strip a summary's preamble.
func quoteOf(reply *chat.Content) string {
	if reply.Calls != nil {
		return ""
	}
	for _, line := range slices.Backward(strings.Split(reply.Text, "\n")) {
		line = strings.TrimSpace(line)
		if len(line) >= leastQuote {
			return strings.Clone(line[len(line)/2-leastQuote/3 : len(line)/2+leastQuote/3]) // tags around it may go too
		}
	}
	return ""
}

// reachEarlier lets recall search what the client compacted away, as if it still opened the history.
func (t *Turn) reachEarlier(ctx context.Context, r *recall.Request) {
	if t.state.Lineage.Earlier == nil {
		return
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	earlier, err := t.store.Ancestry(ctx, t.state.Lineage.Earlier)
	if err != nil {
		t.fault(receipt.Store, err)
	}
	present := map[fabric.EpisodeID]bool{}
	for _, id := range r.Path {
		present[id] = true
	}
	earlier = slices.DeleteFunc(earlier, func(id fabric.EpisodeID) bool { return present[id] })
	inPrompt := r.InPrompt
	r.Path, r.InPrompt = append(earlier, r.Path...), func(i int) bool { return i >= len(earlier) && inPrompt(i-len(earlier)) }
}
