// Command bench replays long conversations through sakur4d and through fixed trimming policies, each on
// a fresh llama-server, and prints what they cost and what they lost as a Markdown table.
//
//	go run ./bench [flags] [trace.json ...]
//
// Without trace files it generates its conversations. Everything is measured by a tap in front of the
// server, so the proxy's own requests count and its receipts are not trusted.
//
//	Rework      tokens prefilled while the client waited, beyond each turn's new tokens, over new tokens
//	Total       all tokens prefilled, in the background too, over new tokens; 1 is the limit
//	Worst       the largest rework of one turn, in tokens
//	Cuts        turns whose messages did not extend those of the turn before
//	Names lost  identifiers that the next reply took from the history, and that the prompt lacked
//	Edits lost  edits whose replaced text was in the history, but not in the prompt
//	Rule lost   turns whose prompt lacked a standing rule that the user stated early on
//	Ask lost    turns whose prompt lacked the user's latest message
//	Faults      turns refused, with a split tool call, or without the head or the recent tail
//
// With a GGUF file as the model, the table adds the mean seconds to the first token.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"sakur4/bench/internal/child"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, args []string, stdout, progress io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.proxy && o.binary == "" {
		dir, err := os.MkdirTemp("", "sakur4-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if o.binary, err = child.Build(ctx, dir); err != nil {
			return err
		}
	}

	var results []result
	for _, model := range o.models {
		for _, who := range o.contenders() {
			r := result{model: model, contender: who.Name}
			for _, c := range o.conversations {
				s, err := measure(ctx, o, model, who, c)
				if err != nil {
					return fmt.Errorf("%s, %s, %s: %w", model, who.Name, c.Name, err)
				}
				r.scores = append(r.scores, s)
				fmt.Fprintf(progress, "%s, %s, %s: rework %.3f, %d faults\n", model, who.Name, c.Name, s.rework.share(), s.faults)
			}
			results = append(results, r)
		}
	}
	printTable(stdout, o, results)
	if o.plot == "" {
		return nil
	}
	return writePlot(o, results)
}
