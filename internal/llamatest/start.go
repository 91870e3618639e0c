package llamatest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Start runs llama-server on a tiny model until the test ends. With no binary
// it skips the test, or fails it when CI is set.
//
// Unless flags say otherwise, the server has a window of 32768 tokens and one
// thread, because test packages run side by side.
func Start(t testing.TB, kind Kind, flags ...string) *Server {
	t.Helper()
	if _, err := findBinary(); errors.Is(err, ErrNoBinary) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	model := filepath.Join(t.TempDir(), string(kind)+".gguf")
	if err := WriteModel(model, kind); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	s, err := Launch(ctx, model, append([]string{"-t", "1", "-c", "32768", "--fit", "off"}, flags...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("llama-server's log ends:\n%s", s.logEnd())
		}
	})
	return s
}
