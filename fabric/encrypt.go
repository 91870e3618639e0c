package fabric

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"
)

// ErrInUse is returned by [Encrypt] while another process has the store open.
var ErrInUse = errors.New("another process has the store open")

// Encrypt encrypts the store at path in one transaction, and then removes the old bytes from its files. If that
// is cut short, the next [Open] finishes it. It reports false for a store that already has this key.
//
// It needs the store to itself, since a process without the key would go on writing plain text.
func Encrypt(ctx context.Context, path string, key *Key) (changed bool, err error) {
	s, err := Open(ctx, path, Options{Key: key})
	if err == nil {
		return false, s.Close()
	}
	if !errors.Is(err, ErrNotEncrypted) {
		return false, err
	}
	if s, err = Open(ctx, path, Options{}); err != nil {
		return false, err
	}
	defer s.Close()
	if err := s.encrypt(ctx, key); err != nil {
		return false, failed("encrypt "+path, err)
	}
	return true, failed("the store is encrypted, but its files may hold plain text until it is next opened", s.scrub(context.WithoutCancel(ctx)))
}

func (s *Store) encrypt(ctx context.Context, key *Key) error {
	// Every open connection holds a shared lock on the file, even an idle one.
	if err := s.readers.Close(); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := s.borrow(waiting, s.writer, func(c conn) error {
		return c.transact(`PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE`, func(c conn) error { return c.encrypt(ctx, key) })
	})
	if hasCode(err, sqlite3.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
		return ErrInUse
	}
	return err
}

func (c conn) encrypt(ctx context.Context, key *Key) error {
	v := newVault(key)
	k := newKeyed(key, v.salt)
	segments, err := c.segments()
	if err != nil {
		return err
	}
	for _, g := range segments {
		err := c.rewriteSegment(g, func(entries []entry) ([]entry, error) {
			for i := range entries {
				entries[i].key = k.hideTerm(entries[i].key)
			}
			return entries, ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	err = c.db.Raw(func(driver any) error {
		db := driver.(*sqlite3.SQLiteConn)
		return errors.Join(
			db.RegisterFunc("seal", k.seal, false),
			db.RegisterFunc("hide", func(h []byte) []byte { return new(k.hide(Hash(h)))[:] }, true),
			db.RegisterFunc("hide_term", func(key int64) int64 { return int64(k.hideTerm(termKey(key))) }, true))
	})
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := c.encryptTable(ctx, t); err != nil {
			return failed(t.name, err)
		}
	}
	return c.exec(`UPDATE vault SET salt = ?, proof = ?, unscrubbed = 1`, v.salt, v.proof)
}

func (c conn) encryptTable(ctx context.Context, t table) error {
	var changes []string
	for function, names := range map[string]columns{"seal": t.sealed, "hide": t.hidden, "hide_term": t.terms} {
		for _, name := range names {
			changes = append(changes, fmt.Sprintf(`%q = CASE WHEN %[1]q NOTNULL THEN %s(%[1]q) END`, name, function))
		}
	}
	if changes == nil {
		return nil
	}
	update := `UPDATE ` + t.name + ` SET ` + strings.Join(changes, ", ")
	var withoutRowid bool
	if _, err := c.query(`SELECT wr FROM pragma_table_list(?)`, t.name).one(&withoutRowid); err != nil || withoutRowid {
		return errors.Join(err, c.exec(update))
	}
	// SQLite keeps what one statement overwrites in memory, so the large tables go a little at a time.
	for after := int64(math.MinInt64); ctx.Err() == nil; {
		done, err := column[int64](c.query(update+` WHERE rowid IN (SELECT rowid FROM `+t.name+` WHERE rowid > ? ORDER BY rowid LIMIT 256) RETURNING rowid`, after))
		if err != nil || len(done) == 0 {
			return err
		}
		after = slices.Max(done)
	}
	return ctx.Err()
}
