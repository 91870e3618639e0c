package gateway

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"sakur4/backend"
	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

// Caller says whose request it is.
type Caller struct {
	// Key is the API key that the caller also sends through the proxy, if any.
	Key string
	// Project and Session are what the request's headers named, if anything.
	Project, Session string
}

type callerKey struct{}

// Call is one request to a tool or a resource.
type Call struct {
	*Server
	// Project is the caller's, or else the server's.
	Project string
	// Tenant owns the transcripts that the caller's key makes.
	Tenant fabric.Hash
	// Tenants are those whose transcripts the caller may read; nil is everyone's.
	// What was committed or pinned on purpose belongs to no tenant.
	Tenants []fabric.Hash

	caller    Caller
	tool      string
	arguments []byte
}

func (s *Server) newCall(ctx context.Context, tool string, arguments []byte) *Call {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	c := &Call{Server: s, Project: cmp.Or(caller.Project, s.Project), Tenant: session.Tenant(caller.Key), caller: caller, tool: tool, arguments: arguments}
	if !s.Guard.Owner(caller.Key) {
		c.Tenants = []fabric.Hash{c.Tenant}
	}
	return c
}

// Model returns the inference server. As with [backend.Backend.Server], a server
// that does not answer is returned with the error, and still gives estimates.
func (c *Call) Model(ctx context.Context) (*backend.Server, error) {
	engine, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Backend.Server(ctx, "", c.caller.Key)
}

// sizer counts tokens with the server's tokenizer. A server that is down leaves estimates, and fails no call.
func (c *Call) sizer(ctx context.Context) (*session.PinSizer, error) {
	server, err := c.Model(ctx)
	if server == nil {
		return nil, err
	}
	return session.NewPinSizer(ctx, c.Store, server, c.Window), nil
}

// defaultSession is the session of a call that nothing else places.
const defaultSession = "default"

// callerWait is how long after a reply its tool calls may arrive: a person may have to allow each.
const callerWait = time.Hour

// Scope resolves a tool's session_id. An agent rarely knows its session's name, so where none is given it is
// that of the headers, of the proxied chat whose latest reply called this tool, of the server, or "default".
func (c *Call) Scope(ctx context.Context, sessionID string) (fabric.Scope, error) {
	scope := fabric.Scope{Tenant: c.Tenant, Project: c.Project, Session: strings.TrimSpace(sessionID)}
	if scope.Session != "" && scope.Session != defaultSession {
		return scope, access.CheckName("session_id", scope.Session)
	}
	named := scope.Session
	if scope.Session = c.caller.Session; scope.Session != "" {
		return scope, nil
	}
	calling, found, err := c.Store.Calling(ctx, c.Project, c.Tenants, time.Now().Add(-callerWait), c.fit)
	if found {
		return calling, nil
	}
	scope.Session = cmp.Or(named, c.DefaultSession, defaultSession)
	return scope, err
}

// fit says how well a call in a chat's reply matches this one: 0 for another tool's, and one more for each
// argument that they share. That tells apart chats which wait for the same tool.
func (c *Call) fit(call fabric.Part) int {
	if !c.isThisTool(call.Name) {
		return 0
	}
	n, ours := 1, gjson.ParseBytes(c.arguments).Map()
	for name, value := range gjson.Parse(call.Text).ForEach {
		if our, given := ours[name.Str]; given && our.String() == value.String() {
			n++
		}
	}
	return n
}

// isThisTool sees through the names that hosts give a tool, such as mcp__sakur4__memory_fold.
func (c *Call) isThisTool(name string) bool {
	plain := strings.NewReplacer(".", "_", "-", "_").Replace
	return c.tool != "" && strings.HasSuffix(plain(name), plain(c.tool))
}
