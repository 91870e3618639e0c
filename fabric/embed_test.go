package fabric

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// thesaurus is an embedder that knows one pair of synonyms.
type thesaurus struct {
	mu      sync.Mutex
	swapped bool // another model answers to the same name
	fault   func(ctx context.Context, texts []string) error
	seen    []string
}

func (*thesaurus) Model() string { return "thesaurus" }

func (e *thesaurus) set(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

func (e *thesaurus) Embed(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.fault != nil {
		if err := e.fault(ctx, texts); err != nil {
			return nil, err
		}
	}
	for _, text := range texts {
		v := []float32{0.1, 1}
		if strings.Contains(text, "car") || strings.Contains(text, "vehicle") {
			v = []float32{1, -0.1}
		}
		if e.swapped {
			slices.Reverse(v)
		}
		vectors = append(vectors, v)
	}
	e.seen = append(e.seen, texts[1:]...)
	return vectors, nil
}

// embedding runs test on a store whose embedder is at work, with a fake clock.
func embedding(t *testing.T, o Options, test func(t *testing.T, s *Store, e *thesaurus, settle func())) {
	synctest.Test(t, func(t *testing.T) {
		e := new(thesaurus)
		o.Embedder = e
		s := openAt(t, inMemory, o)
		go s.RunEmbedder(t.Context())
		test(t, s, e, func() { time.Sleep(10 * time.Minute); synctest.Wait() })
	})
}

var garage = append([]string{"user: my car is blue"}, filler(30)...)

func findsByMeaning(t *testing.T, s *Store, _ *thesaurus, settle func()) {
	reach := say(t, s, Scope{}, garage...)
	say(t, s, Scope{Project: "other"}, "user: a car of another project")
	settle()
	for _, q := range []Query{{Text: "vehicle", Limit: 1}, {Text: "vehicle", Limit: 1, Reach: reach}} {
		hit := must(s.Search(t.Context(), q))(t).Hits[0]
		equal(t, "hit", []any{hit.Text, hit.Retrievers}, []any{"my car is blue", []string{"vector"}})
		equal(t, "standout", hit.Standout, true)
		q.WordsOnly = true
		equal(t, "by words", find(t, s, q), nil)
	}
}

func TestVectorsFindSynonyms(t *testing.T) { embedding(t, Options{}, findsByMeaning) }

func TestSQLiteVec(t *testing.T) {
	if _, err := Open(t.Context(), inMemory, Options{VecPath: "/no/such/vec0"}); err == nil || !strings.Contains(err.Error(), "load sqlite-vec from /no/such/vec0") {
		t.Errorf("got %v for a missing extension", err)
	}
	o := Options{VecPath: os.Getenv("SAKUR4_SQLITE_VEC_PATH")}
	if o.VecPath == "" {
		t.Skip("set SAKUR4_SQLITE_VEC_PATH to test with sqlite-vec")
	}
	embedding(t, o, findsByMeaning)
	if backend := must(openAt(t, tempPath(t), o).Info(t.Context()))(t).VectorBackend; !strings.HasPrefix(backend, "sqlite-vec v") {
		t.Errorf("the backend is %q", backend)
	}
}

func TestEmbedsNewestFirstThenWordsAndOnce(t *testing.T) {
	embedding(t, Options{}, func(t *testing.T, s *Store, e *thesaurus, settle func()) {
		long := "tool: " + strings.Repeat(strings.Repeat("x", 300)+"\n", 20)
		say(t, s, Scope{}, "user: old", "user:  ", long, "user: new")
		settle()
		equal(t, "order", []any{e.seen[0], e.seen[21], e.seen[22:]}, []any{"new", "old", []string{"old", "new"}})
		go s.RunEmbedder(t.Context()) // as after a restart
		settle()
		equal(t, "texts and vectors", []int{len(e.seen), must(s.Info(t.Context()))(t).Vectors}, []int{24, 22})
	})
}

func TestASwappedModelIsNotMixedWithTheOld(t *testing.T) {
	embedding(t, Options{}, func(t *testing.T, s *Store, e *thesaurus, settle func()) {
		say(t, s, Scope{}, garage...)
		settle()
		e.set(func() { e.swapped = true })
		equal(t, "at once", find(t, s, Query{Text: "vehicle"}), nil)
		say(t, s, Scope{}, "user: one more")
		settle()
		equal(t, "embedded again", find(t, s, Query{Text: "vehicle", Limit: 1}), []string{"my car is blue"})
	})
}

func TestAFailingEmbedderLeavesKeywords(t *testing.T) {
	embedding(t, Options{}, func(t *testing.T, s *Store, e *thesaurus, settle func()) {
		refused := errors.New("refused")
		e.set(func() { e.fault = func(context.Context, []string) error { return refused } })
		say(t, s, Scope{}, garage...)
		settle()
		results := must(s.Search(t.Context(), Query{Text: "blue"}))(t)
		equal(t, "dead", []any{results.Hits[0].Text, results.Degraded}, []any{"my car is blue", refused})

		e.set(func() {
			e.fault = func(_ context.Context, texts []string) error {
				if slices.Contains(texts, "filler29") {
					return refused
				}
				return nil
			}
		})
		settle()
		equal(t, "all but the refused batch", must(s.Info(t.Context()))(t).Vectors, len(garage)-embedBatch)

		e.set(func() { e.fault = func(ctx context.Context, _ []string) error { <-ctx.Done(); return ctx.Err() } })
		start := time.Now()
		results = must(s.Search(t.Context(), Query{Text: "blue"}))(t)
		equal(t, "hung", []any{results.Hits[0].Text, results.Degraded, time.Since(start)}, []any{"my car is blue", context.DeadlineExceeded, queryDeadline})
	})
}

// sluggish is a codec that takes its time over the thesaurus's vector of a car.
type sluggish struct{ plain }

func (sluggish) open(b []byte) ([]byte, error) {
	if slices.Equal(b, quantize([]float32{1, -0.1})) {
		time.Sleep(2 * scanDeadline)
	}
	return b, nil
}

func TestASlowScanLeavesKeywords(t *testing.T) {
	embedding(t, Options{}, func(t *testing.T, s *Store, _ *thesaurus, settle func()) {
		reach := say(t, s, Scope{}, garage...)
		settle()
		slow := &Store{readers: s.readers, embedder: s.embedder, codec: sluggish{}}
		for _, reach := range []*Reach{nil, reach, {Project: true}} {
			results := must(slow.Search(t.Context(), Query{Text: "blue vehicle", Reach: reach}))(t)
			equal(t, "results", []any{results.Hits[0].Retrievers, results.Degraded}, []any{[]string{"bm25"}, errSlowScan})
		}
	})
}

func TestSketchesFindTheNearestInTheirProject(t *testing.T) {
	s := openAt(t, inMemory, Options{Embedder: noise{}})
	say(t, s, Scope{Project: "other"}, "user: filler7")
	reach := say(t, s, Scope{}, filler(700)...) // two blocks
	for w := (embedWorker{Store: s}); !must(w.step(t.Context()))(t); {
	}
	for text, want := range map[string]EpisodeID{"filler7": reach.Path[7], "filler698": reach.Path[698]} {
		m := must(s.understand(t.Context(), text))(t)
		m.until = m.until.Add(time.Hour)
		check(t, s.read(t.Context(), func(c conn) error {
			equal(t, text, must(c.nearest(m, "", 1, 4))(t)[0].passage.episode(), want)
			equal(t, "all", len(must(c.nearest(m, "", 1000, 1000))(t)), 700)
			return nil
		}))
	}
}

func TestASimilarWordLiftsItsPassage(t *testing.T) {
	embedding(t, Options{}, func(t *testing.T, s *Store, _ *thesaurus, settle func()) {
		say(t, s, Scope{}, "user: red car", "user: red hat")
		settle()
		r := ranking{search: &search{meaning: must(s.understand(t.Context(), "vehicle"))(t)}, w: withVectors}
		r.slots = make([]slot, 10)
		r.near = r.zeros()
		candidates := []candidate{{Hit{Position: 2}, []int{0, 1}}, {Hit{Position: 7}, []int{0, 2}}}
		check(t, s.read(t.Context(), func(c conn) error { return r.matchKindred(c, candidates, []string{"red", "car", "hat"}) }))
		equal(t, "scores", fmt.Sprintf("%.1f %.1f", candidates[0].Score, candidates[1].Score), "0.8 -0.8")
	})
}
