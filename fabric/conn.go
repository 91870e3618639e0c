package fabric

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mattn/go-sqlite3"
)

// maxLockWait bounds the wait for another process's lock when the context has no earlier deadline.
const maxLockWait = 5 * time.Second

// A conn is a borrowed connection. Its arguments and scan targets choose their encoding by type:
// a Hash is hidden, a sealed is sealed, and a time.Time is Unix nanoseconds.
//
// SQLite prepares a statement anew for each value of `LIMIT ?`, but not of `LIMIT +?`.
//
// Statements run without the caller's context. They are short, and watching one costs a goroutine each.
type conn struct {
	db    *sql.Conn
	codec codec
}

// sealed is a blob that passes through the codec.
type sealed []byte

// read runs fn outside a transaction: for one statement, or for rows that never change.
func (s *Store) read(ctx context.Context, fn func(conn) error) error {
	return s.borrow(ctx, s.readers, fn)
}

// snapshot runs fn on one consistent view of the store.
func (s *Store) snapshot(ctx context.Context, fn func(conn) error) error {
	return s.borrow(ctx, s.readers, func(c conn) error { return c.transact("BEGIN", fn) })
}

// write runs fn in a transaction that holds the write lock.
func (s *Store) write(ctx context.Context, fn func(conn) error) error {
	s.writes.Add(1)
	return s.borrow(ctx, s.writer, func(c conn) error {
		return c.transact("BEGIN IMMEDIATE", func(c conn) error {
			if err := c.checkEra(ctx); err != nil {
				return err
			}
			return fn(c)
		})
	})
}

// borrow lends fn a connection, and runs it again while the store is locked. SQLite's own busy wait
// cannot be interrupted, so it is kept short and repeated here, where the context can end it.
func (s *Store) borrow(ctx context.Context, pool *sql.DB, fn func(conn) error) error {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		db, err := pool.Conn(ctx)
		if err == nil {
			err = fn(conn{db, s.codec})
			_ = db.Close() // only returns it to the pool
		}
		if !hasCode(err, sqlite3.ErrBusy) {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%w: %w", err, ctx.Err())
		}
		if time.Since(start) > maxLockWait {
			return err
		}
	}
}

func hasCode(err error, code sqlite3.ErrNo) bool {
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && e.Code == code
}

func (c conn) transact(begin string, fn func(conn) error) error {
	if err := c.exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = c.exec("ROLLBACK") // fails if SQLite has already rolled back, as on a full disk
		}
	}()
	if err := fn(c); err != nil {
		return err
	}
	err := c.exec("COMMIT")
	committed = err == nil
	return err
}

func (c conn) exec(query string, args ...any) error {
	_, err := c.db.ExecContext(context.Background(), query, c.encode(args)...)
	return err
}

// insert returns the new row's id, or 0 if a conflict clause left the table as it was.
func (c conn) insert(query string, args ...any) (int64, error) {
	result, err := c.db.ExecContext(context.Background(), query, c.encode(args)...)
	if err != nil {
		return 0, err
	}
	if n, err := result.RowsAffected(); n == 0 {
		return 0, err
	}
	return result.LastInsertId()
}

// A query is a statement with its arguments, not yet run.
type query struct {
	conn
	text string
	args []any
}

func (c conn) query(text string, args ...any) query { return query{c, text, c.encode(args)} }

// each scans every row into dest and calls fn after each.
func (q query) each(fn func() error, dest ...any) error {
	rows, err := q.db.QueryContext(context.Background(), q.text, q.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	targets := q.decoders(dest)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := fn(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans the query's only row into dest, and reports whether there was one.
func (q query) one(dest ...any) (found bool, err error) {
	err = q.each(func() error { found = true; return nil }, dest...)
	return found, err
}

// collect returns a copy of *row for each row. dest points into *row.
func collect[T any](q query, row *T, dest ...any) (rows []T, err error) {
	err = q.each(func() error { rows = append(rows, *row); return nil }, dest...)
	return rows, err
}

// column returns the values of a query's only column.
func column[T any](q query) ([]T, error) {
	var value T
	return collect(q, &value, &value)
}

func (c conn) encode(args []any) []any {
	for i, arg := range args {
		switch v := arg.(type) {
		case Hash:
			hidden := c.codec.hide(v)
			args[i] = hidden[:]
		case sealed:
			if v == nil {
				v = sealed{} // nil would be NULL
			}
			args[i] = c.codec.seal(v)
		case time.Time:
			args[i] = v.UnixNano()
		}
	}
	return args
}

// scanFunc is an sql.Scanner for a column of type T.
type scanFunc[T any] func(T) error

func (f scanFunc[T]) Scan(src any) error {
	v, ok := src.(T)
	if !ok {
		return fmt.Errorf("got a %T, want a %T", src, v)
	}
	return f(v)
}

func (c conn) decoders(dest []any) []any {
	targets := make([]any, len(dest))
	for i, target := range dest {
		switch p := target.(type) {
		case *Hash:
			target = scanFunc[[]byte](func(b []byte) error {
				copy(p[:], b)
				*p = c.codec.reveal(*p)
				return nil
			})
		case *sealed:
			// The driver hands over a copy of each blob, so it can be kept.
			target = scanFunc[[]byte](func(b []byte) (err error) { *p, err = c.codec.open(b); return err })
		case *time.Time:
			target = scanFunc[int64](func(ns int64) error { *p = time.Unix(0, ns); return nil })
		}
		targets[i] = target
	}
	return targets
}

// jsonInts writes a list for json_each, which lets one prepared statement take any number of ids.
func jsonInts[T ~int64](ids []T) string {
	list := []byte{'['}
	for _, id := range ids {
		list = append(strconv.AppendInt(list, int64(id), 10), ',')
	}
	return string(append(bytes.TrimSuffix(list, []byte{','}), ']'))
}

// jsonHashes writes a list of hidden hashes for json_each and unhex.
func (c conn) jsonHashes(hashes []Hash) string {
	list := []byte{'['}
	for _, h := range hashes {
		list = append(strconv.AppendQuote(list, c.codec.hide(h).String()), ',')
	}
	return string(append(bytes.TrimSuffix(list, []byte{','}), ']'))
}

// label packs a name and an id into one blob.
func label(name, id string) sealed {
	return append(append(binary.AppendUvarint(nil, uint64(len(name))), name...), id...)
}

func splitLabel(b sealed) (name, id string) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return "", ""
	}
	return string(b[n:][:size]), string(b[n:][size:])
}

// orNow returns t, or the present if t is unset.
func orNow(t time.Time) time.Time {
	if t.IsZero() {
		return time.Now().Round(0)
	}
	return t
}

// failed names the step that err, if any, came from.
func failed(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", step, err)
}
