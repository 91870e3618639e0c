package fabric

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes a consistent copy of the store to a new file, while others go on writing. The copy is a
// store itself, with the same key. It appears at path only when it is whole.
func (s *Store) Backup(ctx context.Context, path string) error {
	return failed("back up to "+path, s.backup(ctx, path))
}

func (s *Store) backup(ctx context.Context, path string) error {
	// SQLite would replay another store's log into the copy.
	for _, taken := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s: %w", filepath.Base(taken), fs.ErrExist)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	err = s.read(ctx, func(c conn) error {
		_, err := c.db.ExecContext(ctx, `VACUUM INTO ?`, file.Name())
		return err
	})
	if err != nil {
		return err
	}
	copied := pool(dsn(file.Name()), 1, "")
	_, err = copied.ExecContext(ctx, `PRAGMA journal_mode = WAL`) // which VACUUM INTO does not carry over
	if err := errors.Join(err, copied.Close(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
