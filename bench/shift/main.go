// Command shift measures whether a shifted cache harms a real model's answers.
//
//	go run ./bench/shift -model FILE
//
// With n_cache_reuse, llama-server keeps the cache of the text after a deletion and moves it up. Those
// entries were computed while the deleted text was there, so they differ from a fresh prefill's.
//
// The command generates chats full of facts and cuts each one many times, as the proxy would. After some
// of the cuts it prefills the same tokens afresh in a second slot, and asks both slots about facts in the
// head, the digests and the tail. It reports how often the right word is the likeliest, that word's
// log-likelihood, and the divergence between the two next-token distributions. Changes are paired, with
// 95% intervals over chats. The rows for no cuts show the noise of batching alone.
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
	"strconv"
	"strings"

	"sakur4/bench/internal/api"
	"sakur4/internal/llamatest"
)

// depthsUpTo lists the numbers of cuts after which questions are asked.
func depthsUpTo(cuts int) []int {
	return append(slices.DeleteFunc([]int{0, 1, 5}, func(depth int) bool { return depth >= cuts }), cuts)
}

func main() {
	log.SetFlags(0)
	model := flag.String("model", "", "GGUF `file` of a chat model with plain attention")
	window := flag.Int("window", 1536, "context window in tokens")
	chats := flag.Uint64("chats", 5, "how many chats to generate")
	cuts := flag.Int("cuts", 20, "how often to cut each chat")
	seed := flag.Uint64("seed", 1, "seed of the first chat")
	serverFlags := flag.String("server-flags", "", "more flags for llama-server, such as '-ctk q8_0'")
	flag.Parse()
	if err := run(*model, *window, *cuts, *seed, *chats, strings.Fields(*serverFlags)); err != nil {
		log.Fatal("shift: ", err)
	}
}

func run(model string, window, cuts int, seed, chats uint64, serverFlags []string) error {
	if model == "" || cuts < 1 || chats < 2 || window < 1536 {
		return errors.New("needs -model FILE, at least 1 cut and 2 chats, and a window of at least 1536")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	// Two slots with a pool each and no RAM cache, so that neither can borrow the other's state.
	flags := append([]string{"-np", "2", "-c", strconv.Itoa(2 * window), "--cache-ram", "0"}, serverFlags...)
	server, err := llamatest.Launch(ctx, model, flags...)
	if err != nil {
		return err
	}
	defer server.Stop()

	var pairs []pair
	url, depths := api.Server(server.URL), depthsUpTo(cuts)
	for i := range chats {
		asked, err := runChain(ctx, slot{url, 0}, slot{url, 1}, seed+i, window, depths)
		if ctx.Err() != nil && i >= 2 {
			break // an interrupted run still reports the chats that it finished
		}
		if err != nil {
			return fmt.Errorf("chat %d: %w", i+1, err)
		}
		pairs = append(pairs, asked...)
		log.Printf("chat %d of %d", i+1, chats)
	}
	report(os.Stdout, pairs, depths)
	return nil
}
