package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

// hostTools give the plugins in integrations/ what the proxy does for other clients.
var hostTools = []tool{
	newTool("host.record", adds, "Store a chat's new messages.", (*Call).hostRecord),
	newTool("host.additions", reads, "Return the pins and memories that a chat's prompt lacks.", (*Call).hostAdditions),
	newTool("host.cut", adds, "Cut a chat now.", (*Call).hostCut),
}

// addHostTools keeps them off the list, since no model should call them or spend tokens on their schemas.
func (s *Server) addHostTools() {
	for _, t := range hostTools {
		s.catalog[t.Name] = sync.OnceFunc(func() { s.addTool(t) })
	}
	s.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, r)
			if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
				list.Tools = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool { return strings.HasPrefix(t.Name, "host.") })
			}
			return result, err
		}
	})
}

// hostPlace is a place in a host's chat.
type hostPlace struct {
	SessionID string `json:"session_id"`
	ChatID    string `json:"chat_id"`
	After     string `json:"after,omitzero"` // an episode; none at the chat's start
}

func (p hostPlace) resolve(project string) (chat fabric.HostChat, after fabric.EpisodeID, err error) {
	chat = fabric.HostChat{Project: project, Session: strings.TrimSpace(p.SessionID), ID: p.ChatID}
	if chat.Session == "" || chat.ID == "" {
		return chat, 0, errors.New("session_id and chat_id cannot be empty")
	}
	id, err := strconv.ParseUint(strings.TrimPrefix(p.After, "ep_"), 10, 63)
	if err != nil && p.After != "" {
		return chat, 0, fmt.Errorf("after must be an episode's id, such as ep_7, and not %.40q", p.After)
	}
	return chat, fabric.EpisodeID(id), access.CheckName("session_id", chat.Session)
}

type hostMessage struct {
	ID      string `json:"id,omitzero"`
	Role    string `json:"role"`
	Content string `json:"content"`
	Tool    string `json:"tool_name,omitzero"`
	CallID  string `json:"tool_call_id,omitzero"`
	Calls   []struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"tool_calls,omitzero"`
}

type recordArgs struct {
	hostPlace
	Messages []hostMessage `json:"messages"`
}

type recorded struct {
	Episodes []string `json:"episode_ids"`
	// Lost says that the store does not have the chat as far as after, so the host must start from its beginning.
	Lost bool `json:"lost"`
}

func (c *Call) hostRecord(ctx context.Context, in recordArgs) (result recorded, err error) {
	chat, after, err := in.resolve(c.Project)
	if err != nil {
		return result, err
	}
	messages := make([]fabric.HostMessage, len(in.Messages))
	for i, m := range in.Messages {
		var parts []fabric.Part
		if m.Content != "" || len(m.Calls) == 0 {
			parts = []fabric.Part{{Kind: fabric.PartText, Text: m.Content}}
		}
		for _, call := range m.Calls {
			parts = append(parts, fabric.Part{Kind: fabric.PartCall, ID: call.ID, Name: call.Name, Text: call.Arguments})
		}
		messages[i] = fabric.HostMessage{ID: m.ID, Role: m.Role, Tool: m.Tool, CallID: m.CallID, Parts: parts}
	}
	ids, err := c.Store.RecordHosted(ctx, chat, after, messages)
	if errors.Is(err, fabric.ErrNotFound) {
		return recorded{Lost: true}, nil
	}
	for _, id := range ids {
		result.Episodes = append(result.Episodes, id.String())
	}
	return result, err
}

type additionsArgs struct {
	hostPlace
	Ask    string   `json:"ask,omitzero"`
	Shown  []string `json:"shown,omitzero"`
	Digest string   `json:"digest,omitzero"`
	Budget int      `json:"recall_budget,omitzero" min:"0" max:"1000000"`
}

func (c *Call) hostAdditions(ctx context.Context, in additionsArgs) (session.Addition, error) {
	chat, after, err := in.resolve(c.Project)
	if err != nil {
		return session.Addition{}, err
	}
	return session.Additions(ctx, c.Store, session.HostPrompt{
		Chat: chat, Tenant: c.Tenant, Head: after, Ask: in.Ask, Shown: in.Shown, Digest: in.Digest, Budget: in.Budget,
	})
}

type cutArgs struct {
	hostPlace
	Window int `json:"context_window" min:"256" max:"1073741824"`
}

func (c *Call) hostCut(ctx context.Context, in cutArgs) (session.Eviction, error) {
	chat, after, err := in.resolve(c.Project)
	if err == nil {
		_, err = c.Store.HostedBranch(ctx, chat, after) // it must be this chat's
	}
	if err != nil {
		return session.Eviction{}, err
	}
	planner, err := c.planner(ctx)
	if err != nil {
		return session.Eviction{}, err
	}
	planner.Window = in.Window
	scope := fabric.Scope{Project: chat.Project, Session: chat.Session}
	return planner.Plan(ctx, session.PlanRequest{
		Scope: scope, Chat: &fabric.Chat{Scope: scope, Root: chat.Root(), Head: after, Committed: true}, Force: true, Apply: true,
	})
}
