package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"sakur4/bench/internal/api"
	"sakur4/bench/internal/child"
	"sakur4/internal/workload"
)

// probeGrace is the quiet after which the proxy's start-up probe is taken to be over.
const probeGrace = 500 * time.Millisecond

type request struct {
	Messages []json.RawMessage `json:"messages"`
	Tools    json.RawMessage   `json:"tools,omitzero"`
}

// measure sets up a server, a tap and, if it is the contender, the proxy, and replays c through them.
func measure(ctx context.Context, o options, model string, who contender, c workload.Conversation) (score, error) {
	dir, err := os.MkdirTemp("", "sakur4-bench-")
	if err != nil {
		return score{}, err
	}
	defer os.RemoveAll(dir)
	server, stop, err := startServer(ctx, o, model, dir)
	if err != nil {
		return score{}, err
	}
	defer stop()
	sizes, err := batchSizes(ctx, api.Server(server), c)
	if err != nil {
		return score{}, err
	}

	wire := new(tap)
	if wire.upstream, err = url.Parse(server); err != nil {
		return score{}, err
	}
	front := httptest.NewServer(wire)
	defer front.Close()
	target := front.URL
	if who.proxy {
		proxy, err := child.Start(ctx, o.binary, front.URL, dir, strings.Fields(o.proxyFlags)...)
		if err != nil {
			return score{}, err
		}
		defer proxy.Stop()
		target = proxy.URL
		wire.awaitIdle(ctx, probeGrace)
		wire.take() // the probe is no part of the conversation's cost
	}

	j := newJudge(c, sizes, o.window)
	for k, batch := range c.Batches {
		first := 1
		if !who.proxy {
			first = who.First(sizes[:k+1], o.window)
		} else if o.pause == "all" || o.pause == "user" && workload.Role(batch[len(batch)-1]) == "user" {
			wire.awaitIdle(ctx, o.grace)
		}
		j.spend(wire.take())
		body := o.dialect.Body(c.Messages(first, k), c.Tools, nil)
		start := time.Now()
		served, err := send(ctx, api.Server(target), o.dialect.Route, body)
		if err != nil {
			return score{}, err
		}
		j.turn(k, served, time.Since(start), wire.take())
	}
	if who.proxy {
		wire.awaitIdle(ctx, o.grace)
		j.spend(wire.take())
	}
	return j.score, ctx.Err()
}

func send(ctx context.Context, to api.Server, route string, body json.RawMessage) (served bool, err error) {
	resp, err := to.Send(ctx, route, body)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode == http.StatusOK, err
}

// batchSizes counts the tokens that each batch adds to the prompt.
func batchSizes(ctx context.Context, server api.Server, c workload.Conversation) ([]int, error) {
	// A template may refuse a chat that opens with a reply.
	opener := []json.RawMessage{json.RawMessage(`{"role":"user","content":"x"}`)}
	base, err := server.Prompt(ctx, request{Messages: opener})
	if err != nil {
		return nil, err
	}
	head, err := server.Prompt(ctx, request{c.Batches[0], c.Tools})
	if err != nil {
		return nil, err
	}
	sizes := []int{len(head)}
	for _, batch := range c.Batches[1:] {
		tokens, err := server.Prompt(ctx, request{Messages: slices.Concat(opener, batch)})
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, len(tokens)-len(base))
	}
	return sizes, nil
}
