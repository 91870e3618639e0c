// Command calls times what a script or an agent waits for on a large store: a
// process started for one call, and an MCP recall beside the search itself.
//
//	go run ./bench/calls
//
// The server is the embedded backend behind a real socket, unless -backend names one.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"sakur4/backend/embedded"
	"sakur4/bench/internal/child"
)

// rig is a filled store, and the program to run on it.
type rig struct {
	binary, backend, db string
	episodes, runs      int
	out                 io.Writer
}

func main() {
	log.SetFlags(0)
	r := rig{out: os.Stdout}
	flag.StringVar(&r.binary, "binary", "", "the sakur4d to measure (default: build it)")
	flag.StringVar(&r.backend, "backend", "", "a llama-server's address")
	flag.StringVar(&r.db, "db", "", "where to keep the store, to use it again (default: a temporary one)")
	flag.IntVar(&r.episodes, "episodes", 100_000, "the size of the store")
	flag.IntVar(&r.runs, "runs", 200, "calls for each figure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := r.run(ctx)
	stop()
	if err != nil {
		log.Fatal("calls: ", err)
	}
}

func (r rig) run(ctx context.Context) error {
	if r.runs < 1 {
		return fmt.Errorf("-runs must be at least 1")
	}
	dir, err := os.MkdirTemp("", "sakur4-calls-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if r.binary == "" {
		if r.binary, err = child.Build(ctx, dir); err != nil {
			return err
		}
	}
	if r.backend == "" {
		server := httptest.NewServer(embedded.New(embedded.Config{Window: 32768}))
		defer server.Close()
		r.backend = server.URL
	}
	if r.db == "" {
		r.db = filepath.Join(dir, "store.db")
	}
	if err := r.fill(ctx); err != nil {
		return err
	}
	if err := r.printRecalls(ctx); err != nil {
		return err
	}
	return r.printOneShots(ctx)
}

// command keeps the user's own variables away from the program.
func (r rig) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Env = []string{"SAKUR4_DB=" + r.db, "SAKUR4_BACKEND=" + r.backend}
	return cmd
}

type times []time.Duration

func (t times) quantile(percent int) float64 {
	return slices.Sorted(slices.Values(t))[len(t)*percent/100].Seconds() * 1e3
}

func (t times) String() string { return fmt.Sprintf("%.2f (%.2f)", t.quantile(50), t.quantile(95)) }
