package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

const concurrentStreams = 200

// stream makes a streamed request, and checks that every byte of the reply arrived.
func (r rig) stream(ctx context.Context, url string, n, events int, headers ...string) error {
	ask := fmt.Appendf(nil, `{"role":"user","content":"Stream %d"}`, n)
	body := r.dialect.Body([]json.RawMessage{ask}, nil, map[string]any{"stream": true})
	reply, err := r.post(ctx, url, body, append(headers, eventsHeader, strconv.Itoa(events))...)
	if err == nil && !bytes.Equal(reply, r.server.wholeStream(events)) {
		err = errors.New("a stream was altered")
	}
	return err
}

func (r rig) printStreams(ctx context.Context) error {
	const events, runs = 20000, 9
	var perEvent [3][]float64
	for n := range runs {
		for way, url := range r.urls() {
			began := time.Now()
			if err := r.stream(ctx, url, n, events); err != nil {
				return err
			}
			perEvent[way] = append(perEvent[way], float64(time.Since(began).Microseconds())/events)
		}
	}
	fmt.Printf("Microseconds an event, in a stream of %d: direct %.1f, bare proxy %.1f, sakur4d %.1f.\n",
		events, quantile(perEvent[0], 50), quantile(perEvent[1], 50), quantile(perEvent[2], 50))

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	r.server.gathered.Add(concurrentStreams)
	var clients errgroup.Group
	for n := range concurrentStreams {
		clients.Go(func() error { return r.stream(ctx, r.sakur4d.URL, runs+n, 500, gatherHeader, "all") })
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d streams open at once through sakur4d: each arrived whole.\n", concurrentStreams)
	return nil
}
