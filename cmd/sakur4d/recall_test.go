package main

import (
	"database/sql"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecallIndexesWhatWasLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	command := func(args ...string) {
		if err := run(t.Context(), append(args, "--db", path, "--backend", "embedded"), io.Discard, t.Output()); err != nil {
			t.Fatal(err)
		}
	}
	command("commit", "work", strings.Repeat("walrus ", 5000))
	db, _ := sql.Open("sqlite3", path)
	defer db.Close()
	if _, err := db.Exec(`DELETE FROM segments; DELETE FROM buckets`); err != nil {
		t.Fatal(err)
	}
	command("recall", "walrus")
	var segments int
	if err := db.QueryRow(`SELECT count(*) FROM segments`).Scan(&segments); err != nil || segments != 1 {
		t.Error(segments, err)
	}
}
