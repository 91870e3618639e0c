// Command clients runs real coding agents through the proxy.
//
//	go run ./bench/clients [CLIENT...]
//
// It finds pi, opencode, codex and claude on PATH, and sets each up in a home folder of its own with what
// `sakur4d config --proxy` prints. A scripted model then has the agent read files until the chat is past
// three windows, over two user turns. A short chat on a real llama-server follows.
//
// A run passes if the agent and the receipts show no error, all turns are in one session, and between
// cuts the server reuses each prompt for the next.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"text/tabwriter"

	"sakur4/bench/internal/child"
)

func main() {
	log.SetFlags(0)
	only := flag.String("upstream", "", "run only on the scripted or the real `upstream`")
	keep := flag.String("keep", "", "keep each run's home, store, output and requests in this new `folder`")
	flag.Parse()
	if err := runAll(flag.Args(), *only, *keep); err != nil {
		log.Fatal("clients: ", err)
	}
}

func runAll(names []string, only, keep string) error {
	chosen, err := choose(agents, func(a agent) string { return a.name }, names...)
	if err != nil {
		return err
	}
	servers := upstreams
	if only != "" {
		if servers, err = choose(upstreams, func(u upstream) string { return u.name }, only); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir := keep
	if keep != "" {
		err = os.Mkdir(keep, 0o700)
	} else if dir, err = os.MkdirTemp("", "sakur4-clients"); err == nil {
		defer os.RemoveAll(dir)
	}
	if err != nil {
		return err
	}
	binary, err := child.Build(ctx, dir)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "client\tversion\tupstream\tturns\twindows\tcuts\tsessions\tbroken prefixes\tresult")
	var failures []error
	for _, a := range chosen {
		for _, u := range servers {
			log.Printf("%s on the %s upstream", a.name, u.name)
			o, err := run(ctx, binary, dir, a, u)
			result := "ok"
			if err != nil {
				result, failures = "FAILED", append(failures, fmt.Errorf("%s, %s: %w", a.name, u.name, err))
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%.1f\t%d\t%d\t%d\t%s\n", a.name, o.version, u.name, o.turns, o.windows, o.cuts, o.sessions, o.broken, result)
		}
	}
	return errors.Join(append(failures, table.Flush())...)
}

// choose returns the items with the given names, or all of them for none.
func choose[T any](items []T, nameOf func(T) string, names ...string) (chosen []T, err error) {
	var known []string
	for _, item := range items {
		if known = append(known, nameOf(item)); len(names) == 0 || slices.Contains(names, nameOf(item)) {
			chosen = append(chosen, item)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not one of %q", name, known)
		}
	}
	return chosen, nil
}
