package session

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// view is a plan that turns share for as long as it does not change.
type view struct {
	plan   evict.Plan
	stored atomic.Int64 // its fabric.PlanID, once it has one
}

// mark is what a turn leaves on its last message for the requests that extend it.
type mark struct {
	view *view
	markState
}

// markState is stored as JSON under these names, as evict.Plan is under its own.
type markState struct {
	Pace evict.Pace `json:"pace"`
	// Drift is how much larger the server found the prompt than the sum of its rounds.
	Drift    int  `json:"drift,omitzero"`
	Prompt   int  `json:"prompt,omitzero"`
	Measured bool `json:"measured,omitzero"`
	// Stopped is set when the window ended the reply.
	Stopped bool `json:"stopped,omitzero"`
	// Debt is the recalled text that the chat has not yet grown to make up for.
	Debt int `json:"debt,omitzero"`
	// Shrunk is set once the client has replaced an old tool result with less.
	Shrunk bool `json:"shrunk,omitzero"`
	// ResultBytes, Stubs and Version tell a chat whose results were shrunk from another chat.
	ResultBytes int         `json:"result_bytes,omitzero"`
	Stubs       int         `json:"stubs,omitzero"`
	Version     fabric.Hash `json:"version"`
	Lineage     lineage     `json:"lineage,omitzero"`
	// compacted is set for the one turn that first came with a compacted history.
	compacted bool
	// On an offered cut, Evicted is the exact hash of the last evicted message.
	Evicted fabric.Hash  `json:"evicted,omitzero"`
	Cut     *receipt.Cut `json:"cut,omitempty"`
}

// The kinds of mark on a message.
const (
	exactMark = "exact"
	nodeMark  = "node"
	// offerMark holds a cut that was made after the message, in a pause or for one of its continuations.
	offerMark = "offer"
)

func (t *Turn) markKey(kind string, at fabric.Hash) fabric.Hash {
	return fabric.Sum(t.viewKey[:], []byte(kind), at[:])
}

// findView takes over the plan of the latest earlier turn on the request's path.
func (t *Turn) findView(ctx context.Context) {
	t.viewKey = fabric.Sum(fmt.Appendf(nil, "%q %q %d %t", t.caller.Session, t.request.Model, t.server.Window, t.trusted))
	t.parent, t.from = -1, &mark{view: &view{}}
	leaf, shrunk := len(t.steps)-1, false
	if i, m := t.deepestMark(ctx, exactMark, -1); m != nil {
		t.parent, t.from = i, m
	}
	// Only a rewritten history lacks a mark in its last two rounds. Call ids repeat
	// across chats, so it is the same chat only if its results got smaller.
	if leaf >= 0 && t.parent < evict.RoundAt(t.conv, leaf).From-1 && t.steps[leaf].resultBytes > 0 {
		if i, m := t.deepestMark(ctx, nodeMark, t.parent); m != nil &&
			t.steps[i].shrankSince(m) && (i < leaf || m.Version == t.steps[i].version) {
			t.parent, t.from, shrunk = i, m, true
		}
	}
	t.view, t.state = t.from.view, t.from.markState
	t.state.Shrunk = t.state.Shrunk || shrunk
	t.followCompaction()
}

// deepestMark looks for a kind of mark from the end of the path back to, but not at, floor.
func (t *Turn) deepestMark(ctx context.Context, kind string, floor int) (int, *mark) {
	var keys []fabric.Hash
	var remembered *mark
	i := len(t.steps) - 1
	for ; i > floor && remembered == nil; i-- {
		at := t.steps[i].exact
		if kind == nodeMark {
			at = t.steps[i].node
		}
		key := t.markKey(kind, at)
		if remembered, _ = t.marks.Get(key); remembered == nil {
			keys = append(keys, key)
		}
	}
	if n, m := t.storedMark(ctx, keys...); m != nil {
		return len(t.steps) - 1 - n, m
	}
	return i + 1, remembered
}

// storedMark returns the first of keys that has a mark in the store.
func (t *Turn) storedMark(ctx context.Context, keys ...fabric.Hash) (int, *mark) {
	if len(keys) == 0 {
		return -1, nil
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	n, stored, err := t.store.FindMark(ctx, keys)
	m := &mark{view: &view{}}
	if err == nil && n >= 0 {
		m.view.stored.Store(int64(stored.Plan))
		m.view.plan, err = loadPlan(ctx, t.store, stored.Plan)
		err = errors.Join(err, json.Unmarshal(stored.State, &m.markState))
	}
	if err != nil {
		t.fault(receipt.Store, fmt.Errorf("reading the plan: %w", err))
	}
	if err != nil || n < 0 {
		return -1, nil
	}
	// Only an accepted key has marks in the store, and only llama-server itself can be asked beforehand.
	t.accepted = t.accepted || !t.server.Llama || t.server.Swapped
	t.marks.Add(keys[n], m)
	return n, m
}

// offerKey is where a cut made after message i is offered; before any turn, i is -1.
func (t *Turn) offerKey(i int) fabric.Hash {
	if i < 0 {
		return t.markKey(offerMark+" first", t.steps[0].exact)
	}
	return t.markKey(offerMark, t.steps[i].exact)
}

// takeOffer adopts a cut that the server already has cached, if it suits this request.
func (t *Turn) takeOffer(ctx context.Context, l evict.Limits) {
	if t.conv.Len() < 3 {
		return
	}
	offer, ok := t.marks.Get(t.offerKey(t.parent))
	if !ok {
		if _, offer = t.storedMark(ctx, t.offerKey(t.parent)); offer == nil {
			return
		}
	}
	plan := offer.view.plan
	t.conv.precision = estimated
	if end := plan.Gap.To; end <= t.view.plan.Gap.To || end >= len(t.steps) || t.steps[end-1].exact != offer.Evicted || !plan.Suits(t.conv, l) {
		return
	}
	t.view, t.state.Drift, t.offered = offer.view, offer.Drift, offer.Cut
	// A digest that rode on a sibling's newest message rides on this one's.
	stray := func(n evict.Note) bool { return n.At > t.parent && n.At >= plan.Gap.To }
	if slices.ContainsFunc(plan.Notes, stray) {
		moved := plan.Without(stray)
		for _, n := range plan.Notes {
			if stray(n) && n.Kind == evict.Digest {
				n.At = evict.Carrier(t.conv)
				moved = moved.With(n)
			}
		}
		t.setPlan(moved)
	}
}

// offer lets the continuations of message i share a cut.
func (t *Turn) offer(i int, c *cut) []keyedMark {
	if c.plan.Gap.To == 0 || c.report.Clipped > 0 {
		return nil
	}
	state := markState{Drift: c.drift, Evicted: t.steps[c.plan.Gap.To-1].exact, Cut: c.receipt}
	return []keyedMark{{t.offerKey(i), &mark{c.view, state}}}
}

func (t *Turn) setPlan(p evict.Plan) { t.view = &view{plan: p} }

type keyedMark struct {
	key fabric.Hash
	*mark
}

// ownMarks returns the marks that this turn leaves.
func (t *Turn) ownMarks() []keyedMark {
	if len(t.steps) == 0 {
		return nil
	}
	leaf := t.steps[len(t.steps)-1]
	m := &mark{t.view, t.state}
	m.ResultBytes, m.Stubs, m.Version = leaf.resultBytes, leaf.stubs, leaf.version
	marks := []keyedMark{{t.markKey(exactMark, leaf.exact), m}}
	if leaf.resultBytes > 0 {
		marks = append(marks, keyedMark{t.markKey(nodeMark, leaf.node), m})
	}
	return marks
}

// leave puts marks where the next request finds them. They go to the store
// at once if they may, so that a restarted proxy forwards the same bytes.
func (t *Turn) leave(marks []keyedMark) error {
	for _, m := range marks {
		t.marks.Add(m.key, m.mark)
	}
	if !t.mayStore() || len(marks) == 0 {
		return nil
	}
	ctx, cancel := t.journal.writing(0)
	defer cancel()
	for _, m := range marks {
		if err := savePlan(ctx, t.store, t.scope, m.view, m.stored()); err != nil {
			return fmt.Errorf("storing the plan: %w", err)
		}
	}
	return nil
}

func (m keyedMark) stored() fabric.Mark {
	state, _ := json.Marshal(m.markState)
	return fabric.Mark{Key: m.key, Plan: fabric.PlanID(m.view.stored.Load()), State: state}
}

// savePlan stores the notes' texts apart from the rest, so that plans share them.
func savePlan(ctx context.Context, store *fabric.Store, scope fabric.Scope, v *view, marks ...fabric.Mark) error {
	bare := v.plan
	bare.Notes = slices.Clone(bare.Notes)
	parts := []string{""}
	for i := range bare.Notes {
		parts, bare.Notes[i].Text = append(parts, bare.Notes[i].Text), ""
	}
	data, err := json.Marshal(bare, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	parts[0] = string(data)
	id, err := store.SavePlan(ctx, scope, parts, marks...)
	if err == nil {
		v.stored.Store(int64(id))
	}
	return err
}

func loadPlan(ctx context.Context, store *fabric.Store, id fabric.PlanID) (p evict.Plan, err error) {
	if id == 0 {
		return p, nil
	}
	parts, err := store.Plan(ctx, id)
	if err != nil {
		return p, err
	}
	if len(parts) == 0 || json.Unmarshal([]byte(parts[0]), &p) != nil || len(parts) != len(p.Notes)+1 {
		return evict.Plan{}, fmt.Errorf("plan %d is damaged", id)
	}
	for i := range p.Notes {
		p.Notes[i].Text = parts[i+1]
	}
	return p, nil
}
