package dream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sakur4/fabric"
)

var scope = fabric.Scope{Project: "p", Session: "s"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func newStore(t *testing.T, embedder fabric.Embedder) *fabric.Store {
	s := must(fabric.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"), fabric.Options{Create: true, Embedder: embedder}))
	t.Cleanup(func() { s.Close() })
	return s
}

// fill commits n long episodes, and returns the last.
func fill(t *testing.T, s *fabric.Store, n int) (last fabric.EpisodeID) {
	for i := range n {
		last = must(s.Commit(t.Context(), scope, "assistant", "", strings.Repeat(fmt.Sprintf("Shard %d of the ledger was moved. ", i), 15))).ID
	}
	return last
}

func summaries(t *testing.T, s *fabric.Store) int { return must(s.Memory(t.Context(), "p")).Summaries }

func TestPassSummarisesLongEpisodesOnceAndKeepsTheTranscript(t *testing.T) {
	s := newStore(t, nil)
	must(s.Commit(t.Context(), scope, "user", "", "Too short."))
	last := fill(t, s, 2*batch)
	before := must(s.Transcript(t.Context(), last))
	d, progress := New(s, nil), 0
	equal(t, "promoted", must(d.Run(t.Context(), Options{Progress: func(done, _ int) { progress = done }})).Promoted, 2*batch)
	equal(t, "progress", progress, int(last))
	equal(t, "again", must(d.Run(t.Context(), Options{})).Promoted, 0)
	equal(t, "by force", must(d.Run(t.Context(), Options{Force: true})).Promoted, 0)
	equal(t, "transcript", must(s.Transcript(t.Context(), last)), before)
}

func TestCorrectedEpisodeIsSummarisedAnew(t *testing.T) {
	s := newStore(t, nil)
	d, wrong := New(s, nil), fill(t, s, 1)
	must(d.Run(t.Context(), Options{}))
	must(s.CommitEntry(t.Context(), scope, fabric.Entry{Role: "user", Content: "No shard was moved.", Corrects: wrong.String()}))
	equal(t, "stale", len(must(s.StaleSummaries(t.Context(), "p", nil, 0))), 1)
	equal(t, "regenerated", must(d.Run(t.Context(), Options{})).Regenerated, 1)
	equal(t, "the old one is not promoted again", must(d.Run(t.Context(), Options{Force: true})).Promoted, 0)
	equal(t, "stale after", len(must(s.StaleSummaries(t.Context(), "p", nil, 0))), 0)
}

func TestNeverWhileASlotIsGenerating(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, busy := newStore(t, nil), true
		fill(t, s, batch+1)
		d := New(s, func(context.Context) bool { return busy })
		r := must(d.Run(t.Context(), Options{Force: true}))
		equal(t, "skipped", []any{r.Ran, *r.Skipped, summaries(t, s)}, []any{false, "a slot is generating", 0})

		busy = false
		r = must(d.Run(t.Context(), Options{Progress: func(int, int) { busy = true; time.Sleep(lookEvery) }}))
		equal(t, "stopped in the middle", []any{r.Ran, r.Promoted, len(r.Notes)}, []any{true, batch, 1})
		busy = false
		equal(t, "the rest", must(d.Run(t.Context(), Options{})).Promoted, 1)
	})
}

const quiet = 90 * time.Second

func consolidate(t *testing.T, d *Dreamer) {
	done := make(chan struct{})
	go func() { d.Consolidate(t.Context(), quiet, slog.New(slog.DiscardHandler)); close(done) }()
	t.Cleanup(func() { <-done })
}

func pause(d time.Duration) { time.Sleep(d); synctest.Wait() }

func TestConsolidatorWaitsForQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, nil)
		var asked atomic.Int32
		d := New(s, func(context.Context) bool { asked.Add(1); return false })
		consolidate(t, d)
		fill(t, s, 1)
		leave := d.Enter()
		pause(3 * quiet)
		equal(t, "during a long request", summaries(t, s), 0)
		leave()
		pause(quiet - time.Second)
		fill(t, s, 1) // as another process would, with no request
		pause(quiet - time.Second)
		equal(t, "soon after a commit", summaries(t, s), 0)
		pause(time.Second)
		equal(t, "after the quiet time", summaries(t, s), 2)
		pause(10 * quiet)
		equal(t, "questions to the server, each of which puts off its sleep", asked.Load(), 1)
	})
}

func TestConsolidatorStopsForARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, nil)
		fill(t, s, 1)
		d := New(s, func(context.Context) bool { time.Sleep(time.Second); return false })
		consolidate(t, d)
		pause(quiet + time.Second/2)
		d.Enter()()
		pause(quiet / 2)
		equal(t, "interrupted", summaries(t, s), 0)
		pause(2 * quiet)
		equal(t, "taken up again", summaries(t, s), 1)
	})
}

type endpoint struct {
	calls int
	err   error
}

func (*endpoint) Model() string { return "m" }

func (e *endpoint) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	e.calls++
	for _, text := range texts {
		vectors = append(vectors, []float32{1, float32(len(text)), 2, 3, 4, 5, 6, 7})
	}
	return vectors, e.err
}

func TestPassEmbedsEpisodes(t *testing.T) {
	e := &endpoint{err: errors.New("down")}
	s := newStore(t, e)
	must(s.Commit(t.Context(), scope, "user", "", "One passage."))
	d := New(s, nil)
	equal(t, "a dead endpoint", len(must(d.Run(t.Context(), Options{})).Notes), 1)
	e.err = nil
	equal(t, "embedded", must(d.Run(t.Context(), Options{})).Reembedded, 1)
	e.calls = 0
	must(d.Run(t.Context(), Options{}))
	equal(t, "calls with nothing to embed", e.calls, 0)
}

func TestExtractQuotesWhatMatters(t *testing.T) {
	log := "$ go test ./...\n" + strings.Repeat("    step 17 of the build is done\n", 2000) + "FAIL billing/invoice: rounding lost a cent\n"
	prose := "The invoice service moves to Postgres. " + strings.Repeat("Yes, that is so. ", 30) + "Postgres keeps each invoice for ten years."
	for text, wanted := range map[string][]string{
		log:                          {"$ go test ./...", "FAIL billing/invoice: rounding lost a cent"},
		prose:                        {"The invoice service moves to Postgres.", "Postgres keeps each invoice for ten years."},
		strings.Repeat("数据库很大。", 99): {"数据库很大。"},
	} {
		summary := extract(text, text == log)
		for _, line := range append(wanted, strings.Split(summary, "\n")...) {
			if !strings.Contains(summary, line) || !strings.Contains(text, line) || len(summary) > mostSummary {
				t.Errorf("%q is not in both the text and its summary, %q", line, summary)
			}
		}
	}
}
