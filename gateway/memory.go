package gateway

import (
	"context"
	"fmt"

	"sakur4/fabric"
)

var memoryTools = []tool{
	newTool("memory.unpin", removes, "Remove a pin that the user has withdrawn.", (*Call).unpin),
}

var memoryResources = []resource{}

type unpinArgs struct {
	AnchorID string `json:"anchor_id" jsonschema:"As memory.pin returned it, such as anc_3."`
}

type unpinned struct {
	AnchorID string `json:"anchor_id"`
	Unpinned bool   `json:"unpinned"`
}

func (c *Call) unpin(ctx context.Context, in unpinArgs) (unpinned, error) {
	id, err := fabric.ParseAnchorID(in.AnchorID)
	if err != nil {
		return unpinned{}, err
	}
	if err := c.Store.Unpin(ctx, id); err != nil {
		return unpinned{}, fmt.Errorf("%w", err)
	}
	return unpinned{id.String(), true}, nil
}
