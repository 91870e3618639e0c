package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"sakur4/internal/workload"
	"sakur4/receipt"
)

// history is a size of chat. Each measured request adds one round to the one before.
type history struct {
	name  string
	bytes int
	// rounds is how many requests one chat makes before another starts, so that the size stays near bytes.
	rounds int
}

var histories = []history{{"short, 3 KB", 0, 4}, {"32,000 tokens", 125_000, 20}, {"2 MB, cut to the window", 2_000_000, 300}}

// requests returns a generated chat's request that first reaches the size, and those that follow it.
func (h history) requests(d workload.Dialect, seed uint64) (bodies [][]byte) {
	chat := workload.Agent(seed, 200+h.bytes/600+h.rounds).Capped(window)
	if h.bytes == 0 {
		chat = workload.Chat(seed, h.rounds+1)
	}
	for k, size := 0, 0; k < len(chat.Batches) && len(bodies) <= h.rounds; k++ {
		for _, m := range chat.Batches[k] {
			size += len(m)
		}
		if size >= h.bytes {
			bodies = append(bodies, d.Body(chat.Messages(1, k), chat.Tools, nil))
		}
	}
	return bodies
}

func (r rig) printLatency(ctx context.Context, h history, turns int) error {
	var held [3][]float64
	var counting, added []float64
	for seed := uint64(1); len(added) < turns; seed++ {
		for i, body := range h.requests(r.dialect, seed) {
			var took [3]float64
			for way, url := range r.urls() {
				time.Sleep(2 * time.Millisecond) // the previous request's last work is not this one's
				began := time.Now()
				if _, err := r.post(ctx, url, body); err != nil {
					return err
				}
				took[way] = float64(r.server.arrived.Load().Sub(began).Microseconds()) / 1000
			}
			last, err := r.lastReceipt(ctx)
			if err != nil {
				return err
			}
			if i == 0 || len(added) == turns {
				continue // the first request brings the whole history as new text
			}
			for way := range held {
				held[way] = append(held[way], took[way])
			}
			counting, added = append(counting, last.Timing.Counting), append(added, took[2]-took[0]-last.Timing.Counting)
		}
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", h.name, spread(held[0]), spread(held[1]), spread(held[2]), spread(added), spread(counting))
	return nil
}

func spread(values []float64) string {
	return fmt.Sprintf("%.2f (%.2f)", quantile(values, 50), quantile(values, 99))
}

func quantile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*percent/100]
}

func (r rig) lastReceipt(ctx context.Context) (receipt.Receipt, error) {
	body, err := do(ctx, http.MethodGet, r.sakur4d.URL+"/sakur4/receipts?limit=1", nil)
	var page struct{ Receipts [1]receipt.Receipt }
	if err == nil {
		err = json.Unmarshal(body, &page)
	}
	return page.Receipts[0], err
}

func (r rig) post(ctx context.Context, url string, body []byte, headers ...string) ([]byte, error) {
	return do(ctx, http.MethodPost, url+r.dialect.Route, body, headers...)
}

func do(ctx context.Context, method, url string, body []byte, headers ...string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("reading from %s: %w", url, err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s gave %d: %s", url, resp.StatusCode, reply)
	}
	return reply, nil
}
