package shift_test

import (
	"testing"

	"sakur4/backend/shift"
)

func TestReusable(t *testing.T) {
	const cached = "abcdefghijklmnop"
	for _, c := range []struct {
		name, prompt string
		minRun, want int
	}{
		{"an extension", cached + "qr", 3, 16},
		{"a prefix", "abcd", 3, 4},
		{"an empty prompt", "", 3, 0},
		{"reuse off", "abghijkl", 0, 2},
		{"one deletion", "abghijklXY", 3, 8},
		{"two deletions", "abefgklmnop", 3, 11},
		{"a deletion at the start", "ghijkl", 3, 6},
		{"an insertion", "abXghijkl", 3, 2},
		{"a short kept run", "abefklmnop", 3, 2},
		{"runs out of order", "abklmefg", 3, 5},
	} {
		if got := shift.Reusable([]rune(cached), []rune(c.prompt), c.minRun); got != c.want {
			t.Errorf("%s: reused %d tokens, want %d", c.name, got, c.want)
		}
	}
}
