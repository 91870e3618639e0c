package dream

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"sakur4/cortex"
)

// Enter stops the consolidator's pass at once, and holds the next off until a quiet time after leave.
func (d *Dreamer) Enter() (leave func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.requests++
	d.stop(errRequest)
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.requests, d.quietAt = d.requests-1, time.Now()
	})
}

// leastQuiet keeps a quiet time of zero from spinning.
const leastQuiet = 250 * time.Millisecond

// Consolidate is the Idle Consolidator. Until ctx ends, it makes a pass whenever the store has something new
// and there has been no request, and no write by another process, for the quiet time. With nothing new it
// leaves the server alone, which can then go to sleep.
func (d *Dreamer) Consolidate(ctx context.Context, quiet time.Duration, log *slog.Logger) {
	quiet = max(quiet, leastQuiet)
	var dreamt time.Time // the last change that a whole pass has seen
	for wait := quiet; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		changed, err := d.lastChange(ctx)
		passing, stop := context.WithCancelCause(ctx)
		if wait = d.quietLeft(quiet, changed, stop); wait <= 0 {
			wait = quiet
			if err == nil && !changed.Equal(dreamt) {
				var r Report
				if r, err = d.Run(passing, Options{}); r.complete {
					dreamt = changed
				}
				log.Info("dream", "result", r.Summary, "notes", r.Notes)
			}
		}
		if stop(nil); err != nil && ctx.Err() == nil {
			log.Warn("the idle consolidator failed, and will try again", "error", err)
		}
	}
}

func (d *Dreamer) lastChange(ctx context.Context) (time.Time, error) {
	last, err := d.store.LastRecorded(ctx)
	indexed, indexErr := cortex.Indexed(ctx, d.store)
	for _, index := range indexed {
		if index.At.After(last) {
			last = index.At
		}
	}
	return last, errors.Join(err, indexErr)
}

// quietLeft returns how much of the quiet time is still to come, and has the next request call stop.
func (d *Dreamer) quietLeft(quiet time.Duration, changed time.Time, stop context.CancelCauseFunc) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stop = stop; d.requests > 0 {
		return quiet
	}
	if changed.After(d.quietAt) && time.Since(changed) >= 0 { // a clock that was set back must not hold it off
		d.quietAt = changed
	}
	return quiet - time.Since(d.quietAt)
}
