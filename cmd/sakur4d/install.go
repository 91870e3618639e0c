package main

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sakur4/integrations"
)

type installCmd struct {
	Name      string `arg:"" help:"skill, omp or hermes."`
	Dir       string `placeholder:"DIR" help:"The folder of skills (SAKUR4_SKILL_DIR), Oh My Pi's agent folder, or Hermes's home. [default: the host's own]"`
	Force     bool   `env:"SAKUR4_FORCE" help:"Also replace or remove files that you edited."`
	Uninstall bool   `help:"Remove it instead."`
	jsonFlag
}

func (c *installCmd) Run(g *Globals) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	in := integrations.Install{Name: strings.ToLower(strings.TrimSpace(c.Name)), Binary: binary, Force: c.Force}
	in.Home = expand(cmp.Or(strings.TrimSpace(c.Dir), hostHome(in.Name)))
	do, done := in.Place, "installed in"
	if c.Uninstall {
		do, done = in.Remove, "removed from"
	}
	report, err := do()
	if err != nil {
		return err
	}
	if c.JSON {
		return g.printJSON(report)
	}
	if len(report.Files) == 0 {
		done = "not installed in"
	}
	g.printf("%s: %s %s\n", in.Name, done, report.Folder)
	if report.Config != "" {
		g.printf("  changed context.engine and plugins.enabled in %s\n", report.Config)
	}
	if in.Name == integrations.Hermes && !c.Uninstall {
		g.printf("  keep `sakur4d serve --transport http` running, since Hermes cannot compact without it\n")
	}
	return nil
}

// hostHome reads the variables that each host itself does.
func hostHome(name string) string {
	switch name {
	case integrations.OMP:
		root := filepath.Join("~", cmp.Or(variable("PI_CONFIG_DIR"), ".omp"))
		if profile := cmp.Or(variable("OMP_PROFILE"), variable("PI_PROFILE"), "default"); profile != "default" {
			return filepath.Join(root, "profiles", profile, "agent")
		}
		return cmp.Or(variable("PI_CODING_AGENT_DIR"), filepath.Join(root, "agent"))
	case integrations.Hermes:
		if runtime.GOOS == "windows" {
			return cmp.Or(variable("HERMES_HOME"), filepath.Join(variable("LOCALAPPDATA"), "hermes"))
		}
		return cmp.Or(variable("HERMES_HOME"), "~/.hermes")
	default:
		return cmp.Or(variable("SAKUR4_SKILL_DIR"), "~/.agents/skills")
	}
}
