package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An effect tells hosts whether to ask the user before a call.
type effect int

const (
	reads effect = iota
	adds
	removes // or replaces
)

// A tool is an operation with typed arguments and a typed result.
type tool struct {
	Name, Description string
	effect            effect
	schemas           func() (in, out *jsonschema.Schema)
	run               func(ctx context.Context, c *Call, arguments []byte) (any, error)
}

// newTool describes a tool by its handler's types. A field of In is required unless it is omitzero or has a
// default. Its tags are jsonschema (the description), default, min and max. An error goes to the model as text.
func newTool[In, Out any](name string, e effect, description string, handle func(*Call, context.Context, In) (Out, error)) tool {
	return tool{
		Name: name, Description: description, effect: e,
		schemas: func() (in, out *jsonschema.Schema) { return inputSchema[In](), schemaOf[Out]() },
		run: func(ctx context.Context, c *Call, arguments []byte) (any, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return nil, err
			}
			return handle(c, ctx, in)
		},
	}
}

// sessionArgs are the arguments of a tool that works in a session. [Call.Scope] resolves the first.
type sessionArgs struct {
	SessionID string `json:"session_id,omitzero" jsonschema:"Leave out to mean this chat."`
	SlotID    string `json:"slot_id" default:"0" jsonschema:"The server's slot."`
}

// registerTools puts off the work on schemas, so that a process started for one call prepares one tool.
func (s *Server) registerTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
		switch r := r.(type) {
		case *mcp.ListToolsRequest:
			for _, register := range s.catalog {
				register()
			}
		case *mcp.CallToolRequest:
			register, ok := s.catalog[r.Params.Name]
			if !ok {
				listed := slices.DeleteFunc(slices.Sorted(maps.Keys(s.catalog)), func(name string) bool { return strings.HasPrefix(name, "host.") })
				message := fmt.Sprintf("unknown tool %q: use one of %s", r.Params.Name, strings.Join(listed, ", "))
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
			}
			register()
		}
		return next(ctx, method, r)
	}
}

func (s *Server) addTool(t tool) {
	in, out := t.schemas()
	s.mcp.AddTool(&mcp.Tool{
		Name: t.Name, Description: t.Description, InputSchema: in, OutputSchema: out,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.effect == reads, DestructiveHint: new(t.effect == removes), OpenWorldHint: new(false)},
	}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var result mcp.CallToolResult
		data, err := s.invoke(ctx, t, in, r.Params.Arguments)
		if err != nil {
			result.SetError(err)
		} else {
			result.StructuredContent, result.Content = data, []mcp.Content{&mcp.TextContent{Text: string(data)}}
		}
		return &result, nil
	})
}

// invoke runs a tool from JSON to JSON, whatever the protocol.
func (s *Server) invoke(ctx context.Context, t tool, in *jsonschema.Schema, arguments []byte) (_ jsontext.Value, err error) {
	defer s.survive(t.Name, &err)
	defer s.Dreamer.Enter()()
	if arguments, err = conform(in, arguments); err != nil {
		return nil, err
	}
	out, err := t.run(ctx, s.newCall(ctx, t.Name, arguments), arguments)
	if err != nil {
		return nil, err
	}
	// Recorded text may hold any bytes, which become U+FFFD here.
	return json.Marshal(out, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// survive turns a panic into an error. The SDK runs handlers outside net/http's own recovery, so one would end the proxy.
func (s *Server) survive(what string, err *error) {
	if cause := recover(); cause != nil {
		s.Log.Error("a call failed", "call", what, "error", cause, "stack", string(debug.Stack()))
		*err = fmt.Errorf("%s met an internal error, shown in the log", what)
	}
}
