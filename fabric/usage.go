package fabric

import (
	"context"
	"time"
)

// AppendUsage adds an opaque record to a session's usage. next makes it from the latest one, or from nil.
// Like a committed episode it belongs to no tenant.
func (s *Store) AppendUsage(ctx context.Context, scope Scope, next func(latest []byte) ([]byte, error)) error {
	return failed("record usage", s.write(ctx, func(c conn) error {
		record, err := c.latestUsage(scope)
		if err == nil {
			record, err = next(record)
		}
		if err != nil {
			return err
		}
		return c.exec(`INSERT INTO usages (project, session, at, record) VALUES (?, ?, ?, ?)`, scope.Project, scope.Session, time.Now(), sealed(record))
	}))
}

// LatestUsage returns a session's last record, or nil.
func (s *Store) LatestUsage(ctx context.Context, scope Scope) (record []byte, err error) {
	err = s.read(ctx, func(c conn) error {
		record, err = c.latestUsage(scope)
		return err
	})
	return record, failed("read usage", err)
}

func (c conn) latestUsage(scope Scope) (record []byte, err error) {
	_, err = c.query(`SELECT record FROM usages WHERE project = ? AND session = ? ORDER BY id DESC LIMIT 1`, scope.Project, scope.Session).
		one((*sealed)(&record))
	return record, err
}
