// Package daemon puts the proxy together from its packages, for the command, the demo and tests.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"sakur4/backend"
	"sakur4/dream"
	"sakur4/fabric"
	"sakur4/gateway"
	"sakur4/internal/access"
	"sakur4/metrics"
	"sakur4/metrics/page"
	"sakur4/proxy"
	"sakur4/receipt"
	"sakur4/session"
)

// Config is everything that the user chose.
type Config struct {
	Backend backend.Config
	Session session.Config
	// Project and SessionName are for requests that name none.
	Project, SessionName string
	ObserveOnly          bool
	APIKey               string
	// MCP gives the gateway its Root, SnapshotDir and Version. The rest is filled in.
	MCP gateway.Config
	// Quiet is how long the Idle Consolidator waits. With 0 it is off.
	Quiet time.Duration
	Log   *slog.Logger
}

// Daemon is a running proxy.
type Daemon struct {
	Sessions *session.Manager
	// Probed is closed once the look at the server that follows a start is over.
	Probed chan struct{}

	proxy   *proxy.Proxy
	mcp     http.Handler
	dreamer *dream.Dreamer
	server  *http.Server
	backend *backend.Backend
	shrink  *time.Timer
	stop    context.CancelFunc
	work    sync.WaitGroup
	// requests counts the handlers that still run, which Server.Close does not wait for.
	requests sync.RWMutex
	failed   chan error
}

// Start serves on listener until Stop. The server need not be up yet.
func Start(config Config, store *fabric.Store, listener net.Listener) (*Daemon, error) {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	counters := metrics.New()
	config.Backend.Settings, config.Backend.Prefilled, config.Backend.Log = store, counters.Background, config.Log
	upstream, err := backend.New(config.Backend)
	if err != nil {
		return nil, err
	}
	onReceipt := config.Session.OnReceipt
	config.Session.Log, config.Session.OnReceipt = config.Log, func(r *receipt.Receipt) {
		if counters.Turn(r); onReceipt != nil {
			onReceipt(r)
		}
	}
	d := &Daemon{Sessions: session.New(config.Session, store, upstream), Probed: make(chan struct{}), backend: upstream, failed: make(chan error, 1)}
	guard := access.Guard{APIKey: config.APIKey, Loopback: access.LocalHost(listener.Addr().String())}
	d.proxy = proxy.New(proxy.Config{
		Sessions: d.Sessions, Backend: upstream, Project: config.Project, Session: config.SessionName,
		ObserveOnly: config.ObserveOnly, APIKey: config.APIKey, Log: config.Log,
		Metrics: counters.Handler(), OnRefusal: counters.Turn,
		Page: page.New(page.Config{
			Source: d.Sessions, Health: func(ctx context.Context) any { return d.Sessions.Health(ctx) },
			Guard: guard, Tenant: session.Tenant,
		}),
	})
	d.shrink = time.AfterFunc(shrinkAfter, shrink)
	d.server = NewHTTPServer(d, config.Log)

	tools, stopTools := StartGateway(d.gatewayConfig(config, store, guard), config.Quiet)
	d.mcp, d.dreamer = tools.Handler(), tools.Dreamer
	ctx, cancel := context.WithCancel(context.Background())
	d.stop = func() { cancel(); stopTools() }
	d.work.Go(func() {
		defer close(d.Probed)
		d.greet(ctx, config)
	})
	d.work.Go(func() {
		if err := d.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.failed <- err
		}
	})
	return d, nil
}

func (d *Daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.requests.RLock()
	defer d.requests.RUnlock()
	if r.Method == http.MethodPost {
		defer d.shrink.Reset(shrinkAfter)
	}
	if strings.TrimSuffix(r.URL.Path, "/") == MCPPath {
		d.mcp.ServeHTTP(w, r)
		return
	}
	if r.Method == http.MethodPost { // what is polled, such as /health, must not hold the consolidator off
		defer d.dreamer.Enter()()
	}
	d.proxy.ServeHTTP(w, r)
}

// MCPPath is where the proxy serves MCP.
const MCPPath = "/sakur4/mcp"

func (d *Daemon) gatewayConfig(config Config, store *fabric.Store, guard access.Guard) gateway.Config {
	engine := &gateway.Engine{Name: config.Backend.URL.String(), Backend: d.backend, Sessions: d.Sessions}
	c := config.MCP
	c.Store, c.Connect = store, func(context.Context) (*gateway.Engine, error) { return engine, nil }
	c.Project, c.DefaultSession, c.Profile, c.Window, c.Log = config.Project, config.SessionName, config.Session.Profile, config.Backend.Window, config.Log
	c.Guard = guard
	return c
}

// greet learns the server's traits now, so that the first request need not wait for that.
func (d *Daemon) greet(ctx context.Context, config Config) {
	server, err := d.backend.Server(ctx, "", "")
	switch {
	case err != nil:
		config.Log.Info("the server's settings will be read with the first request", "error", err)
	case !server.Llama:
		config.Log.Warn("the server has none of llama.cpp's routes: sizes are estimates, and cuts are not aligned with its cache")
	case !config.ObserveOnly && config.Session.Profile.NeedsTraits():
		if err := server.Probe(ctx, false); err != nil {
			config.Log.Warn("could not probe the server's cache", "error", err)
		}
	}
}

// Failed delivers the error if the listener fails.
func (d *Daemon) Failed() <-chan error { return d.failed }

// Stop lets running requests finish until ctx ends, cuts off the rest, and stores what is left to store.
func (d *Daemon) Stop(ctx context.Context) {
	if d.server.Shutdown(ctx) != nil {
		d.server.Close()
	}
	d.requests.Lock()
	defer d.requests.Unlock()
	d.shrink.Stop()
	d.stop()
	d.work.Wait()
	d.backend.Close()
	d.Sessions.Close()
}
