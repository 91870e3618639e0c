package main

import (
	"go/build"
	"path/filepath"
	"testing"
)

func TestCallsAgreeWithTheTypeChecker(t *testing.T) {
	r, err := measure(t.Context(), filepath.Join(build.Default.GOROOT, "src", "text"))
	if err != nil {
		t.Fatal(err)
	}
	if r.truths < 500 || r.all.precision() < 0.95 || r.recall(r.all) < 0.85 {
		t.Errorf("of %d calls: precision %.3f, recall %.3f\n%q", r.truths, r.all.precision(), r.recall(r.all), r.mistakes)
	}
}
