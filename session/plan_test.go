package session_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"sakur4/fabric"
	"sakur4/session"
)

// BenchmarkPlan plans a committed session of half a window and up to a hundred times that, with nothing counted before.
func BenchmarkPlan(b *testing.B) {
	for _, episodes := range []int{100, 1000, 10000} {
		store := must(fabric.Open(b.Context(), filepath.Join(b.TempDir(), "store.db"), fabric.Options{Create: true}))
		for i := range episodes {
			must(store.Commit(b.Context(), scopeOf("work"), []string{"user", "assistant", "tool", "assistant"}[i%4], "", filler(i, 100)))
		}
		for _, applied := range []bool{false, true} {
			b.Run(fmt.Sprintf("episodes=%d,applied=%t", episodes, applied), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					planner := session.Planner{Store: store, Server: serverAt(b, "", store)}
					b.StartTimer()
					must(planner.Plan(b.Context(), session.PlanRequest{Scope: scopeOf("work"), Apply: applied}))
				}
			})
		}
		store.Close()
	}
}

// BenchmarkOrders is the one query that folds add to a request, beside the one that they spare it.
func BenchmarkOrders(b *testing.B) {
	store := must(fabric.Open(b.Context(), filepath.Join(b.TempDir(), "store.db"), fabric.Options{Create: true}))
	defer store.Close()
	b.Run("orders", func(b *testing.B) {
		for b.Loop() {
			must(store.Orders(b.Context(), scopeOf("work"), fabric.Hash{1}))
		}
	})
	b.Run("offer", func(b *testing.B) {
		for b.Loop() {
			if _, _, err := store.FindMark(b.Context(), []fabric.Hash{{1}}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
