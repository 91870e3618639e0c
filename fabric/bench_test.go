//go:build unix

package fabric

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var episodeCount = flag.Int("episodes", 100_000, "size of the store in BenchmarkLargeStore and BenchmarkEncryption")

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

// A cost is how long something took, and the CPU time of all threads, which a busy machine sways less.
type cost struct{ wall, cpu time.Duration }

func costOf(op func()) cost {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start, used := time.Now(), cpu()
	op()
	return cost{time.Since(start), cpu() - used}
}

func latencies(b *testing.B, op func()) {
	var walls, cpus []time.Duration
	for b.Loop() {
		c := costOf(op)
		walls, cpus = append(walls, c.wall), append(cpus, c.cpu)
	}
	for prefix, times := range map[string][]time.Duration{"": walls, "cpu-": cpus} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1e3, prefix+"p50-ms")
		b.ReportMetric(times[len(times)*95/100].Seconds()*1e3, prefix+"p95-ms")
	}
	reportMemory(b)
}

// report gives figures that were taken once a line of their own.
func report(b *testing.B, name string, figures map[string]float64) {
	b.Run(name, func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for unit, value := range figures {
			b.ReportMetric(value, unit)
		}
		reportMemory(b)
	})
}

// A largeStore is one project of chats with 500 episodes each.
type largeStore struct {
	path    string
	options Options
	reach   Reach // of its last chat
}

// fill records as the proxy would, two episodes to a transaction, and indexes. Its cost includes making the text.
func (l *largeStore) fill(b *testing.B) cost {
	const chatLength = 500
	l.path = tempPath(b)
	ctx, s, c := b.Context(), l.open(b), newCorpus(1)
	defer s.Close()
	return costOf(func() {
		for n := 0; n < *episodeCount; n += chatLength {
			scope := Scope{Session: fmt.Sprint(n)}
			chat, path := c.chat(scope, chatLength), []EpisodeID{0}
			for turn := range slices.Chunk(chat, 2) {
				path = append(path, must(s.Record(ctx, scope, path[len(path)-1], turn))(b)...)
			}
			l.reach = Reach{Root: chat[0].Root, Path: path[1:]}
		}
		s.stopIndexer()
		check(b, s.index(ctx))
	})
}

func (l *largeStore) open(b *testing.B) *Store { return openAt(b, l.path, l.options) }

func (l *largeStore) megabytes(b *testing.B) float64 {
	return float64(must(os.Stat(l.path))(b).Size()) / (1 << 20)
}

// embed stores a vector for every passage and word.
func (l *largeStore) embed(b *testing.B) cost {
	l.options.Embedder, l.options.VecPath = noise{}, os.Getenv("SAKUR4_SQLITE_VEC_PATH")
	s := l.open(b)
	defer s.Close()
	return costOf(func() { settle(b, s) })
}

// scopes are the CLI's search, the proxy's by default, and the proxy's with --recall-scope project.
var scopes = []string{"project", "chat", "chat+project"}

// searcher returns a function that makes the next of a fixed series of searches, of two to eight words.
// It reports how many fell back on keywords, because comparing vectors passed its deadline.
func (l *largeStore) searcher(b *testing.B, scope string) func() {
	s, c, q, late := l.open(b), newCorpus(2), Query{}, 0.0
	if reach := l.reach; scope != "project" {
		reach.Project = scope == "chat+project"
		q = Query{Reach: &reach, Limit: 96, Neighbours: true}
	}
	return func() {
		q.Text = c.Query()
		if must(s.Search(b.Context(), q))(b).Degraded != nil {
			late++
			b.ReportMetric(late, "past-deadline")
		}
	}
}

// BenchmarkLargeStore fills a store and uses it, first with keywords alone and then with vectors.
func BenchmarkLargeStore(b *testing.B) {
	var l largeStore
	ingest := func(b *testing.B, c cost) {
		n := float64(*episodeCount)
		report(b, "ingest", map[string]float64{"episodes/s": n / c.wall.Seconds(), "cpu-µs/episode": c.cpu.Seconds() * 1e6 / n, "file-MB": l.megabytes(b)})
	}
	searches := func(b *testing.B) {
		for _, scope := range scopes {
			b.Run(scope, func(b *testing.B) { latencies(b, l.searcher(b, scope)) })
		}
	}
	filled := l.fill(b)
	b.Run("keyword", func(b *testing.B) {
		ingest(b, filled)
		searches(b)
		b.Run("open+search", func(b *testing.B) {
			c := newCorpus(2)
			latencies(b, func() {
				s := must(Open(b.Context(), l.path, Options{}))(b)
				must(s.Search(b.Context(), Query{Text: c.text(4)}))(b)
				check(b, s.Close())
			})
		})
	})
	b.Run("vectors", func(b *testing.B) {
		ingest(b, l.embed(b))
		searches(b)
	})
	b.Run("upkeep", func(b *testing.B) {
		once := func(name string, op func()) {
			c := costOf(op)
			report(b, name, map[string]float64{"s": c.wall.Seconds(), "cpu-s": c.cpu.Seconds()})
		}
		s := l.open(b)
		once("backup", func() { check(b, s.Backup(b.Context(), tempPath(b))) })
		once("forget", func() { forget(b, s, Choice{Session: "0"}) })
		check(b, s.Close())
		once("encrypt", func() { must(Encrypt(b.Context(), l.path, testKey))(b) })
	})
}

// BenchmarkEncryption does the same work on a plain store and an encrypted one, and reports the ratios.
func BenchmarkEncryption(b *testing.B) {
	clear, keyed := &largeStore{}, &largeStore{options: Options{Key: testKey}}
	ratios := func(clear, keyed cost) map[string]float64 {
		return map[string]float64{"times-plain": float64(keyed.wall) / float64(clear.wall), "cpu-times-plain": float64(keyed.cpu) / float64(clear.cpu)}
	}
	// The stores take turns, so that a change in the machine's load reaches both.
	compare := func(b *testing.B, ops ...func()) {
		var totals [2]cost
		for b.Loop() {
			for i, op := range ops {
				c := costOf(op)
				totals[i] = cost{totals[i].wall + c.wall, totals[i].cpu + c.cpu}
			}
		}
		b.ReportMetric(0, "ns/op")
		for unit, ratio := range ratios(totals[0], totals[1]) {
			b.ReportMetric(ratio, unit)
		}
	}
	searches := func(b *testing.B) {
		for _, scope := range scopes {
			b.Run(scope, func(b *testing.B) { compare(b, clear.searcher(b, scope), keyed.searcher(b, scope)) })
		}
	}
	filled := ratios(clear.fill(b), keyed.fill(b))
	filled["size-times-plain"] = keyed.megabytes(b) / clear.megabytes(b)
	b.Run("keyword", func(b *testing.B) {
		report(b, "ingest", filled)
		searches(b)
		b.Run("open", func(b *testing.B) {
			opener := func(l *largeStore) func() {
				return func() { check(b, must(Open(b.Context(), l.path, l.options))(b).Close()) }
			}
			compare(b, opener(clear), opener(keyed))
		})
	})
	b.Run("vectors", func(b *testing.B) {
		report(b, "ingest", ratios(clear.embed(b), keyed.embed(b)))
		searches(b)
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
