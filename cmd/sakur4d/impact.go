package main

import (
	"sakur4/cortex"
	"sakur4/fabric"
)

type impactCmd struct {
	Symbol string `arg:"" help:"A qualified name, or enough of its end: Server::Serve."`
	Depth  int    `default:"4" placeholder:"N" help:"How far to follow the callers' callers, up to 16."`
	projectFlag
	jsonFlag
}

func (c *impactCmd) Run(g *Globals) error {
	return g.withGraph(c.Project, func(graph *cortex.Graph, _ *fabric.Store) error {
		impact, err := graph.Impact(g.ctx, c.Symbol, c.Depth)
		if err != nil {
			return err
		} else if c.JSON {
			return g.printJSON(impact)
		}
		g.printf("%s", impact.Rendered)
		g.remark(impact.Note)
		return nil
	})
}
