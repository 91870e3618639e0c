package fabric

import (
	"context"
	"errors"
	"time"
)

// scrubPatience is how long a scrub waits for reads that began before it.
const scrubPatience = 30 * time.Second

// scrub rebuilds the file and empties its log. Nothing less removes old bytes: secure_delete misses the
// copies that SQLite leaves behind when it moves rows between pages.
func (c conn) scrub() error {
	// The copy is as large as the store, and holds only what the store is to keep.
	err := c.exec(`PRAGMA temp_store = FILE; VACUUM`)
	if err := errors.Join(err, c.exec(`PRAGMA temp_store = MEMORY`)); err != nil {
		return err
	}
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		var busy bool
		switch _, err := c.query(`PRAGMA wal_checkpoint(TRUNCATE)`).one(&busy, new(int), new(int)); {
		case err != nil:
			return err
		case !busy:
			return nil
		case time.Since(start) > scrubPatience:
			return errors.New("another program keeps reading the store")
		}
	}
}

// scrub leaves no bytes of deleted or overwritten rows in the store's files.
func (s *Store) scrub(ctx context.Context) error {
	if s.path == inMemory {
		return nil
	}
	var era Era
	err := s.borrow(ctx, s.writer, func(c conn) (err error) {
		if era, err = c.era(); err != nil {
			return err
		}
		return c.scrub()
	})
	if err != nil {
		return err
	}
	return s.write(context.WithoutCancel(ctx), func(c conn) error { return c.exec(`UPDATE vault SET unscrubbed = 0 WHERE era = ?`, era) })
}

// resumeScrub finishes the work of a process that died. If the store is locked, that process may be alive and at it.
func (s *Store) resumeScrub(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	if err := s.scrub(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		s.log.Warn("the store's files may still hold what was forgotten or encrypted", "err", err)
	}
}
