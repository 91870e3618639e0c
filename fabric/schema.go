package fabric

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/mattn/go-sqlite3"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration.
var schemaVersion = func() int {
	files, _ := migrations.ReadDir("migrations")
	last, _ := goose.NumericComponent(files[len(files)-1].Name())
	return int(last)
}()

const applicationID = 0x53414b34 // "SAK4", in the file's header

// migrate brings the schema up to date. A current store is only read, so it opens during a write lock.
func (s *Store) migrate(ctx context.Context, create bool) error {
	for attempt := 0; ; attempt++ {
		version, err := s.version(ctx)
		switch {
		case hasCode(err, sqlite3.ErrNotADB), hasCode(err, sqlite3.ErrCorrupt):
			return fmt.Errorf("not a Sakur4 store, or a damaged one: %w", err)
		case err != nil, version == schemaVersion:
			return err
		case version > schemaVersion:
			return fmt.Errorf("its schema is version %d and this sakur4d knows up to %d; upgrade sakur4d", version, schemaVersion)
		case version == 0 && !create:
			return ErrNoStore
		}
		// Two processes may both find the store new. One of them fails here, and then finds the work done.
		if err := s.upgrade(ctx); err == nil || attempt == 5 {
			return failed("migrate", err)
		}
		time.Sleep(10 * time.Millisecond << attempt)
	}
}

// version returns the schema's version, which is 0 for an empty database.
func (s *Store) version(ctx context.Context) (version int, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		var id, objects, versioned int
		_, err := c.query(`SELECT (SELECT * FROM pragma_application_id), count(*), count(*) FILTER (WHERE name = ?)
			FROM sqlite_schema`, goose.DefaultTablename).one(&id, &objects, &versioned)
		if err == nil && id != applicationID && (id != 0 || objects > 0) {
			return errors.New("not a Sakur4 store: it is another program's SQLite database")
		}
		if versioned > 0 {
			_, err = c.query(`SELECT coalesce(max(version_id), 0) FROM ` + goose.DefaultTablename).one(&version)
		}
		return err
	})
	return version, err
}

func (s *Store) upgrade(ctx context.Context) error {
	err := s.borrow(ctx, s.writer, func(c conn) error {
		return c.exec(fmt.Sprintf("PRAGMA journal_mode = WAL; PRAGMA application_id = %d", applicationID))
	})
	if err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, files)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
