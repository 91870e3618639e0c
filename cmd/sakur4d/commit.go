package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sakur4/fabric"
)

type commitCmd struct {
	Session string `arg:"" help:"The session whose requests may recall it."`
	Content string `arg:"" help:"The text."`
	Role    string `default:"user" placeholder:"ROLE" help:"system, user, assistant, tool or internal."`
	Tool    string `placeholder:"NAME" help:"The tool whose output this is."`
	Slot    int    `default:"0" placeholder:"N" help:"Has no effect: the server chooses a slot for each request."`
	projectFlag
	jsonFlag
}

func (c *commitCmd) Run(g *Globals) error {
	role, name := strings.ToLower(strings.TrimSpace(c.Role)), strings.TrimSpace(c.Session)
	if !slices.Contains(fabric.Roles, role) {
		return fmt.Errorf("unknown role %q: use %s", c.Role, strings.Join(fabric.Roles, ", "))
	}
	if name == "" || strings.TrimSpace(c.Content) == "" {
		return errors.New("the session and the text cannot be empty")
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	scope := fabric.Scope{Project: g.project(c.Project), Session: name}
	episode, err := store.Commit(g.ctx, scope, role, c.Tool, c.Content)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(map[string]any{"episode_id": episode.ID.String(), "seq": episode.Depth, "session_id": name, "project_id": scope.Project})
	}
	g.printf("episode %s (seq %d) in session %q of project %s\n", episode.ID, episode.Depth, name, scope.Project)
	return nil
}
