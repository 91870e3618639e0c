package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// sent is what is remembered of a chat's latest prompt, to tell how the next one differs.
type sent struct {
	*view
	leaf, reply *step
	gist
	options     uint64
	systemLines []uint64
	asides      map[int]uint64
	// reasoned is set if the reply had reasoning.
	reasoned          bool
	prompt, generated int
	measured          bool // prompt is the server's figure
	ended             time.Time
	rhythm            rhythm
	pause             pause

	// These tell whether a later request was compacted from this one. named is the session that the caller gave.
	scope        fabric.Scope
	named, quote string
	trusted      bool
	lineage      lineage
}

func (s *sent) length() int { return s.leaf.depth + 1 }

func (t *Turn) sent() *sent {
	r := t.request
	s := &sent{
		view: t.view, leaf: &step{depth: -1}, asides: t.asides(), measured: t.receipt.Prompt != nil, ended: time.Now(), rhythm: t.rhythm(),
		gist: t.gist(cmp.Or(t.last, &sent{}).gist), options: xxh3.Hash(r.TemplateOptions()),
		scope: t.scope, named: t.caller.Session, trusted: t.trusted, lineage: t.state.Lineage,
	}
	if t.last != nil && t.last.system == s.system {
		s.systemLines = t.last.systemLines
	} else {
		s.systemLines, _ = t.systemLines()
	}
	if len(t.steps) > 0 {
		s.leaf = t.steps[len(t.steps)-1]
	}
	if t.reply != nil {
		s.reply, s.reasoned, s.quote = s.leaf.child(*t.reply), t.reply.Reasoning != "", quoteOf(t.reply)
	}
	s.prompt, s.generated = valueOr(t.receipt.Prompt, t.receipt.Breakdown.Total()), valueOr(t.receipt.Generated, 0)
	return s
}

func valueOr(figure *int, otherwise int) int {
	if figure == nil {
		return otherwise
	}
	return *figure
}

func (t *Turn) asides() map[int]uint64 {
	asides := map[int]uint64{}
	for i, m := range t.request.Messages {
		if m.Asides != nil && t.view.plan.Shows(i) {
			asides[i] = hashAll(m.Asides)
		}
	}
	return asides
}

// systemLines returns the hash and the length of each line of the system prompt.
func (t *Turn) systemLines() (hashes []uint64, lengths []int) {
	for _, m := range t.request.System {
		for line := range strings.SplitSeq(m.Content().Text, "\n") {
			hashes, lengths = append(hashes, xxh3.HashString(line)), append(lengths, len(line)+1)
		}
	}
	return hashes, lengths
}

// change is the first way in which the client's request fails to extend an earlier one.
type change struct {
	cause  receipt.Cause
	detail string
	// message is where the history changed; for the head, share is how much of the system prompt is as before.
	message int
	share   float64
}

func (t *Turn) change(last *sent) change {
	if t.compared.with != last {
		t.compared.with, t.compared.change = last, t.compare(last)
	}
	return t.compared.change
}

func (t *Turn) compare(last *sent) change {
	r := t.request
	if last.system != hashAll(r.System) {
		lines, lengths := t.systemLines()
		n, same, all := 0, 0, 1
		for i, length := range lengths {
			if all += length; n == i && i < len(last.systemLines) && lines[i] == last.systemLines[i] {
				n, same = n+1, same+length
			}
		}
		if !slices.Equal(lines, last.systemLines) {
			return change{cause: receipt.SystemChanged, detail: fmt.Sprintf("the client changed the system prompt at line %d", n+1), share: float64(same) / float64(all)}
		}
	}
	if last.tools != xxh3.Hash(r.Tools) {
		return change{cause: receipt.ToolsChanged, detail: "the client changed the tools, which lie at the start of the prompt", share: 1}
	}
	first := change{message: last.length()}
	if last.length() > t.conv.Len() {
		first = change{cause: receipt.HistoryEdited, detail: fmt.Sprintf("the client took the history back to message %d", t.number(t.conv.Len()-1)), message: t.conv.Len()}
	}
	for s := last.leaf; s.depth >= 0; s = s.parent {
		if s.depth >= len(t.steps) {
			continue
		}
		now := t.steps[s.depth]
		if now.wire == s.wire {
			break
		}
		switch {
		case !last.plan.Shows(s.depth) && now.node == s.node:
		case now.version != s.version:
			first = change{cause: receipt.HistoryEdited, detail: fmt.Sprintf("the client edited the history at message %d", t.number(s.depth)), message: s.depth}
		case s.reasoned && !now.reasoned:
			first = change{cause: receipt.ReasoningDropped, detail: fmt.Sprintf("the client dropped the reasoning of message %d", t.number(s.depth)), message: s.depth}
		}
	}
	for i := range min(first.message, last.length()-1, t.conv.Len()) {
		if (r.Messages[i].Asides != nil || len(last.asides) > 0) && last.plan.Shows(i) && hashAll(r.Messages[i].Asides) != last.asides[i] {
			return change{cause: receipt.HistoryEdited, detail: fmt.Sprintf("the client changed the system message after message %d", t.number(i)), message: i}
		}
	}
	return first
}

// number returns a message's place in the client's list, counting from 1.
func (t *Turn) number(i int) int {
	n := len(t.request.System) + i + 1
	for _, m := range t.request.Messages[:max(i, 0)] {
		n += len(m.Asides)
	}
	return n
}

// resentReply reports whether the request goes on from the reply that last got.
func (t *Turn) resentReply(last *sent) bool {
	return last != nil && last.reply != nil && last.length() < len(t.steps) && t.steps[last.length()].exact == last.reply.exact
}

// extendsReply reports whether the prompt should hold every token that the server has of the chat.
func (t *Turn) extendsReply(last *sent) bool {
	return t.resentReply(last) && !t.state.Pace.Reasons && t.change(last).cause == ""
}

// shared returns how many tokens the prompt has in common with last and its reply.
func (t *Turn) shared(last *sent, c change) (tokens int) {
	switch {
	case c.cause == "" && t.resentReply(last):
		return last.prompt + last.generated
	case c.cause == "":
		return last.prompt
	case c.message == 0:
		return int(c.share * float64(t.receipt.Breakdown.System))
	}
	before := t.view.plan.Without(func(n evict.Note) bool { return n.At >= c.message })
	if c.message < before.Gap.To {
		before = evict.Plan{}
		c.message = min(c.message, t.view.plan.Gap.From)
	}
	return before.Tokens(t.conv.upTo(c.message), 1<<40)
}

// tolerance is the re-reading that no one is to blame for: the end of a
// prompt is rendered anew, and checkpoints lie up to 68 tokens before it.
const tolerance = 80

// explain sets the receipt's status, and the cause of a miss.
func (t *Turn) explain() {
	r, last := &t.receipt, t.last
	var c change
	shared := -1
	if last != nil {
		if c = t.change(last); r.Cut == nil && r.Primed == 0 {
			shared = t.shared(last, c)
			if n, ok := t.lease.Predict(shared); ok {
				r.Predicted = new(min(n, max(valueOr(r.Prompt, n+1)-1, 0)))
			}
		}
	}
	if r.Reused == nil || r.Prefilled == nil {
		return
	}
	kept := max(0, *r.Reused-r.Primed)
	known := last != nil || t.parent >= 0 || t.state.compacted
	if again := t.readAgain(kept); known && again > tolerance {
		r.Miss = t.blame(c, shared, again)
	}
	switch before := t.lease.Before(); {
	case kept <= tolerance && *r.Waited() > tolerance && r.Miss != nil:
		r.Status = receipt.FullRePrefill
	case kept == 0 || kept <= tolerance && !known:
		r.Status = receipt.Cold
	case t.lease.Restored || before.Displaced:
		r.Status = receipt.WarmRestored
	default:
		r.Status = receipt.PartialReuse
	}
	took := time.Duration(0)
	if r.PrefillMS != nil && !r.Simulated {
		took = time.Duration(*r.PrefillMS * float64(time.Millisecond))
	}
	t.lease.Observe(shared, *r.Reused, *r.Prefilled, valueOr(r.Generated, 0), took)
}

// readAgain returns how many of the tokens that the client waited for were not new.
func (t *Turn) readAgain(kept int) int {
	r, last := &t.receipt, t.last
	if t.state.compacted {
		return *r.Waited() // a summary is no news either
	}
	if last == nil {
		return min(*r.Waited(), t.from.Prompt-kept)
	}
	if r.Cut != nil {
		return *r.Waited() - t.tokensAfter(min(last.length(), t.conv.Len()-1)) - cmp.Or(r.Recall, &receipt.Recall{}).Tokens
	}
	seen := last.prompt
	if t.resentReply(last) {
		// Of the reply, only what the prompt shows again can be read again.
		seen += min(last.generated, t.server.Estimate(len(t.conv.messages[last.length()].Raw)-len(t.conv.content(last.length()).Reasoning)))
	} else if c := t.change(last); c.cause != "" && c.message >= min(last.length(), t.conv.Len())-1 && c.message > 0 {
		seen = t.shared(last, c) // only the newest message differs, and that is new text
	}
	return min(*r.Waited(), seen-kept)
}

func (t *Turn) blame(c change, shared, again int) *receipt.Miss {
	r := &t.receipt
	kept := *r.Reused - r.Primed
	if kept <= tolerance && t.server.Llama {
		_ = t.server.Refresh(context.Background()) // a restart between two turns leaves no other sign
	}
	before, traits := t.lease.Before(), t.server.Traits()
	if t.last != nil && !t.request.CacheOff && !before.Restarted && (r.Cut == nil || c.cause != "" && c.message == 0) {
		if detail := t.undoable(t.last, t.last.gist); detail != "" {
			return receipt.NewUndoableMiss(cmp.Or(c.cause, receipt.HistoryEdited), detail, again)
		}
	}
	cause, detail := receipt.Unexplained, fmt.Sprintf("the server resumed at token %d, though the request extends the one before", max(kept, 0))
	switch {
	case t.request.CacheOff:
		cause, detail = receipt.CacheOff, "the request switched the server's cache off"
	case before.Restarted:
		cause, detail = receipt.ServerRestarted, "the server restarted or slept since this chat's last turn"
	case t.state.compacted:
		cause, detail = receipt.HistoryEdited, "the client compacted or trimmed the history itself"
	case c.cause == receipt.HistoryEdited && r.Cut != nil && t.parent < t.last.length()-1:
		cause, detail = c.cause, c.detail+", so the cut and its digest were made anew"
	case c.cause != "" && (r.Cut == nil || c.message == 0) && (kept > shared-1024 || c.message == 0 || r.Cut != nil):
		cause, detail = c.cause, c.detail
	case r.Cut != nil && r.Cut.Method == "retraction":
		cause, detail = receipt.OurCut, r.Cut.Reason
	case r.Cut != nil:
		cause, detail = receipt.OurCut, fmt.Sprintf("%s, so the prompt changed after message %d", r.Cut.Reason, t.number(max(t.view.plan.Gap.From-1, 0)))
	case t.lease.Contested() && kept < shared/2 && (r.Predicted == nil || *r.Predicted > kept+tolerance || !before.Warm):
		cause, detail = receipt.SlotTaken, "another chat took this one's slot, and the server kept no copy"
	case c.cause != "" && traits.Plants():
		cause, detail = receipt.NoCheckpoint, fmt.Sprintf("%s, near token %d, and the nearest checkpoint before that was at token %d", c.detail, shared, kept)
	case c.cause != "":
		cause, detail = c.cause, c.detail
	case t.droppedReasoning() >= 0:
		cause, detail = receipt.ReasoningDropped, fmt.Sprintf("the reasoning of message %d is no longer in the prompt", t.number(t.droppedReasoning()))
	case t.last != nil && t.last.options != xxh3.Hash(t.request.TemplateOptions()):
		detail = "the request's template options changed, such as chat_template_kwargs or tool_choice"
	case traits.Kind != "" && !traits.Shifts() && !t.resentReply(t.last) && t.last != nil:
		cause, detail = receipt.NoCheckpoint, fmt.Sprintf("the client did not resend the reply as generated, and the nearest checkpoint before it was at token %d", kept)
	}
	return receipt.NewMiss(cause, detail, again)
}

// droppedReasoning returns the first message of the previous user turn that had reasoning, or -1.
// Most templates that render reasoning drop it once the user speaks again.
func (t *Turn) droppedReasoning() int {
	if t.last == nil {
		return -1
	}
	first := -1
	if t.last.reasoned && t.resentReply(t.last) {
		first = t.last.length()
	}
	for i := min(t.last.length(), t.conv.Len()) - 1; i >= 0 && t.conv.messages[i].Role != chat.User; i-- {
		if t.steps[i].reasoned {
			first = i
		}
	}
	return first
}
