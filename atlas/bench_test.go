package atlas_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sakur4/atlas"
	"sakur4/dream"
	"sakur4/fabric"
)

// An agent records chats of 500 episodes. Every fifth round reads one of 2,000 files, of which a tenth has changed.
type agent struct {
	store *fabric.Store
	dice  *rand.Rand
	chats int
}

func prose(seed uint64, lines int) string {
	var text strings.Builder
	words := rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.1, 10, 50_000)
	for i := range 8 * lines {
		fmt.Fprintf(&text, "w%x%c", words.Uint64(), "       \n"[i%8])
	}
	return text.String()
}

func (a *agent) work(b *testing.B, chats int) {
	for range chats {
		a.chats++
		var path []fabric.Episode
		for i := range 250 {
			tool, arguments, result := "bash", `{"command":"make"}`, prose(a.dice.Uint64(), 1+a.dice.IntN(30))
			if file := a.dice.Uint64N(2000); i%5 == 0 {
				tool, arguments, result = "read", fmt.Sprintf(`{"path":"src/%d.go"}`, file), prose(file, 60)
				if a.dice.IntN(10) == 0 {
					result += prose(a.dice.Uint64(), 1)
				}
			}
			path = append(path,
				fabric.Episode{Role: "assistant", Parts: []fabric.Part{{Kind: fabric.PartCall, ID: "c", Name: tool, Text: arguments}}},
				fabric.Episode{Role: "tool", Tool: tool, CallID: "c", Parts: []fabric.Part{{Text: result}}})
		}
		for i := range path {
			path[i].Node = fabric.Sum(fmt.Append(nil, a.chats, i))
			path[i].Root = path[0].Node
		}
		must(a.store.Record(b.Context(), fabric.Scope{Project: "p", Session: fmt.Sprint(a.chats)}, 0, path))
	}
}

// BenchmarkLargeStore dreams over 100,000 episodes, records one more chat, and then asks.
func BenchmarkLargeStore(b *testing.B) {
	ctx := b.Context()
	store := must(fabric.Open(ctx, filepath.Join(b.TempDir(), "store.db"), fabric.Options{Create: true}))
	defer store.Close()
	a, dreamer := agent{store: store, dice: rand.New(rand.NewPCG(1, 0))}, dream.New(store, nil)
	pass := func(name string) {
		began := time.Now()
		r := must(dreamer.Run(ctx, dream.Options{}))
		took := time.Since(began)
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(float64(took.Nanoseconds()), "ns/op")
			b.ReportMetric(float64(r.Promoted+r.Regenerated), "summaries")
		})
	}
	a.work(b, 200)
	pass("first dream")
	a.work(b, 1)
	for _, op := range []struct {
		name string
		do   func(query fabric.Query)
	}{
		{"search alone", func(q fabric.Query) { must(store.Search(ctx, q)) }},
		{"recall", func(q fabric.Query) { must(atlas.Recall(ctx, store, q, nil)) }},
		{"staleness", func(fabric.Query) { must(atlas.Stale(ctx, store, "p", nil, 50)) }},
		{"counts", func(fabric.Query) { must(atlas.Count(ctx, store, "p")) }},
	} {
		b.Run(op.name, func(b *testing.B) {
			for seed := uint64(0); b.Loop(); seed++ {
				op.do(fabric.Query{Project: "p", Text: strings.Join(strings.Fields(prose(seed, 1))[:4], " ")})
			}
		})
	}
	pass("next dream")
}
