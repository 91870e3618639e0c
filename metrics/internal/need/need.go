// Package need finds the programs that tests run.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the first of names that is on PATH. With none
// it skips the test, or fails it when CI is set.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	stop := t.Skipf
	if os.Getenv("CI") != "" {
		stop = t.Fatalf
	}
	stop("%s is not on PATH", names[0])
	return ""
}
