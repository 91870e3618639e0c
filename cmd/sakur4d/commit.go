package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/session"
)

type commitCmd struct {
	Session  string `arg:"" help:"The session whose requests may recall it."`
	Content  string `arg:"" help:"The text."`
	Role     string `default:"user" placeholder:"ROLE" help:"system, user, assistant, tool or internal."`
	Tool     string `placeholder:"NAME" help:"The tool whose output this is."`
	File     string `placeholder:"PATH" help:"The file whose whole contents this is."`
	Corrects string `placeholder:"ID" help:"The episode that this one replaces."`
	Slot     int    `default:"0" placeholder:"N" help:"Has no effect: the server chooses a slot for each request."`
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
	scope := fabric.Scope{Project: g.project(c.Project), Session: name}
	if err := errors.Join(access.CheckName("--project", scope.Project), access.CheckName("the session", name)); err != nil {
		return err
	}
	store, err := g.openStore(true)
	if err != nil {
		return err
	}
	defer store.Close()
	entry := fabric.Entry{Role: role, Tool: c.Tool, Content: c.Content, File: c.File, Corrects: c.Corrects}
	done, err := session.Commit(g.ctx, store, scope, entry, func(text string) int { return g.count(store, text) })
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(done)
	}
	g.printf("episode %s (seq %d) · %d tokens · symbolic: %s\n  in session %q of project %s\n", done.ID, done.Seq, done.Tokens, done.Summary, name, scope.Project)
	if done.Supersedes != nil {
		g.printf("  it replaces %s\n", *done.Supersedes)
	}
	if s := done.Suggested; s != nil {
		g.printf("  suggested pin (%s): %s\n  `sakur4d pin --kind %s` keeps a text through every cut\n", s.Rule, s.Excerpt, s.Kind)
	}
	return nil
}

// count returns the tokens in text. A server that is down or slow leaves an estimate.
func (g Globals) count(store *fabric.Store, text string) int {
	var cancel context.CancelFunc
	g.ctx, cancel = context.WithTimeout(g.ctx, session.CountWait)
	defer cancel()
	server, err := g.connect(store, "")
	if err != nil {
		return session.Count(g.ctx, nil, text)
	}
	defer server.close()
	return session.Count(g.ctx, server.Server, text)
}
