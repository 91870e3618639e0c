package gateway

import (
	"cmp"
	"context"
	"strings"

	"sakur4/atlas"
	"sakur4/dream"
	"sakur4/session"
)

// upkeepTools keep the memory fresh.
var upkeepTools = []tool{
	newTool("memory.staleness", reads, "List the summaries whose file, symbol or episode has changed since, with the current values.", (*Call).staleness),
	newTool("sakur4.dream", adds, "Summarise what is new and redo stale summaries now. Needs no model and deletes no transcript.", (*Call).dream),
	newTool("context.record_usage", adds, "For harnesses: report a turn's token usage from the provider, and learn whether its prompt cache held.", (*Call).recordUsage),
}

type stalenessArgs struct {
	ProjectID string `json:"project_id,omitzero" jsonschema:"Leave out to mean this project."`
	Limit     int    `json:"limit" default:"50" min:"1" max:"500" jsonschema:"How many to list. All are counted."`
}

func (c *Call) staleness(ctx context.Context, in stalenessArgs) (atlas.Staleness, error) {
	return atlas.Stale(ctx, c.Store, cmp.Or(strings.TrimSpace(in.ProjectID), c.Project), c.Tenants, in.Limit)
}

type dreamArgs struct {
	Force bool `json:"force" default:"false" jsonschema:"Look at every episode again, not only the new ones."`
}

func (c *Call) dream(ctx context.Context, in dreamArgs) (dream.Report, error) {
	return c.Dreamer.Run(ctx, dream.Options{Force: in.Force})
}

type usageArgs struct {
	session.Usage
	sessionArgs
}

func (c *Call) recordUsage(ctx context.Context, in usageArgs) (session.UsageVerdict, error) {
	scope, err := c.Scope(ctx, in.SessionID)
	if err != nil {
		return session.UsageVerdict{}, err
	}
	return session.RecordUsage(ctx, c.Store, scope, in.Usage)
}
