package gateway

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A resource is plain text at a URI, which may end in {project}. The call's Project is then the one that it names.
type resource struct {
	URI, Name, Description string
	read                   func(*Call, context.Context) (string, error)
}

func (s *Server) addResource(r resource) {
	prefix, perProject := strings.CutSuffix(r.URI, "{project}")
	handle := func(ctx context.Context, request *mcp.ReadResourceRequest) (_ *mcp.ReadResourceResult, err error) {
		defer s.survive(r.URI, &err)
		c, uri := s.newCall(ctx, "", nil), request.Params.URI
		// Some hosts ask for the template itself.
		if named, _ := url.PathUnescape(strings.TrimPrefix(uri, prefix)); named != "" && named != "{project}" {
			c.Project = named
		}
		text, err := r.read(c, ctx)
		if err != nil {
			return nil, err
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/plain", Text: text}}}, nil
	}
	own := r.URI
	if perProject {
		own = prefix + url.PathEscape(s.Project)
		s.mcp.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: r.URI, Name: r.Name, Description: r.Description, MIMEType: "text/plain"}, handle)
	}
	s.mcp.AddResource(&mcp.Resource{URI: own, Name: r.Name, Description: r.Description, MIMEType: "text/plain"}, handle)
}
