// Package dream keeps the Semantic Atlas current: it summarises what is new, and redoes what has gone stale.
//
// A pass needs no model, and changes only summaries, vectors and the code index: never an episode, a plan or a prompt. It
// does not run while a slot is generating. Each batch is stored as it is done, so an interruption loses little.
package dream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sakur4/fabric"
)

// Dreamer runs passes over a whole store, one at a time.
type Dreamer struct {
	store      *fabric.Store
	generating func(context.Context) bool
	turn       chan struct{} // full during a pass

	mu       sync.Mutex
	requests int
	quietAt  time.Time               // when the last request ended
	stop     context.CancelCauseFunc // of the consolidator's pass
}

// New returns a Dreamer. generating says whether the server is at work; it is nil if there is no server.
func New(store *fabric.Store, generating func(context.Context) bool) *Dreamer {
	if generating == nil {
		generating = func(context.Context) bool { return false }
	}
	return &Dreamer{store: store, generating: generating, turn: make(chan struct{}, 1), quietAt: time.Now(), stop: func(error) {}}
}

// Report says what a pass did.
type Report struct {
	Ran     bool    `json:"ran"`
	Skipped *string `json:"skipped_reason"`
	// Promoted counts new summaries, and Regenerated stale ones that were redone from the current source.
	Promoted    int `json:"promoted"`
	Regenerated int `json:"regenerated"`
	Reembedded  int `json:"reembedded"` // passages
	// Archived counts stale summaries that were dropped, because the source is gone or has another summary.
	Archived int      `json:"archived"`
	Elapsed  int64    `json:"elapsed_ms"`
	Notes    []string `json:"notes"`
	Summary  string   `json:"summary"`

	complete bool
}

// Options adjust a pass.
type Options struct {
	// Force looks at every episode again, and not only at those since the last pass.
	Force bool
	// Progress is told how many of the episodes have been looked at. It may be nil.
	Progress func(done, total int)
}

// An interruption ends a pass early, and is no failure.
type interruption string

func (i interruption) Error() string { return string(i) }

const (
	errGenerating interruption = "a slot is generating"
	errRequest    interruption = "a request came"
)

// Run makes a pass now, unless a slot is generating.
func (d *Dreamer) Run(ctx context.Context, o Options) (Report, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return Report{}, context.Cause(ctx)
	}
	began := time.Now()
	p := pass{Dreamer: d, Options: o}
	err := p.run(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	r := p.Report
	r.Elapsed, r.complete = time.Since(began).Milliseconds(), err == nil
	r.Summary = fmt.Sprintf("promoted %d, regenerated %d, re-embedded %d, archived %d in %d ms", r.Promoted, r.Regenerated, r.Reembedded, r.Archived, r.Elapsed)
	if _, interrupted := errors.AsType[interruption](err); !interrupted && !errors.Is(err, fabric.ErrForgotten) {
		return r, err
	}
	if r.Ran {
		r.Notes = append(r.Notes, fmt.Sprintf("stopped early, because %v; the next pass goes on", err))
	} else {
		r.Skipped, r.Summary = new(err.Error()), "skipped: "+err.Error()
	}
	return r, nil
}
