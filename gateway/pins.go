package gateway

import (
	"cmp"
	"context"
	"strings"

	"sakur4/session"
)

type pinArgs struct {
	Content   string `json:"content" jsonschema:"The text to keep."`
	Kind      string `json:"kind" default:"task_contract" jsonschema:"safety_constraint, user_correction or task_contract."`
	SessionID string `json:"session_id,omitzero" jsonschema:"Leave out to reach every chat of the project; default means this chat alone."`
}

type pinResult struct {
	session.Pinned
	Note string `json:"note"`
}

func (c *Call) pin(ctx context.Context, in pinArgs) (pinResult, error) {
	anchor, err := session.NewAnchor(in.Kind, in.Content, c.Project, "", "mcp")
	if err != nil {
		return pinResult{}, err
	}
	if strings.TrimSpace(in.SessionID) != "" {
		scope, err := c.Scope(ctx, in.SessionID)
		if err != nil {
			return pinResult{}, err
		}
		anchor.Session = scope.Session
	}
	sizer, err := c.sizer(ctx)
	if err != nil {
		return pinResult{}, err
	}
	pinned, err := sizer.Pin(anchor)
	note := "It stays through every cut, until memory.unpin removes it."
	if sizer.Estimated() {
		note += " Its token_cost is an estimate."
	}
	return pinResult{pinned, note}, err
}

type unpinArgs struct {
	AnchorID string `json:"anchor_id" jsonschema:"As memory.pin returned it, such as anc_3."`
}

func (c *Call) unpin(ctx context.Context, in unpinArgs) (session.Unpinned, error) {
	return session.Unpin(ctx, c.Store, in.AnchorID, c.Project)
}

func (c *Call) anchorsText(ctx context.Context) (string, error) {
	scope, err := c.Scope(ctx, "")
	if err != nil {
		return "", err
	}
	anchors, err := c.Store.Anchors(ctx, scope.Project, scope.Session)
	// Hermes looks for the words "is empty".
	return cmp.Or(session.PinsText(anchors), "The list of pins is empty."), err
}
