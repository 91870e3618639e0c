package fabric

import (
	"context"
	"time"
)

// SlotFile says that a file in the server's slot folder may hold a session's tokens.
type SlotFile struct {
	Name, Project, Session string
	At, Restored           time.Time
}

// AddSlotFile records that the file is about to be written for the scope's session. Its earlier
// sessions stay on record, since the write may fail.
func (s *Store) AddSlotFile(ctx context.Context, scope Scope, name string) error {
	return failed("record a slot file", s.write(ctx, func(c conn) error {
		return c.exec(`INSERT INTO slot_files VALUES (?1, ?2, ?3, ?4, 0) ON CONFLICT DO UPDATE SET at = ?4`,
			name, scope.Project, scope.Session, time.Now())
	}))
}

// SlotFileRestored records that the file was loaded into the server.
func (s *Store) SlotFileRestored(ctx context.Context, name string) error {
	return failed("record a restore", s.write(ctx, func(c conn) error {
		return c.exec(`UPDATE slot_files SET restored_at = ? WHERE name = ?`, time.Now(), name)
	}))
}

// SlotFiles returns every record, newest first.
func (s *Store) SlotFiles(ctx context.Context) (files []SlotFile, err error) {
	err = s.read(ctx, func(c conn) error {
		var f SlotFile
		files, err = collect(c.query(`SELECT name, project, session, at, restored_at FROM slot_files ORDER BY at DESC`),
			&f, &f.Name, &f.Project, &f.Session, &f.At, &f.Restored)
		return err
	})
	return files, failed("list slot files", err)
}

// DropSlotFile removes the records of a file that is gone.
func (s *Store) DropSlotFile(ctx context.Context, name string) error {
	return failed("drop a slot file", s.write(ctx, func(c conn) error {
		return c.exec(`DELETE FROM slot_files WHERE name = ?`, name)
	}))
}
