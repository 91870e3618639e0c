package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMeasures(t *testing.T) {
	for _, c := range []struct{ mode, input, want string }{
		{"locomo", `{"turns": [{"id": "1", "speaker": "A", "text": "Hi."}, {"id": "2", "speaker": "B", "text": "I keep bees."}],
			"questions": [{"question": "Who keeps bees?", "evidence": ["2"]}, {"question": "Any llamas?", "evidence": ["2"]}]}`,
			"all questions 2 evidence 0.500"},
		{"cost", `{"messages": [{"role": "user", "content": "go"}, {"role": "assistant", "content": "I keep bees."},
			{"role": "user", "content": "ok"}, {"role": "assistant", "content": "Fine."}, {"role": "user", "content": "Who keeps bees?"}]}`,
			"all injected 38 new 35"},
	} {
		path := filepath.Join(t.TempDir(), "input.json")
		if err := os.WriteFile(path, []byte(c.input), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err := run(t.Context(), []string{c.mode, "-tail", "0", path}, &out)
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", c.mode, got, err, c.want)
		}
	}
}
