package gateway

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sakur4/internal/access"
)

// largestRequest bounds one message, in bytes, on either transport.
const largestRequest = 16 << 20

// Handler serves MCP's streamable HTTP transport at any path. It keeps no
// sessions, so each request's key is checked, and a restart drops no client.
func (s *Server) Handler() http.Handler {
	transport := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: largestRequest, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // the guard checks Host, and knows when a key stands in for that
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, err := s.Guard.Check(r)
		if err != nil {
			http.Error(w, err.Error(), access.Status(w, err))
			return
		}
		caller := Caller{Key: key, Project: r.Header.Get(access.ProjectHeader), Session: r.Header.Get(access.SessionHeader)}
		for header, name := range map[string]string{access.ProjectHeader: caller.Project, access.SessionHeader: caller.Session} {
			if err := access.CheckName(header, name); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
		}
		transport.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}
