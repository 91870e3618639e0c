// Package gateway offers the store and the session layer to agents, over MCP.
//
// It is a thin layer: a tool reads its arguments, calls the code that the CLI
// and the proxy call too, and returns the result. A [Call] says whose request
// it is, and no tool shows a transcript that the caller's key did not make.
package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sakur4/backend"
	"sakur4/dream"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

// ProtocolVersion is the newest revision of MCP that is served. The SDK serves the earlier ones too.
var ProtocolVersion = mcp.SupportedProtocolVersions()[0]

// Config wires a Server.
type Config struct {
	Store *fabric.Store
	// Connect returns the inference server. It is called only by tools that need one.
	Connect func(ctx context.Context) (*Engine, error)
	// Project is the project of every call that names none, and Root its folder.
	Project, Root string
	// DefaultSession is the session of calls that name none. It may be empty.
	DefaultSession string
	Profile        evict.Profile
	// Window is --context-window, or 0.
	Window int
	// SnapshotDir is the server's --slot-save-path as seen from here. It may be empty.
	SnapshotDir string
	Guard       access.Guard
	// Dreamer runs the passes of sakur4.dream.
	Dreamer *dream.Dreamer
	Version string
	Log     *slog.Logger
}

// Engine is an inference server and the sessions that run on it.
type Engine struct {
	// Name is an address, or "embedded" and why.
	Name     string
	Backend  *backend.Backend
	Sessions *session.Manager
}

// Server answers MCP requests, over any number of transports.
type Server struct {
	Config
	mcp *mcp.Server
	// catalog holds each tool's registration, which runs when the tool is first listed or called.
	catalog map[string]func()
}

// New returns a Server.
func New(config Config) *Server {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{Config: config, catalog: map[string]func(){}}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "sakur4", Version: config.Version}, &mcp.ServerOptions{
		// Nothing is ever added, so there are no changes to announce.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}, Prompts: &mcp.PromptCapabilities{}},
		SetCacheable: setCacheable,
	})
	for _, t := range slices.Concat(memoryTools, contextTools, upkeepTools, codeTools) {
		s.catalog[t.Name] = sync.OnceFunc(func() { s.addTool(t) })
	}
	for _, r := range slices.Concat(memoryResources, codeResources) {
		s.addResource(r)
	}
	s.addPreamble()
	s.addHostTools()
	s.mcp.AddReceivingMiddleware(s.registerTools)
	return s
}

// setCacheable keeps every result out of shared caches, since each may depend on the caller's key.
func setCacheable(_ context.Context, r mcp.Request, c *mcp.Cacheable) {
	c.CacheScope, c.TTLMs = "private", 300_000
	switch r.(type) {
	case *mcp.ReadResourceRequest, *mcp.ListResourcesRequest:
		c.TTLMs = 10_000
	}
}
