package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sakur4/internal/corpus"
)

// A oneShot is a command line, or a tool that a new `serve` is started for. QUERY stands for new words each time.
type oneShot struct {
	args            []string
	tool, arguments string
}

var oneShots = []oneShot{
	{args: []string{"--version"}},
	{args: []string{"recall", "QUERY", "--project", project}},
	{args: []string{"plan", committed, "--project", project}},
	{args: []string{"anchors"}},
	{args: []string{"commit", "notes", "QUERY", "--project", project}},
	{tool: "memory.recall", arguments: `{"query":"QUERY"}`},
	{tool: "context.plan_eviction", arguments: `{"session_id":"` + committed + `"}`},
	{tool: "context.receipt", arguments: `{"session_id":"` + committed + `"}`},
	{tool: "sakur4.status", arguments: `{}`},
	{tool: "memory.commit_episode", arguments: `{"role":"user","content":"QUERY"}`},
}

func (r rig) printOneShots(ctx context.Context) error {
	fmt.Fprint(r.out, "\nMilliseconds from the start of a process to its exit, median (p95).\n\n| Call | Wall | CPU |\n|---|--:|--:|\n")
	for _, shot := range oneShots {
		var wall, cpu times
		text := corpus.New(3)
		for range r.runs {
			words := strings.NewReplacer("QUERY", text.Query())
			cmd := r.command(ctx)
			for _, arg := range shot.args {
				cmd.Args = append(cmd.Args, words.Replace(arg))
			}
			if shot.tool != "" {
				cmd.Args = append(cmd.Args, "serve", "--no-dream", "--project", project)
				cmd.Stdin = strings.NewReader(request(shot.tool, words.Replace(shot.arguments)))
			}
			began := time.Now()
			output, err := cmd.CombinedOutput()
			wall = append(wall, time.Since(began))
			if err != nil || shot.tool != "" && !succeeded(output) {
				return errors.Join(fmt.Errorf("%s %s: %s", cmd, shot.tool, output), err)
			}
			cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
		name := "stdio `" + shot.tool + "`"
		if shot.tool == "" {
			name = "`sakur4d " + shot.args[0] + "`"
		}
		fmt.Fprintf(r.out, "| %s | %s | %s |\n", name, wall, cpu)
	}
	return nil
}
