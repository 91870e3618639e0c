package main

import (
	"errors"

	"sakur4/cortex"
	"sakur4/fabric"
)

type symbolCmd struct {
	Name string `arg:"" help:"A qualified name, or enough of its end: Server::Serve."`
	projectFlag
	jsonFlag
}

func (c *symbolCmd) Run(g *Globals) error {
	return g.withGraph(c.Project, func(graph *cortex.Graph, _ *fabric.Store) error {
		s, err := graph.Lookup(g.ctx, c.Name)
		if _, unknown := errors.AsType[*cortex.NameError](err); c.JSON && (err == nil || unknown) {
			return errors.Join(g.printJSON(s), err)
		} else if err != nil {
			return err
		}
		g.printf("%s %s\n  signature  %s\n  file       %s:%d\n  ast_hash   %s\n", s.Kind, s.Name, s.Signature, s.File, s.Line, s.Hash)
		for _, line := range s.Overloads {
			g.printf("  also at    %s:%d\n", s.File, line)
		}
		if s.Doc != "" {
			s.Source = s.Doc + "\n" + s.Source
		}
		if s.Source != "" {
			g.printf("  source     to line %d\n\n%s\n", s.EndLine, s.Source)
		}
		g.remark(s.Note)
		return nil
	})
}
