package gateway

import (
	"cmp"
	"context"
	"strings"

	"sakur4/atlas"
	"sakur4/fabric"
	"sakur4/session"
)

type commitArgs struct {
	Role     string `json:"role" jsonschema:"system, user, assistant, tool or internal."`
	Content  string `json:"content" jsonschema:"The text, stored verbatim."`
	Tool     string `json:"tool_name,omitzero" jsonschema:"The tool whose output this is."`
	File     string `json:"file_path,omitzero" jsonschema:"Set if content is the whole of this file."`
	Corrects string `json:"corrects,omitzero" jsonschema:"The id of an episode that this one replaces."`
	sessionArgs
}

func (c *Call) commit(ctx context.Context, in commitArgs) (session.Committed, error) {
	scope, err := c.Scope(ctx, in.SessionID)
	if err != nil {
		return session.Committed{}, err
	}
	entry := fabric.Entry{Role: in.Role, Tool: in.Tool, Content: in.Content, File: in.File, Corrects: in.Corrects, Tenants: c.Tenants}
	return session.Commit(ctx, c.Store, scope, entry, func(text string) int {
		ctx, cancel := context.WithTimeout(ctx, session.CountWait)
		defer cancel()
		server, _ := c.Model(ctx)
		return session.Count(ctx, server, text)
	})
}

type recallArgs struct {
	Query     string `json:"query" jsonschema:"Words or a question; it has no syntax."`
	K         int    `json:"k" default:"8" min:"1" max:"100" jsonschema:"How many hits."`
	SessionID string `json:"session_id,omitzero" jsonschema:"Leave out to search the whole project; default means this chat alone."`
	File      string `json:"file_path,omitzero" jsonschema:"Only what showed this file."`
	Folded    bool   `json:"include_folded" default:"false" jsonschema:"Also search inside closed folds."`
	Project   string `json:"project_id,omitzero" jsonschema:"Leave out to mean this project."`
}

func (c *Call) recall(ctx context.Context, in recallArgs) (atlas.Report, error) {
	c.Project = cmp.Or(strings.TrimSpace(in.Project), c.Project)
	q := fabric.Query{Text: in.Query, Project: c.Project, Tenants: c.Tenants, File: in.File, Limit: in.K, IncludeFolded: in.Folded}
	if strings.TrimSpace(in.SessionID) != "" {
		scope, err := c.Scope(ctx, in.SessionID)
		if err != nil {
			return atlas.Report{}, err
		}
		q.Session = scope.Session
	}
	// Asking the server to count each hit would take longer than the search.
	report, err := atlas.Recall(ctx, c.Store, q, nil)
	if len(report.Results) == 0 && c.Tenants != nil {
		report.Notes = append(report.Notes, "chats that the proxy got with another API key are not searched: "+
			"send that key as a bearer token, or over stdio set SAKUR4_CLIENT_KEY")
	}
	return report, err
}
