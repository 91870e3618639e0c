package daemon

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"sakur4/dream"
	"sakur4/gateway"
)

// StartGateway returns a gateway, and runs the store's background work until stop.
// The Idle Consolidator waits for quiet, and is off if that is 0.
func StartGateway(config gateway.Config, quiet time.Duration) (server *gateway.Server, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	config.Dreamer = dream.New(config.Store, func(ctx context.Context) bool {
		engine, err := config.Connect(ctx)
		return err == nil && engine.Backend.Generating(ctx)
	})
	server = gateway.New(config)
	work.Go(func() {
		if err := config.Store.Index(ctx); err != nil && ctx.Err() == nil {
			server.Log.Warn("indexing failed; search is slower until it succeeds", "error", err)
		}
	})
	work.Go(func() { config.Store.RunEmbedder(ctx) })
	if quiet > 0 {
		work.Go(func() { config.Dreamer.Consolidate(ctx, quiet, server.Log) })
	}
	return server, func() {
		cancel()
		work.Wait()
	}
}

// NewHTTPServer returns a server that has no deadline for a reply, since a prefill may take many minutes.
func NewHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 10 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}
