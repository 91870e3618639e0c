package fabric

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// A search inverts the unindexed tail itself, so the tail stays small. An episode weighs its bytes and
	// a fixed amount for its row.
	smallestBatch = 16 << 10
	largestBatch  = 1 << 20
	rowWeight     = 256

	mergeRatio     = 4        // a segment is merged with the later ones once together they are this much larger
	largestSegment = 16 << 20 // bounds the memory and the time that a merge takes

	indexPause = 250 * time.Millisecond // lets a burst of writes become one batch
	closeGrace = time.Second            // how long Close lets indexing go on; the next writer does the rest
)

// startIndexer indexes in the background after each write. The function that it returns stops it.
func (s *Store) startIndexer() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	closing := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-s.unindexed:
			case <-closing:
				if len(s.unindexed) == 0 {
					return
				}
				continue
			}
			select {
			case <-time.After(indexPause):
			case <-closing:
			}
			if err := s.index(ctx); err != nil && ctx.Err() == nil {
				s.log.Warn("indexing failed; search is slower until it succeeds", "err", err)
			}
			s.checkpoint(ctx)
		}
	})
	return sync.OnceFunc(func() {
		close(closing)
		defer time.AfterFunc(closeGrace, cancel).Stop()
		running.Wait()
		cancel()
	})
}

// checkpoint moves the log into the database file after every so many writes. SQLite would do that inside
// some unlucky request's commit, and make it wait for the disk.
func (s *Store) checkpoint(ctx context.Context) {
	const every = 64
	if s.writes.Load() < every {
		return
	}
	s.writes.Store(0)
	err := s.read(ctx, func(c conn) error { return c.exec(`PRAGMA wal_checkpoint(PASSIVE)`) })
	if err != nil && ctx.Err() == nil {
		s.log.Warn("checkpoint failed", "err", err)
	}
}

// index writes and merges segments until there is nothing left to do.
func (s *Store) index(ctx context.Context) error {
	for {
		var before, replaced []segment
		var next draft
		var era Era
		err := s.snapshot(ctx, func(c conn) (err error) {
			if era, err = c.era(); err != nil {
				return err
			}
			if before, err = c.segments(); err != nil {
				return err
			}
			if replaced = mergeable(before); replaced == nil {
				next, err = c.draftTail(indexed(before))
				return err
			}
			entries, err := c.entries(replaced)
			next = newDraft(replaced[0].after, indexed(replaced), entries)
			return err
		})
		if err != nil || next.buckets == nil {
			return err
		}
		err = s.write(During(ctx, era), func(c conn) error {
			// If another process changed the index meanwhile, the draft is dropped.
			if now, err := c.segments(); err != nil || !slices.Equal(now, before) {
				return err
			}
			for _, g := range replaced {
				if err := c.deleteSegment(g); err != nil {
					return err
				}
			}
			return c.putSegment(next)
		})
		if err != nil && !errors.Is(err, ErrForgotten) {
			return err
		}
	}
}

// mergeable returns the longest run of newest segments that is due for a merge, or nil.
func mergeable(segments []segment) (run []segment) {
	total := 0
	for i, g := range slices.Backward(segments) {
		if total += g.size; total > largestSegment {
			break
		}
		if total >= mergeRatio*g.size && i < len(segments)-1 {
			run = segments[i:]
		}
	}
	return run
}

// draftTail inverts the next batch of episodes. The draft is empty if they are still too few.
func (c conn) draftTail(after EpisodeID) (draft, error) {
	var ids []EpisodeID
	var id EpisodeID
	var size, weight int
	err := c.query(`SELECT id, size FROM episodes WHERE id > ? ORDER BY id LIMIT +?`, after, largestBatch/rowWeight).each(func() error {
		if weight < largestBatch {
			ids, weight = append(ids, id), weight+size+rowWeight
		}
		return nil
	}, &id, &size)
	if err != nil || weight < smallestBatch {
		return draft{}, err
	}
	entries, err := c.invert(ids)
	return newDraft(after, ids[len(ids)-1], entries), err
}
