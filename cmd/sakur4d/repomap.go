package main

import (
	"fmt"
	"os"
	"strings"

	"sakur4/cortex"
	"sakur4/fabric"
)

type repoMapCmd struct {
	Budget int      `default:"2000" placeholder:"TOKENS" help:"The most that the map may take."`
	Focus  []string `placeholder:"PATH" help:"Files or folders to put first, with what they use."`
	Names  bool     `help:"Leave out signatures, so that more fits."`
	projectFlag
	jsonFlag
}

func (c *repoMapCmd) Run(g *Globals) error {
	o := cortex.MapOptions{Budget: c.Budget, Names: c.Names}
	for _, path := range c.Focus {
		// A path that starts from here, and not from the root.
		if _, err := os.Stat(expand(path)); err == nil && (g.ProjectRoot == "" && c.Project == "" || strings.HasPrefix(path, "~")) {
			path = expand(path)
		}
		o.Focus = append(o.Focus, path)
	}
	return g.withGraph(c.Project, func(graph *cortex.Graph, store *fabric.Store) error {
		server, err := g.connect(store, "")
		if err != nil {
			return err
		}
		defer server.close()
		if server.err == nil && !strings.HasPrefix(server.name, embeddedBackend) {
			o.Tokenizer = server
		}
		m, err := graph.Map(g.ctx, o)
		if err != nil {
			return err
		} else if c.JSON {
			return g.printJSON(m)
		}
		g.printf("%s", m.Map)
		g.remark(m.Note)
		how := "counted by the server"
		if m.Estimated {
			how = "estimated"
		}
		fmt.Fprintf(g.errs, "%d of %d tokens (%s), %d of %d files\n", m.Tokens, m.Budget, how, m.Files, m.Total)
		return nil
	})
}
