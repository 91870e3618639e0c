package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sakur4/internal/access"
	"sakur4/internal/daemon"
	"sakur4/session"
)

type proxyCmd struct {
	Bind     string `default:"127.0.0.1:8090" placeholder:"ADDR" help:"Where to listen."`
	Upstream string `placeholder:"URL" help:"llama-server's address. [default: --backend, SAKUR4_LLAMA_URL, or ${server}]"`
	Session  string `env:"SAKUR4_SESSION" placeholder:"NAME" help:"The session of requests that name none. [default: one for each chat]"`
	projectFlag
	dreamFlags
	ObserveOnly bool `help:"Forward every request unchanged, and estimate what cuts would save."`
	Stabilize   bool `env:"SAKUR4_STABILIZE" help:"Undo a client's changes that carry no meaning: the order of tools and keys, and a billing nonce."`

	Keep      int  `placeholder:"TOKENS" help:"Recent text that a cut keeps. More costs more prefill. [default: the profile's]"`
	NoShift   bool `help:"Never shift the server's cache; read the kept text again instead."`
	NoPrefill bool `help:"Never cut and prefill while the client is idle."`

	Retrieve     bool   `env:"SAKUR4_RETRIEVE" default:"true" negatable:"" help:"Bring back evicted text that bears on the newest message."`
	RecallBudget int    `env:"SAKUR4_RECALL_BUDGET" default:"1200" placeholder:"TOKENS" help:"The most recalled text in one turn."`
	RecallScope  string `default:"session" placeholder:"SCOPE" help:"session, or project to recall from the project's other chats too."`
}

// drainTime is how long running replies get to finish after a signal.
const drainTime = 30 * time.Second

func (c *proxyCmd) config(g *Globals) (daemon.Config, error) {
	scope := strings.ToLower(strings.TrimSpace(c.RecallScope))
	if scope != "session" && scope != "project" {
		return daemon.Config{}, fmt.Errorf("unknown recall scope %q: use session or project", c.RecallScope)
	}
	if c.Keep < 0 || c.RecallBudget < 0 {
		return daemon.Config{}, errors.New("--keep and --recall-budget cannot be negative")
	}
	upstream, word, err := g.backendConfig(c.Upstream)
	config := daemon.Config{
		Backend: upstream, Project: g.project(c.Project), SessionName: strings.TrimSpace(c.Session),
		ObserveOnly: c.ObserveOnly, APIKey: variable("SAKUR4_API_KEY"), Log: g.log(), MCP: g.gatewayConfig(), Quiet: c.quiet(),
		Session: session.Config{Profile: g.Profile, Keep: c.Keep, NoShift: c.NoShift, NoPrefill: c.NoPrefill, Stabilize: c.Stabilize, RecallProject: scope == "project"},
	}
	if c.Retrieve {
		config.Session.RecallBudget = c.RecallBudget
	}
	// A client must never be answered by the simulation.
	if config.Backend.Off = word == noBackend || word == embeddedBackend; config.Backend.Off {
		config.Log.Warn("requests go to the upstream, but sizes are estimates and cuts are not aligned with its cache", "backend", word)
	}
	return config, err
}

func (c *proxyCmd) Run(g *Globals) error {
	config, err := c.config(g)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Bind)
	if err != nil {
		return fmt.Errorf("--bind: %w", err)
	}
	defer listener.Close()
	if reaches(config.Backend.URL, listener.Addr()) {
		return errors.New("the upstream is the proxy's own address")
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	d, err := daemon.Start(config, store, listener)
	if err != nil {
		return err
	}
	mode := g.Profile.Name
	if c.ObserveOnly {
		mode = "observe-only"
	}
	fmt.Fprintf(g.errs, "sakur4d proxy on http://%s/v1\n  upstream  %s\n  mode      %s\n  project   %s\n  store     %s\n  mcp       http://%[1]s/sakur4/mcp\n  receipts  http://%[1]s/sakur4/\n",
		listener.Addr(), config.Backend.URL, mode, config.Project, g.storePath())

	select {
	case <-g.ctx.Done():
	case err = <-d.Failed():
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	d.Stop(drain)
	return err
}

// reaches reports whether a request to upstream would come back to the listener.
func reaches(upstream *url.URL, listener net.Addr) bool {
	own, host := listener.(*net.TCPAddr), upstream.Hostname()
	named := net.ParseIP(host)
	local := access.LocalHost(upstream.Host) || named.IsUnspecified()
	return upstream.Port() == strconv.Itoa(own.Port) && (own.IP.Equal(named) || local && (own.IP.IsUnspecified() || own.IP.IsLoopback() && !named.IsLoopback()))
}
