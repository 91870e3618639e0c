package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"sakur4/gateway"
	"sakur4/internal/access"
	"sakur4/internal/daemon"
)

type serveCmd struct {
	Transport string `env:"SAKUR4_TRANSPORT" default:"stdio" placeholder:"NAME" help:"stdio, http, http://HOST:PORT or HOST:PORT."`
	Bind      string `default:"127.0.0.1:8765" placeholder:"ADDR" help:"Where --transport http listens."`
	Session   string `env:"SAKUR4_SESSION" placeholder:"NAME" help:"The session of calls that name none. [default: the calling chat's, or default]"`
	projectFlag
	dreamFlags
	Banner bool `help:"Print what was resolved to stderr, as serving over HTTP always does."`
}

// dreamFlags are for the commands that run the Idle Consolidator.
type dreamFlags struct {
	NoDream   bool   `help:"Never maintain the memory in the background."`
	QuietSecs uint32 `default:"90" placeholder:"N" help:"How long to be idle before that starts."`
}

// quiet returns the wait before a background pass, or 0 for none.
func (f dreamFlags) quiet() time.Duration {
	if f.NoDream {
		return 0
	}
	return max(time.Duration(f.QuietSecs), 1) * time.Second
}

// gatewayConfig returns the part of the gateway's settings that serve and the proxy share.
func (g *Globals) gatewayConfig() gateway.Config {
	return gateway.Config{Root: expand(cmp.Or(g.ProjectRoot, ".")), SnapshotDir: g.snapshotDir(), Version: version()}
}

// address returns where to listen, or nothing for stdio.
func (c *serveCmd) address() (string, error) {
	name := strings.ToLower(strings.TrimSpace(c.Transport))
	switch name {
	case "stdio":
		return "", nil
	case "http":
		if _, _, err := net.SplitHostPort(strings.TrimSpace(c.Bind)); err != nil {
			return "", fmt.Errorf("--bind: %w", err)
		}
		return strings.TrimSpace(c.Bind), nil
	}
	address := strings.TrimSuffix(strings.TrimPrefix(name, "http://"), "/")
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("unknown transport %q: use stdio, http, http://HOST:PORT or HOST:PORT", c.Transport)
	}
	return address, nil
}

// listen refuses an address beyond loopback, unless there is a key to ask callers for.
func listen(address, key string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && key == "" {
		return nil, fmt.Errorf("%s is beyond loopback, where anyone could read and write the memory: set SAKUR4_API_KEY, or use 127.0.0.1", address)
	}
	return net.Listen("tcp", resolved.String())
}

func (c *serveCmd) Run(g *Globals, line *kong.Context) error {
	address, err := c.address()
	if err != nil {
		return err
	}
	config := g.gatewayConfig()
	config.Project, config.DefaultSession = g.project(c.Project), strings.TrimSpace(c.Session)
	config.Profile, config.Window, config.Log = g.Profile, g.ContextWindow, g.log()
	config.Guard.APIKey = variable("SAKUR4_API_KEY")
	if err := errors.Join(access.CheckName("--project", config.Project), access.CheckName("--session", config.DefaultSession)); err != nil {
		return err
	}
	var listener net.Listener
	where := "stdio; it waits for an MCP client, and `sakur4d --help` lists the other commands"
	if address != "" {
		if listener, err = listen(address, config.Guard.APIKey); err != nil {
			return err
		}
		defer listener.Close()
		where, config.Guard.Loopback = "http://"+listener.Addr().String()+"/", access.LocalHost(listener.Addr().String())
	}
	if config.Store, err = g.openStore(true); err != nil {
		return err
	}
	defer config.Store.Close()
	engines := &engines{g: g, store: config.Store, connect: g.connect}
	defer engines.close()
	config.Connect = engines.get
	server, stop := daemon.StartGateway(config, c.quiet())
	defer stop()

	if named := slices.Contains(line.Args, "serve"); c.Banner || !named || listener != nil {
		engine, err := engines.get(g.ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(g.errs, "sakur4d MCP on %s\n  protocol  %s\n  backend   %s\n  project   %s\n  store     %s\n",
			where, gateway.ProtocolVersion, engine.Name, config.Project, g.storePath())
	}
	if listener == nil {
		// A pipe has no headers, so the variables say which of the proxy's clients this agent is.
		caller := gateway.Caller{Key: access.Meant(cmp.Or(variable("SAKUR4_CLIENT_KEY"), variable("SAKUR4_LLAMA_API_KEY")))}
		return server.ServeStdio(g.ctx, caller, os.Stdin, g.out)
	}
	web := daemon.NewHTTPServer(server.Handler(), config.Log)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case <-g.ctx.Done():
	case err = <-failed:
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	return errors.Join(err, web.Shutdown(drain))
}
