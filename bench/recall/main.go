// Command recall measures what package recall injects, without a model or a proxy.
//
//	go run ./bench/recall locomo FILE...   evidence found for LoCoMo's questions
//	go run ./bench/recall questions DIR    the same for the model-labelled questions on agent traces
//	go run ./bench/recall cost FILE...     tokens injected while agent traces are replayed as they are
//
// The prompt is taken to hold the first message and the last -tail tokens. Tokens are estimated from bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"sakur4/fabric"
	"sakur4/provider"
)

type options struct {
	budget, tail  int
	tokensPerByte float64
	embedder      fabric.Embedder
	verbose       bool
	out           io.Writer
}

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "recall:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	modes := map[string]struct {
		measure func(context.Context, options, []string) error
		tail    int
	}{"locomo": {locomo, 2000}, "questions": {questions, 12000}, "cost": {cost, 12000}}
	if len(args) == 0 || modes[args[0]].measure == nil {
		return errors.New("usage: recall locomo|questions|cost [flags] PATHS")
	}
	mode, o := modes[args[0]], options{out: out}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	flags.IntVar(&o.budget, "budget", 1200, "tokens that one injection may take")
	flags.IntVar(&o.tail, "tail", mode.tail, "tokens of recent history in the prompt")
	flags.Float64Var(&o.tokensPerByte, "tokens-per-byte", 0.34, "of the tokenizer")
	flags.BoolVar(&o.verbose, "v", false, "print each miss, or for cost each injection")
	embedURL := flags.String("embed-url", "", "an OpenAI-compatible embedding endpoint")
	embedModel := flags.String("embed-model", "all-MiniLM-L6-v2", "its model")
	_ = flags.Parse(args[1:]) // exits on error
	if flags.NArg() == 0 {
		return errors.New("no input given")
	}
	if *embedURL != "" {
		var err error
		if o.embedder, err = provider.NewEmbedder(*embedURL, *embedModel, ""); err != nil {
			return err
		}
	}
	return mode.measure(ctx, o, flags.Args())
}
