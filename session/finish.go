package session

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"sakur4/chat"
	"sakur4/evict"
	"sakur4/recall"
	"sakur4/receipt"
)

// Ending is how the upstream request went.
type Ending struct {
	Outcome receipt.Outcome
	Status  int
	// Reply is nil unless the server answered.
	Reply      *chat.Reply
	FirstToken time.Time
	// Err is why the turn failed or was refused, if the proxy knows.
	Err error
}

// Finish records the turn and issues its receipt.
func (t *Turn) Finish(e Ending) {
	t.counted()
	if err := t.conv.err; err != nil && e.Outcome == receipt.Complete {
		t.fault(receipt.Counter, fmt.Errorf("sizes are estimates: %w", err))
	}
	t.readEnding(e)
	r := &t.receipt
	r.Window, r.Simulated, r.Status = t.server.Window, t.server.Simulated, receipt.Unknown
	t.reportCut()
	t.survive(func() {
		t.conv.precision = estimated
		r.Breakdown, r.Estimated = t.breakdown(), t.conv.guessed || !t.server.Counts()
		if t.lease != nil && e.Status == http.StatusOK {
			t.account()
		}
		if t.caller.Observed {
			t.estimateShadow()
		}
	})
	t.release()
	r.Timing.Total = milliseconds(time.Since(t.arrived))
	t.survive(func() { t.record(e) })

	t.config.Log.Info("turn", "session", r.Session, "summary", r)
	t.config.Log.Debug("receipt", "receipt", (*receipt.Whole)(r))
	if t.config.OnReceipt != nil {
		t.config.OnReceipt(r)
	}
}

func (t *Turn) readEnding(e Ending) {
	r := &t.receipt
	r.Outcome, r.HTTPStatus = e.Outcome, e.Status
	if e.Reply != nil && slices.Contains([]int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}, e.Status) {
		t.accepted = e.Status == http.StatusOK
		t.backend.Answered(t.caller.Key, t.accepted)
	}
	if e.Outcome == receipt.Failed {
		t.server.Doubt()
	}
	if refusal, ok := errors.AsType[*chat.Error](e.Err); ok && refusal.Status < 500 {
		t.fault(receipt.Request, e.Err)
	} else if e.Err != nil {
		t.fault(receipt.Upstream, e.Err)
	}
	if e.Reply == nil {
		return
	}
	// The server's own message may quote the prompt, so the receipt has only its status.
	if e.Outcome == receipt.Failed && e.Err == nil {
		t.fault(receipt.Upstream, fmt.Errorf("the server reported an error, with status %d", e.Status))
	}
	if strings.Contains(e.Reply.Failure, "Context size has been exceeded") && t.lease != nil {
		t.lease.PoolFilled()
	}
	u := e.Reply.Usage
	r.Prompt, r.Reused, r.Prefilled, r.Generated, r.PrefillMS = u.Prompt, u.Reused, u.Prefilled, u.Generated, u.PrefillMS
	if !e.FirstToken.IsZero() {
		r.Timing.FirstToken = new(milliseconds(e.FirstToken.Sub(t.arrived)))
	} else if u.PrefillMS != nil {
		r.Timing.FirstToken = new(milliseconds(t.forwarded.Sub(t.arrived)) + *u.PrefillMS)
	}
	if content, ok := e.Reply.Content(); ok {
		t.reply = &content
	}
	r.WindowStopped = e.Reply.MayBeCutShort() && u.Prompt != nil && u.Generated != nil &&
		t.server.Window > 0 && *u.Prompt+*u.Generated >= t.server.Window-1
}

// breakdown sizes the forwarded prompt by category.
func (t *Turn) breakdown() receipt.Breakdown {
	plan := t.view.plan
	b := receipt.Breakdown{Anchors: plan.NoteTokens(evict.Anchor), Memory: plan.NoteTokens(evict.Memory), Digests: plan.NoteTokens(evict.Digest)}
	// A prompt that was refused or sent uncut may be many windows long.
	if t.conv.precision == exact {
		plan.Tokens(t.conv, 2*max(t.server.Window, 16384))
	}
	b.System, b.Tools = t.conv.headParts()
	t.conv.precision = estimated
	b.History = max(0, plan.Tokens(t.conv, 1<<40)-b.Total())
	return b
}

func (t *Turn) reportCut() {
	r := &t.receipt
	if t.last != nil {
		r.Background = int(t.last.pause.prefilled.Swap(0))
	}
	if t.cut != nil {
		r.Cut = t.cut.receipt
	} else if t.offered != nil && (t.last == nil || t.last.plan.Gap != t.view.plan.Gap) {
		r.Cut = t.offered
	}
	if r.Cut == nil {
		r.Cut = t.forgottenCut()
	}
}

// account compares the server's figures with what was expected, and learns from them.
func (t *Turn) account() {
	r, state := &t.receipt, &t.state
	t.explain()
	now := t.sent()
	t.chats.Add(t.chat, now)

	state.Stopped = r.WindowStopped
	state.Pace.Reasons = state.Pace.Reasons || t.reply != nil && t.reply.Reasoning != ""
	if r.Generated != nil {
		state.Pace.LongestReply = max(state.Pace.LongestReply, *r.Generated)
	}
	if t.parent >= 0 && t.parent < t.conv.Len()-1 {
		const recent = 32
		growth, grown := state.Pace.Growth, t.tokensAfter(t.parent+1)
		state.Debt = recall.Repaid(state.Debt, grown)
		state.Pace.Growth = append(slices.Clip(growth[max(0, len(growth)+1-recent):]), grown)
	}
	if r.Prompt == nil {
		return
	}
	state.Prompt, state.Measured = *r.Prompt, !r.Estimated
	unexplained := *r.Prompt - r.Breakdown.Total()
	if r.Estimated {
		state.Drift = 0
	} else {
		state.Drift = unexplained - t.conv.sizeMedia(t.view.plan, unexplained-state.Drift)
	}
	if !t.server.Counts() || t.parent < 0 || t.cut != nil {
		if !slices.ContainsFunc(t.view.plan.Spans(t.conv), func(s evict.Span) bool { return t.conv.mediaBytes(s) > 0 }) {
			t.server.Calibrate(size(t.conv.prompt(t.view.plan))+len(t.request.Tools), *r.Prompt)
		}
	}
	r.Breakdown.History = max(0, r.Breakdown.History+*r.Prompt-r.Breakdown.Total())
}

// record stores the turn, unless it is private or the server has not accepted its key.
func (t *Turn) record(e Ending) {
	var marks []keyedMark
	if t.caller.Rewrites() && t.from.view != nil && e.Status == http.StatusOK {
		marks = append(t.unsaved, t.ownMarks()...)
		for _, m := range marks {
			t.marks.Add(m.key, m.mark)
		}
	}
	if !t.mayStore() {
		return
	}
	t.storeSpelling()
	turn := &entry{path: t.newPath(), view: t.view, marks: marks, receipt: t.receipt}
	turn.head = t.headTexts()
	if t.reply != nil && len(t.steps) > 0 {
		reply := episodeOf(t.steps[len(t.steps)-1].child(*t.reply), t.steps[0].node, *t.reply)
		reply.Aborted = e.Outcome != receipt.Complete
		turn.reply, turn.bytes = &reply, turn.bytes+len(t.reply.Text)+len(t.reply.Reasoning)
	}
	var err error
	if waiting, failure := t.journal.state(); waiting > 0 && failure != nil {
		err = failure // turns are stored in their order
	} else {
		t.receipt.ID, err = t.journal.write(turn)
	}
	if err != nil {
		t.fault(receipt.Store, fmt.Errorf("the turn was not stored when it ended: %w", err))
		turn.receipt = t.receipt
		t.journal.keep(turn)
	}
}

// newPath returns the messages that are not known to be stored. The last one is
// always among them, since storing it marks the session's live branch.
func (t *Turn) newPath() path {
	p := path{scope: t.scope}
	from := len(t.steps) - 1
	for from > 0 && t.steps[from-1].id() == 0 {
		from--
	}
	for i := max(from, 0); i < len(t.steps); i++ {
		e := episodeOf(t.steps[i], t.steps[0].node, *t.conv.content(i))
		e.Tool, e.Output, e.At = t.conv.toolOf(i), evict.IsOutput(t.conv, i), t.arrived
		p.steps, p.episodes, p.bytes = append(p.steps, t.steps[i]), append(p.episodes, e), p.bytes+len(t.conv.messages[i].Raw)+200
	}
	return p
}

// headTexts returns what the tree leaves out: the tools, and then each system message, as JSON.
func (t *Turn) headTexts() []string {
	head := []string{string(t.request.Tools)}
	for _, m := range t.request.System {
		head = append(head, string(m))
	}
	for i, m := range t.request.Messages {
		for _, aside := range m.Asides {
			if i >= t.parent {
				head = append(head, string(aside))
			}
		}
	}
	return head
}
