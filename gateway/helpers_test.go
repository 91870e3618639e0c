package gateway_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sakur4/internal/proxytest"
)

// agent is the SDK's own client. It holds every result to its tool's output schema.
type agent struct {
	*mcp.ClientSession
	t       *testing.T
	outputs map[string]*jsonschema.Resolved
}

// start runs a whole proxy, and connects to its /sakur4/mcp.
func start(t *testing.T, o proxytest.Options) (*proxytest.Proxy, *agent) {
	t.Helper()
	p := proxytest.Start(t, o)
	return p, connect(t, p)
}

// connect returns an agent that sends these headers, given as name and value.
func connect(t *testing.T, p *proxytest.Proxy, headers ...string) *agent {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: p.URL + "/sakur4/mcp", HTTPClient: &http.Client{Transport: withHeaders(headers)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	check(t, err)
	t.Cleanup(func() { session.Close() })
	a := &agent{session, t, map[string]*jsonschema.Resolved{}}
	for tool, err := range session.Tools(t.Context(), nil) {
		check(t, err)
		var schema jsonschema.Schema
		data, _ := json.Marshal(tool.OutputSchema)
		check(t, json.Unmarshal(data, &schema))
		a.outputs[tool.Name], err = schema.Resolve(nil)
		check(t, err)
	}
	return a
}

type withHeaders []string

func (h withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for i := 0; i < len(h); i += 2 {
		r.Header.Set(h[i], h[i+1])
	}
	return http.DefaultTransport.RoundTrip(r)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (a *agent) try(tool, arguments string) (result *mcp.CallToolResult, text string) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	check(a.t, err)
	return result, result.Content[0].(*mcp.TextContent).Text
}

// call returns the result of a call that must succeed.
func (a *agent) call(tool, arguments string) gjson.Result {
	a.t.Helper()
	result, text := a.try(tool, arguments)
	if result.IsError {
		a.t.Fatalf("%s %s: %s", tool, arguments, text)
	}
	check(a.t, a.outputs[tool].Validate(result.StructuredContent))
	return gjson.Parse(text)
}

// fails returns the message of a call that must fail.
func (a *agent) fails(tool, arguments string) string {
	a.t.Helper()
	result, text := a.try(tool, arguments)
	if !result.IsError {
		a.t.Fatalf("%s %s succeeded: %s", tool, arguments, text)
	}
	return text
}

func (a *agent) read(uri string) string {
	a.t.Helper()
	result, err := a.ReadResource(a.t.Context(), &mcp.ReadResourceParams{URI: uri})
	check(a.t, err)
	return result.Contents[0].Text
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in %s", part, text)
	}
}
