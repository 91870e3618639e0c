package session

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sakur4/fabric"
	"sakur4/receipt"
)

// journal writes the turns of one era to the store. Those that the store refuses wait in memory and are tried again.
type journal struct {
	era fabric.Era
	*backlog
}

func newJournal(store *fabric.Store, log *slog.Logger) *journal {
	return &journal{backlog: &backlog{store: store, log: log}}
}

// backlog is what the journals of all eras share.
type backlog struct {
	store  *fabric.Store
	log    *slog.Logger
	latest atomic.Pointer[Manager] // see [Manager.current]

	mu      sync.Mutex
	waiting []*entry
	timer   *time.Timer
	closed  bool
	failure error // of the latest write

	draining sync.Mutex
}

const (
	// mostWaiting bounds, in bytes, the turns that wait for the store.
	mostWaiting = 64 << 20
	retryEvery  = time.Second
)

// path is the messages of a request that may not be stored yet.
type path struct {
	scope    fabric.Scope
	steps    []*step
	episodes []fabric.Episode
	bytes    int
}

// entry is a whole turn.
type entry struct {
	path
	era     fabric.Era // set once it waits
	head    []string
	reply   *fabric.Episode
	view    *view
	marks   []keyedMark
	receipt receipt.Receipt
}

// writing bounds a write while a client waits. Once the store has failed, it is hardly waited for.
func (j *journal) writing(bytes int) (context.Context, context.CancelFunc) {
	patience := 500 * time.Millisecond
	if _, failure := j.state(); failure != nil {
		patience = 20 * time.Millisecond
	}
	return context.WithTimeout(fabric.During(context.Background(), j.era), patience+time.Duration(bytes)*time.Microsecond)
}

func (j *journal) state() (waiting int, failure error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.waiting), j.failure
}

func (j *journal) record(p path) error {
	ctx, cancel := j.writing(p.bytes)
	defer cancel()
	return j.recordPath(ctx, p)
}

func (j *journal) recordPath(ctx context.Context, p path) error {
	if len(p.steps) == 0 {
		return nil
	}
	ids, err := j.store.Record(ctx, p.scope, p.steps[0].parent.id(), p.episodes)
	for i, id := range ids {
		if err == nil {
			p.steps[i].episode.Store(int64(id))
		}
	}
	return err
}

// write stores a turn while its client waits, and returns its id.
func (j *journal) write(e *entry) (int64, error) {
	ctx, cancel := j.writing(e.bytes)
	defer cancel()
	return j.attempt(ctx, e)
}

// retry stores a turn that nobody waits for. It is patient, since one that always ran out of time would
// hold up all that follow it.
func (j *journal) retry(e *entry) error {
	ctx, cancel := context.WithTimeout(fabric.During(context.Background(), j.era), 2*time.Second+20*time.Duration(e.bytes)*time.Microsecond)
	defer cancel()
	_, err := j.attempt(ctx, e)
	return err
}

func (j *journal) attempt(ctx context.Context, e *entry) (id int64, err error) {
	if id, err = j.writeWhole(ctx, e); errors.Is(err, fabric.ErrForgotten) {
		id, err = j.writeWhatRemains(ctx, e)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = err
	return id, err
}

// writeWhatRemains stores a turn that began before something was forgotten. Its plan may quote that, so it
// is left out. If its own history is gone, so is the turn, until the client sends it again.
func (j *journal) writeWhatRemains(ctx context.Context, e *entry) (int64, error) {
	era, err := j.store.Era(ctx)
	if err != nil {
		return 0, err
	}
	ctx = fabric.During(ctx, era)
	if err := j.recordPath(ctx, e.path); errors.Is(err, fabric.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return j.recordTurn(ctx, e)
}

func (j *journal) writeWhole(ctx context.Context, e *entry) (int64, error) {
	if err := j.recordPath(ctx, e.path); err != nil {
		return 0, err
	}
	var marks []fabric.Mark
	for _, m := range append(slices.Clip(e.marks), keyedMark{mark: &mark{view: e.view}}) {
		if m.view.stored.Load() == 0 && !m.view.plan.IsZero() {
			if err := savePlan(ctx, j.store, e.scope, m.view); err != nil {
				return 0, err
			}
		}
		marks = append(marks, m.stored())
	}
	return j.recordTurn(ctx, e, marks[:len(e.marks)]...)
}

func (j *journal) recordTurn(ctx context.Context, e *entry, marks ...fabric.Mark) (id int64, err error) {
	turn := fabric.Turn{Scope: e.scope, At: e.receipt.At, Head: e.head, Plan: fabric.PlanID(e.view.stored.Load())}
	if len(e.steps) > 0 {
		turn.Leaf = e.steps[len(e.steps)-1].id()
	}
	if turn.Receipt, err = json.Marshal(e.receipt, jsontext.AllowInvalidUTF8(true)); err != nil {
		return 0, err
	}
	id, _, err = j.store.RecordTurn(ctx, turn, e.reply, marks...)
	return id, err
}

// keep holds a turn until the store takes it.
func (j *journal) keep(e *entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.era, j.waiting = j.era, append(j.waiting, e)
	bytes := 0
	for i, w := range slices.Backward(j.waiting) {
		if bytes += w.bytes + 4096; bytes > mostWaiting && i < len(j.waiting)-1 {
			j.log.Error("gave up on turns that the store would not take", "turns", i+1)
			j.waiting = slices.Clone(j.waiting[i+1:])
			break
		}
	}
	if j.timer == nil && !j.closed {
		j.timer = time.AfterFunc(retryEvery, j.drain)
	}
}

func (j *journal) drain() {
	j.draining.Lock()
	defer j.draining.Unlock()
	for e := j.oldest(); e != nil; e = j.oldest() {
		if (&journal{e.era, j.backlog}).retry(e) != nil {
			break
		}
		j.mu.Lock()
		j.waiting = slices.DeleteFunc(j.waiting, func(w *entry) bool { return w == e })
		j.mu.Unlock()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.timer = nil; len(j.waiting) > 0 && !j.closed {
		j.timer = time.AfterFunc(retryEvery, j.drain)
	}
}

func (j *journal) oldest() *entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.waiting) == 0 {
		return nil
	}
	return j.waiting[0]
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed, j.failure = true, nil
	if j.timer != nil {
		j.timer.Stop()
	}
	j.mu.Unlock()
	j.drain()
	if waiting, failure := j.state(); waiting > 0 {
		j.log.Error("turns could not be stored", "turns", waiting, "error", failure)
	}
}

// unstored returns the receipts of the waiting turns that match, newest first.
func (j *journal) unstored(f fabric.TurnFilter) []receipt.Receipt {
	j.mu.Lock()
	defer j.mu.Unlock()
	var receipts []receipt.Receipt
	for _, e := range slices.Backward(j.waiting) {
		if f.ID == 0 && (f.Session == "" || f.Session == e.scope.Session) && (f.Project == "" || f.Project == e.scope.Project) &&
			(f.Tenants == nil || slices.Contains(f.Tenants, e.scope.Tenant)) {
			receipts = append(receipts, e.receipt)
		}
	}
	return receipts
}
