package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sakur4/internal/workload"
)

type options struct {
	models        []string
	conversations []workload.Conversation
	policies      []workload.Policy
	dialect       workload.Dialect

	window              int
	serverFlags         string
	slotFiles, simulate bool

	proxy              bool
	binary, proxyFlags string

	pause string
	grace time.Duration
	plot  string
}

var generators = map[string]func(seed uint64, turns int) workload.Conversation{
	"agent": workload.Agent, "shell": workload.Shell, "chat": workload.Chat,
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	models := flags.String("model", "dense,swa,hybrid", "`list` of tiny models by kind, or of GGUF files")
	workloads := flags.String("workloads", "agent,shell,chat", "`list` of conversations to generate when no trace file is given")
	policies := flags.String("policies", "sliding,hold-75-55,hold-70-30", "`list` of fixed policies, or empty")
	dialect := flags.String("dialect", "chat", "what the client speaks: chat, messages or responses")
	turns := flags.Int("turns", 150, "most requests in a conversation")
	seed := flags.Uint64("seed", 1, "seed of the generated conversations")
	flags.IntVar(&o.window, "window", 32768, "context window in tokens")
	flags.StringVar(&o.serverFlags, "server-flags", "", "more `flags` for llama-server, such as '-np 1'")
	flags.BoolVar(&o.slotFiles, "slot-files", false, "give the server a --slot-save-path")
	flags.BoolVar(&o.simulate, "simulate", false, "use the embedded simulation instead of llama-server")
	flags.BoolVar(&o.proxy, "proxy", true, "run sakur4d beside the policies")
	flags.StringVar(&o.binary, "binary", "", "sakur4d executable `file` (default: build it)")
	flags.StringVar(&o.proxyFlags, "proxy-flags", "", "more `flags` for sakur4d proxy")
	flags.StringVar(&o.pause, "pause", "none", "let the server go idle before these requests: none, user or all")
	flags.DurationVar(&o.grace, "grace", 150*time.Millisecond, "how long a quiet server takes to count as idle")
	flags.StringVar(&o.plot, "plot", "", "SVG `file` for a plot of the first conversation")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	o.models = list(*models)
	if o.dialect, err = workload.DialectNamed(*dialect); err != nil {
		return o, err
	}
	for _, name := range list(*policies) {
		i := slices.IndexFunc(workload.Policies, func(p workload.Policy) bool { return p.Name == name })
		if i < 0 {
			return o, fmt.Errorf("unknown policy %q", name)
		}
		o.policies = append(o.policies, workload.Policies[i])
	}
	if o.conversations, err = conversations(flags.Args(), list(*workloads), *seed, *turns); err != nil {
		return o, err
	}
	for i, c := range o.conversations {
		o.conversations[i] = c.First(*turns).Capped(o.window)
	}
	if *turns < 1 || o.window < 1 {
		return o, errors.New("-turns and -window must be positive")
	}
	return o, o.check()
}

func (o options) check() error {
	switch {
	case len(o.models) == 0 || len(o.conversations) == 0 || len(o.contenders()) == 0:
		return errors.New("nothing to run")
	case !slices.Contains([]string{"none", "user", "all"}, o.pause):
		return fmt.Errorf("unknown pause %q", o.pause)
	case o.simulate && (o.serverFlags != "" || slices.ContainsFunc(o.models, isFile)):
		return errors.New("-simulate takes neither -server-flags nor a GGUF file")
	}
	for _, model := range o.models {
		if !isFile(model) {
			continue
		}
		if _, err := os.Stat(model); err != nil {
			return fmt.Errorf("the model is not dense, swa, hybrid or a file: %w", err)
		}
	}
	return nil
}

func conversations(traces, names []string, seed uint64, turns int) (all []workload.Conversation, err error) {
	for _, path := range traces {
		c, err := workload.Load(path)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	if len(all) > 0 {
		return all, nil
	}
	for _, name := range names {
		generate, ok := generators[name]
		if !ok {
			return nil, fmt.Errorf("unknown workload %q", name)
		}
		all = append(all, generate(seed, turns))
	}
	return all, nil
}

func list(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == ',' }) }

// A contender is a fixed policy or the proxy, whose client trims nothing.
type contender struct {
	workload.Policy
	proxy bool
}

func (o options) contenders() (all []contender) {
	for _, p := range o.policies {
		all = append(all, contender{Policy: p})
	}
	if o.proxy {
		all = append(all, contender{workload.Policy{Name: "sakur4d"}, true})
	}
	return all
}
