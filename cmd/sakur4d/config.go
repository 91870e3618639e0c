package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/internal/setup"
)

// setupCommands connect other programs.
type setupCommands struct {
	Config  configCmd  `cmd:"" help:"Print the settings for an MCP host, or with --proxy for a chat client."`
	Install installCmd `cmd:"" help:"Place or remove the Agent Skill, or the plugin for Oh My Pi or Hermes."`
}

type configCmd struct {
	Harness string `arg:"" optional:"" help:"hermes, claude, claude-code, codex, generic-stdio or generic-http. [default: hermes]"`
	Binary  string `placeholder:"PATH" help:"The sakur4d that the host starts. [default: this one]"`
	Proxy   string `placeholder:"CLIENT" help:"pi, opencode, codex, claude-code, open-webui or openai."`
	URL     string `name:"url" default:"http://127.0.0.1:8090" placeholder:"URL" help:"The proxy's address."`
	Model   string `default:"local" placeholder:"NAME" help:"The model that the client asks for, if the server has several."`
	projectFlag
	jsonFlag
}

func (c *configCmd) Run(g *Globals) error {
	s, err := c.settings(g)
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(s)
	}
	// Only the settings go to stdout, so that they can be redirected or evaluated.
	if len(s.Files) == 1 {
		fmt.Fprintf(g.errs, "# Merge this into %s.\n", s.Files[0].Path)
	}
	for _, note := range s.Notes {
		fmt.Fprintln(g.errs, "#", note)
	}
	g.printf("%s", s)
	return nil
}

func (c *configCmd) settings(g *Globals) (setup.Setup, error) {
	address, err := backend.ParseURL(c.URL)
	if err != nil {
		return setup.Setup{}, fmt.Errorf("--url: %w", err)
	}
	base, project := address.String(), strings.TrimSpace(c.Project)
	if c.Proxy != "" {
		if c.Harness != "" || c.Binary != "" {
			return setup.Setup{}, errors.New("--proxy sets up a chat client, and a harness or --binary an MCP host: ask for one at a time")
		}
		if project != "" {
			base += "/p/" + url.PathEscape(project)
		}
		return setup.Client(c.Proxy, setup.Proxy{URL: base, Model: cmp.Or(strings.TrimSpace(c.Model), "local")})
	}

	binary, err := c.binary()
	if err != nil {
		return setup.Setup{}, err
	}
	command := append(append([]string{binary}, g.resolvedFlags()...), "serve")
	if project != "" {
		command = append(command, "--project", project)
	}
	server := setup.Server{Command: command, Proxy: base}
	for _, name := range []string{"SAKUR4_KEY_FILE", "SAKUR4_SNAPSHOT_DIR", "SAKUR4_SQLITE_VEC_PATH"} {
		if path := variable(name); path != "" {
			server.Env = append(server.Env, name+"="+expand(path))
		}
	}
	s, err := setup.Host(cmp.Or(c.Harness, "hermes"), server)
	s.Notes = append(s.Notes, "If the agent sends the proxy an API key, give the server that key as SAKUR4_CLIENT_KEY, so that it sees the agent's chats.")
	for _, key := range []string{"SAKUR4_KEY", "SAKUR4_LLAMA_API_KEY", "SAKUR4_EMBED_API_KEY"} {
		if variable(key) != "" {
			s.Notes = append(s.Notes, key+" is set here, and keys are never printed. Add it to the server's environment in the host.")
		}
	}
	return s, err
}

// binary need not exist yet. A bare name is looked up as a shell would, since a host may have another PATH.
func (c *configCmd) binary() (string, error) {
	name := strings.TrimSpace(c.Binary)
	if name == "" {
		return os.Executable()
	}
	if found, err := exec.LookPath(name); err == nil {
		name = found
	}
	return expand(name), nil
}

// resolvedFlags returns the global flags that give another process this one's settings, whatever its folder and variables.
func (g *Globals) resolvedFlags() []string {
	flags := []string{"--db", g.storePath(), "--project-root", expand(cmp.Or(g.ProjectRoot, "."))}
	if !strings.EqualFold(g.Backend, autoBackend) {
		flags = append(flags, "--backend", g.Backend)
	} else if config, _, err := g.backendConfig(""); err == nil && variable("SAKUR4_LLAMA_URL") != "" {
		flags = append(flags, "--backend", config.URL.String())
	}
	if g.EmbedURL != "" {
		flags = append(flags, "--embed-url", g.EmbedURL, "--embed-model", g.EmbedModel)
	}
	if g.ContextWindow != 0 {
		flags = append(flags, "--context-window", strconv.Itoa(g.ContextWindow))
	}
	if g.Profile.Name != evict.Adaptive.Name {
		flags = append(flags, "--eviction-profile", g.Profile.Name)
	}
	return flags
}
