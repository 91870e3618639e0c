package fabric

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"
)

var episodeCount = flag.Int("episodes", 100_000, "size of the store in BenchmarkLargeStore")

// A corpus makes agent chats whose words follow Zipf's law over 200,000 of them, so that a query's common
// terms are in most episodes. An episode averages about 700 bytes.
type corpus struct {
	dice *rand.Rand
	zipf *rand.Zipf
}

func newCorpus(seed uint64) corpus {
	dice := rand.New(rand.NewPCG(seed, 0))
	return corpus{dice, rand.NewZipf(dice, 1.1, 10, 200_000)}
}

func (c corpus) text(words int) string {
	var text []byte
	for i := range words {
		for rank := c.zipf.Uint64() + 80; rank > 0; rank /= 80 {
			text = append(text, "bcdfghklmnprstvz"[rank%16], "aeiou"[rank%80/16])
		}
		text = append(text, "         \n"[i%10])
	}
	return string(text)
}

func (c corpus) chat(scope Scope, episodes int) []Episode {
	lines := make([]string, episodes)
	for i := range lines {
		switch {
		case i%10 == 0:
			lines[i] = "user: " + c.text(5+c.dice.IntN(40))
		case i%2 == 1:
			lines[i] = "assistant: " + c.text(10+c.dice.IntN(100))
		default:
			lines[i] = "tool: " + c.text(1+int(c.dice.ExpFloat64()*260))
		}
	}
	return script(scope, lines...)
}

// noise is an embedder that costs nothing, so that the store's share is what is measured.
type noise struct{}

func (noise) Model() string { return "noise" }

func (noise) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		dice, v := rand.New(rand.NewPCG(xxh3.HashString(text), 0)), make([]float32, 384)
		for i := range v {
			v[i] = dice.Float32() - 0.5
		}
		vectors = append(vectors, v)
	}
	return vectors, nil
}

// reportMemory reports the process's resident memory, now and at its peak, where /proc tells.
func reportMemory(b *testing.B) {
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		for format, unit := range map[string]string{"VmRSS: %f": "rss-MB", "VmHWM: %f": "peak-MB"} {
			var kb float64
			if _, err := fmt.Sscanf(line, format, &kb); err == nil {
				b.ReportMetric(kb/1024, unit)
			}
		}
	}
}

func latencies(b *testing.B, op func()) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		op()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1e3, "p95-ms")
	reportMemory(b)
}

// BenchmarkLargeStore fills one project as the proxy would, two episodes to a transaction, and searches it.
func BenchmarkLargeStore(b *testing.B) {
	const chatLength = 500
	ctx, path, c := b.Context(), tempPath(b), newCorpus(1)
	s := openAt(b, path, Options{})
	var reach Reach
	start := time.Now()
	for n := 0; n < *episodeCount; n += chatLength {
		scope := Scope{Session: fmt.Sprint(n)}
		chat := c.chat(scope, chatLength)
		reach = Reach{Root: chat[0].Root, Path: []EpisodeID{0}}
		for turn := range slices.Chunk(chat, 2) {
			reach.Path = append(reach.Path, must(s.Record(ctx, scope, reach.Path[len(reach.Path)-1], turn))(b)...)
		}
		reach.Path = reach.Path[1:]
	}
	recorded := time.Since(start) // and searchable; this includes making the text
	s.stopIndexer()
	check(b, s.index(ctx))
	ingest := time.Since(start)
	b.Run("ingest", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(*episodeCount)/recorded.Seconds(), "recorded/s")
		b.ReportMetric(float64(*episodeCount)/ingest.Seconds(), "indexed/s")
		b.ReportMetric(float64(must(os.Stat(path))(b).Size())/(1<<20), "file-MB")
		reportMemory(b)
	})

	project := reach
	project.Project = true
	searches := func(b *testing.B, s *Store) {
		for _, scope := range []struct {
			name string
			q    Query
		}{{"project", Query{}}, {"chat", Query{Reach: &reach, Limit: 96, Neighbours: true}}, {"chat+project", Query{Reach: &project, Limit: 96, Neighbours: true}}} {
			b.Run(scope.name, func(b *testing.B) {
				c := newCorpus(2)
				latencies(b, func() {
					scope.q.Text = c.text(2 + c.dice.IntN(7))
					must(s.Search(ctx, scope.q))(b)
				})
			})
		}
	}
	b.Run("keyword", func(b *testing.B) { searches(b, s) })
	b.Run("open+search", func(b *testing.B) {
		latencies(b, func() {
			s := must(Open(ctx, path, Options{}))(b)
			must(s.Search(ctx, Query{Text: c.text(4)}))(b)
			check(b, s.Close())
		})
	})
	b.Run("vectors", func(b *testing.B) {
		s := openAt(b, path, Options{Embedder: noise{}, VecPath: os.Getenv("SAKUR4_SQLITE_VEC_PATH")})
		w, start := embedWorker{Store: s}, time.Now()
		for !must(w.step(ctx))(b) {
		}
		elapsed := time.Since(start)
		b.Run("ingest", func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(*episodeCount)/elapsed.Seconds(), "episodes/s")
			b.ReportMetric(float64(must(s.Info(ctx))(b).Vectors), "vectors")
		})
		searches(b, s)
	})
}

// BenchmarkTurn measures what the proxy asks of the store on an ordinary turn.
func BenchmarkTurn(b *testing.B) {
	ctx, s, c := b.Context(), openAt(b, tempPath(b), Options{}), newCorpus(1)
	must(s.Pin(ctx, Anchor{Text: "never push to main"}))(b)
	keys, head := make([]Hash, 10_000), []string{c.text(1500), c.text(1500)}
	b.Run("record", func(b *testing.B) {
		var leaf EpisodeID
		for b.Loop() {
			b.StopTimer()
			turn := script(Scope{}, "user: "+c.text(200), "assistant: "+c.text(60))
			b.StartTimer()
			leaf = must(s.Record(ctx, Scope{}, leaf, turn[:1]))(b)[0]
			keys[1] = turn[0].Node
			var err error
			_, leaf, err = s.RecordTurn(ctx, Turn{Leaf: leaf, Head: head, Receipt: make([]byte, 400)}, &turn[1], Mark{Key: keys[1]})
			check(b, err)
		}
	})
	b.Run("anchors", func(b *testing.B) {
		for b.Loop() {
			must(s.Anchors(ctx, "p", "s"))(b)
		}
	})
	b.Run("mark", func(b *testing.B) {
		must(s.SavePlan(ctx, Scope{}, nil, Mark{Key: keys[1]}))(b)
		for b.Loop() {
			_, _, err := s.FindMark(ctx, keys)
			check(b, err)
		}
	})
}
