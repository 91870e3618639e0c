package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sakur4/internal/llamatest"
)

func TestForgetRemovesARealServersSlotFiles(t *testing.T) {
	dir := t.TempDir()
	server := llamatest.Start(t, llamatest.Dense, "--slot-save-path", dir)
	for name, value := range map[string]string{
		"SAKUR4_DB": filepath.Join(t.TempDir(), "store.db"), "SAKUR4_BACKEND": server.URL, "SAKUR4_SNAPSHOT_DIR": dir,
	} {
		t.Setenv(name, value)
	}
	try := func(args ...string) (string, error) {
		var out strings.Builder
		err := run(t.Context(), args, &out, t.Output())
		return out.String(), err
	}
	expect := func(want string, files int, args ...string) {
		t.Helper()
		out, err := try(args...)
		if left, _ := os.ReadDir(dir); err != nil || !strings.Contains(out, want) || len(left) != files {
			t.Fatalf("%v: %v, with the files %v:\n%s", args, err, left, out)
		}
	}
	for i, session := range []string{"deleted", "overwritten", "lost"} {
		expect("episode", i, "commit", session, "a note")
		expect("snapshot", i+1, "snapshot", "--session", session)
	}
	expect("1 slot files", 2, "forget", "deleted")
	t.Setenv("SAKUR4_SNAPSHOT_DIR", "")
	expect("1 slot files", 2, "forget", "overwritten")

	server.Stop()
	if _, err := try("forget", "lost"); err == nil || !strings.Contains(err.Error(), "were not reached") {
		t.Fatalf("with no folder and no server: %v", err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		os.Remove(file)
	}
	t.Setenv("SAKUR4_SNAPSHOT_DIR", dir)
	expect("count as deleted", 0, "forget", "lost")
	t.Setenv("SAKUR4_SNAPSHOT_DIR", "")
	expect("0 slot files", 0, "forget", "--before", "1h")
}
