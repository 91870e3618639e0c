package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/internal/lazy"
	"sakur4/receipt"
)

// folding is what a turn does about folds.
type folding struct {
	// start is the message at which a fold has just opened, or 0.
	start int
	// closed is the first message that a fold has just hidden, or 0.
	closed int
}

// obey carries out what was done to the chat from outside: a plan applied, a fold opened or closed.
// A summary is stored text, so a caller that gets no pins gets no folds.
func (t *Turn) obey(ctx context.Context) {
	t.folding.closed = 0
	if !t.trusted || t.conv.Len() < 3 {
		return
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	var orders []fabric.Order
	var err error
	if !t.glance.NoOrders {
		orders, err = t.store.Orders(ctx, t.scope, t.steps[0].node)
	}
	for _, o := range orders {
		// A retry of the request that an order ends at keeps the prompt that it had.
		extends := o.End.Depth < t.conv.Len()-1 && t.steps[o.End.Depth].node == o.End.Node
		switch id := fabric.FoldID(o.ID); {
		case err != nil:
		case o.Kind == fabric.AppliedPlan && extends && t.parent <= o.End.Depth+lateMessages:
			err = t.adopt(ctx, o)
		case o.Kind == fabric.ClosedFold && extends && !t.view.plan.HasFold(id.String()):
			err = t.closeFold(ctx, o)
		case o.Kind == fabric.OpenedFold && t.last != nil && o.At.After(t.last.ended) && t.change(t.last).cause == "":
			t.folding.start = afterPlainReply(t.conv, t.last.length())
		}
	}
	if err = cmp.Or(err, t.claimFold(ctx)); err != nil {
		t.fault(receipt.Store, fmt.Errorf("reading the chat's folds: %w", err))
	}
}

// lateMessages is how many a turn that was running when a plan was applied may have added.
const lateMessages = 16

// afterPlainReply returns i, or the user's message after it if message i is a reply that calls nothing.
func afterPlainReply(c evict.Chat, i int) int {
	if i+1 < c.Len() && c.Role(i) == evict.Assistant && c.Role(i+1) == evict.User {
		return i + 1
	}
	return i
}

// adopt makes an applied plan this turn's cut, unless the chat has been cut as far.
func (t *Turn) adopt(ctx context.Context, o fabric.Order) error {
	plan, err := loadPlan(ctx, t.store, fabric.PlanID(o.ID))
	now, reply := t.view.plan, o.End.Depth+1
	isDeeper := plan.Gap.To > now.Gap.To || plan.Gap == now.Gap && t.parent <= o.End.Depth && !slices.Equal(plan.Clips, now.Clips)
	// The plan may have folded the last reply, counting on the user to speak next.
	joins := !plan.Hides(reply) || afterPlainReply(t.conv, reply) > reply
	if err != nil || !isDeeper || !joins || !plan.Suits(t.conv, evict.Limits{}) {
		return err
	}
	report := evict.Report{DigestTokens: max(0, plan.NoteTokens(evict.Digest)-now.NoteTokens(evict.Digest)), Clipped: len(plan.Clips)}
	for i := range plan.Gap.To {
		if now.Shows(i) && !plan.Shows(i) {
			report.Messages++
		}
	}
	for i, n := range plan.Notes {
		if n.At > o.End.Depth {
			plan.Notes[i].At = evict.Carrier(t.conv)
		}
	}
	t.conv.precision = exact
	c, method := t.cutOf(plan, report), t.unshiftedMethod()
	if t.mayShift(t.last) && t.findDeletion(c, t.last) {
		method = "shift"
	} else {
		c.deletion = nil
	}
	t.cut = t.describe(c, method, "a plan was applied")
	t.view, t.state.Drift = c.view, c.drift
	return nil
}

func (t *Turn) closeFold(ctx context.Context, o fabric.Order) error {
	f, err := t.store.Fold(ctx, fabric.FoldID(o.ID))
	if err != nil {
		return err
	}
	before := t.view.plan
	t.conv.precision = exact
	after, report, hidden := foldTurns(t.conv, before, f, o.Start, o.End.Depth, t.profile().Limits(cmp.Or(t.server.Window, assumedWindow), t.state.Pace, 0, 0))
	t.setPlan(after)
	if t.cut != nil {
		t.cut.view, t.cut.deletion = t.view, nil
	}
	if len(hidden) > 0 && (t.folding.closed == 0 || hidden[0].From < t.folding.closed) {
		t.folding.closed = hidden[0].From
	}
	t.conv.precision = estimated
	t.receipt.Cut = &receipt.Cut{
		Method: "retraction", Reason: f.ID.String() + " was closed", Messages: report.Messages, Tokens: max(0, tokensOf(t.conv, before)-tokensOf(t.conv, after)),
		DigestTokens: report.DigestTokens, PastedDropped: report.PastedDropped, TypedDropped: report.TypedDropped,
	}
	return nil
}

// foldTurns closes a fold that runs from message start to the reply to message last.
func foldTurns(c evict.Chat, p evict.Plan, f fabric.Fold, start, last int, l evict.Limits) (evict.Plan, evict.Report, []evict.Span) {
	span := evict.Span{From: start, To: last + 1}
	for span.To < c.Len()-1 && c.Role(span.To) == evict.Assistant {
		span.To++
	}
	hidden := evict.Foldable(c, p, span)
	p, report := evict.Close(c, p, evict.Fold{ID: f.ID.String(), Task: f.Description, Summary: f.Summary, Span: span}, hidden, l)
	return p, report, hidden
}

var foldID = lazy.MustCompile(fmt.Sprintf(`%s[0-9a-f]{%d}`, fabric.FoldPrefix, fabric.FoldDigits))

// claimFold finds a fold that the agent in this chat has just opened, under whatever session and project:
// the newest call holds its description, and that call's result its id. No other chat has both.
func (t *Turn) claimFold(ctx context.Context) error {
	round := evict.RoundAt(t.conv, t.conv.Len()-1)
	for i := max(round.From, t.parent) + 1; i < round.To && t.mayStore(); i++ {
		raw := t.conv.messages[i].Raw
		if !bytes.Contains(raw, []byte(fabric.FoldPrefix)) {
			continue
		}
		id, ok := fabric.ParseFoldID(string(foldID.Find(raw)))
		if !ok {
			continue
		}
		f, err := t.store.Fold(ctx, id)
		if err != nil || !f.IsOpen() || !t.asksFor(round.From, i, f.Description) {
			continue // most likely another store's id
		}
		claimed, err := t.store.ClaimFold(fabric.During(ctx, t.journal.era), id, t.scope, t.steps[0].node, fabric.Place{Depth: i, Node: t.steps[i].node}, round.To)
		if err != nil {
			return err
		}
		if claimed {
			t.folding.start = round.To
		}
	}
	return nil
}

// asksFor reports whether a reply among some messages has text in it, however a shell or JSON quoted that.
func (t *Turn) asksFor(from, to int, text string) bool {
	bare := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, text)
	}
	for i := from; i < to && t.conv.Role(i) == evict.Assistant; i++ {
		m := t.conv.Message(i)
		said := []string{m.Text}
		for _, call := range m.Calls {
			said = slices.AppendSeq(said, maps.Values(call.Args))
		}
		if slices.ContainsFunc(said, func(s string) bool { return strings.Contains(bare(s), bare(text)) }) {
			return true
		}
	}
	return false
}
