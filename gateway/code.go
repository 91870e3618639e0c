package gateway

import (
	"context"
	"errors"
	"strings"

	"sakur4/cortex"
)

// codeTools read the code index.
var codeTools = []tool{
	newTool("code.get_repo_map", reads,
		"Outline the repository's most used files and definitions. Call it before you open files in code that you do not know.", (*Call).repoMap),
	newTool("code.query_symbol", reads,
		"Show one function, type or constant as it is now, without reading its whole file.", (*Call).querySymbol),
	newTool("code.impact_of_change", reads,
		"List what calls or uses a symbol. Call it before you change a signature or a behaviour.", (*Call).impactOfChange),
}

var codeResources = []resource{
	{"sakur4://repo-map/{project}", "repo-map", "The repository's most used files and definitions.", (*Call).repoMapText},
}

func (c *Call) graph(ctx context.Context) (*cortex.Graph, error) {
	if c.Project != c.Server.Project { // Root is not its folder
		return cortex.Open(c.Store, c.Project), nil
	}
	return cortex.OpenNear(ctx, c.Store, c.Project, c.Root)
}

type repoMapArgs struct {
	Budget int      `json:"token_budget" min:"1" max:"1000000" jsonschema:"the most tokens to return; 2000 is usual"`
	Focus  []string `json:"focus_paths,omitzero" jsonschema:"files or folders to put first"`
	Names  bool     `json:"names_only,omitzero" jsonschema:"leave out signatures, so that more fits"`
}

func (c *Call) repoMap(ctx context.Context, in repoMapArgs) (cortex.Map, error) {
	return c.drawMap(ctx, cortex.MapOptions{Budget: in.Budget, Focus: in.Focus, Names: in.Names})
}

func (c *Call) repoMapText(ctx context.Context) (string, error) {
	m, err := c.drawMap(ctx, cortex.MapOptions{Budget: 2000, Dated: true})
	if errors.Is(err, cortex.ErrNotIndexed) {
		return err.Error(), nil // a host reads what is listed, and should not show a failure for it
	}
	return m.Map, err
}

func (c *Call) drawMap(ctx context.Context, o cortex.MapOptions) (cortex.Map, error) {
	graph, err := c.graph(ctx)
	if err != nil {
		return cortex.Map{}, err
	}
	// A simulated tokenizer says nothing of the model that will read the map.
	if engine, err := c.Connect(ctx); err == nil && !strings.HasPrefix(engine.Name, "embedded") {
		if server, err := c.Model(ctx); err == nil {
			o.Tokenizer = server
		}
	}
	return graph.Map(ctx, o)
}

type symbolArgs struct {
	Name string `json:"qualified_name" jsonschema:"a name or the end of one, such as Serve or Server::Serve"`
}

func (c *Call) querySymbol(ctx context.Context, in symbolArgs) (cortex.Found, error) {
	graph, err := c.graph(ctx)
	if err != nil {
		return cortex.Found{}, err
	}
	found, err := graph.Lookup(ctx, in.Name)
	if _, unknown := errors.AsType[*cortex.NameError](err); unknown {
		return found, nil
	}
	return found, err
}

type impactArgs struct {
	symbolArgs
	Depth int `json:"depth" default:"4" min:"1" max:"16" jsonschema:"1 for direct users only"`
}

func (c *Call) impactOfChange(ctx context.Context, in impactArgs) (cortex.Impact, error) {
	graph, err := c.graph(ctx)
	if err != nil {
		return cortex.Impact{}, err
	}
	return graph.Impact(ctx, in.Name, in.Depth)
}
