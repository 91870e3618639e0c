package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"sakur4/fabric"
)

type completionCmd struct {
	Shell string `arg:"" help:"bash, zsh or fish."`
}

// Each script makes the shell ask the program itself, with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C sakur4d sakur4d",
	"zsh":  "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\ncomplete -o default -C sakur4d sakur4d",
	"fish": "complete -c sakur4d -a '(COMP_LINE=(commandline -cp) sakur4d)'",
}

func (c *completionCmd) Run(g *Globals) error {
	script, ok := completionScripts[strings.ToLower(strings.TrimSpace(c.Shell))]
	if !ok {
		return fmt.Errorf("unknown shell %q: use bash, zsh or fish", c.Shell)
	}
	g.printf("%s\n", script)
	return nil
}

// complete answers a shell's request for completions, if this run is one, and then exits.
func complete(parser *kong.Kong) {
	if os.Getenv("COMP_LINE") == "" {
		return
	}
	// These are no enums to kong, whose check would refuse another letter case.
	choices := map[string]string{
		"backend":          "auto,embedded,none",
		"eviction-profile": "adaptive,auto,cache-first,window-first,balanced",
		"harness":          "hermes,claude,claude-code,codex,generic-http,generic-stdio",
		"kind":             strings.ReplaceAll(strings.Trim(fmt.Sprint(fabric.AnchorKinds), "[]"), " ", ","),
		"recall-scope":     "session,project",
		"role":             strings.Join(fabric.Roles, ","),
		"shell":            "bash,zsh,fish",
		"transport":        "stdio,http",
	}
	eachValue(parser, func(value *kong.Value) {
		if words, ok := choices[value.Name]; ok {
			value.Enum = words
		}
	})
	kongplete.Complete(parser)
}
