package embedded_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"sakur4/backend/embedded"
)

var seeds = flag.Int("seeds", 1, "random sequences to compare with the real server, per configuration")

// TestRandomSequences sends the same extensions, edits, cuts, pins and slot
// actions to both servers, which must agree on every slot and cached count.
func TestRandomSequences(t *testing.T) {
	for _, kind := range allKinds {
		for _, slots := range []int{0, 2} {
			for seed := range *seeds {
				t.Run(fmt.Sprintf("%s/slots=%d/seed=%d", kind, slots, seed), func(t *testing.T) {
					live := launch(t, embedded.Config{Kind: kind, Slots: slots, Checkpoints: 6, SlotFiles: true})
					compareSequence(live, simulate(t, live.Config), rand.New(rand.NewPCG(uint64(seed), uint64(slots))))
				})
			}
		}
	}
}

func compareSequence(live, sim *server, r *rand.Rand) {
	const outcome = "[id_slot,timings.cache_n,timings.prompt_n,n_saved,n_restored,n_erased,error.type]"
	head := text(0, 700)
	chats := []tokens{head, head, text(1, 300)}
	for step := range 50 {
		path, body := randomRequest(r, chats, step)
		got := sim.do(sim.t.Context(), path, body).Get(outcome).Raw
		if sim.simulated.Aborted() {
			return
		}
		prompt, _ := body["prompt"].(tokens)
		live.t.Log(step, path, len(prompt), body["id_slot"], body["n_cache_reuse"], got)
		if want := live.do(live.t.Context(), path, body).Get(outcome).Raw; got != want {
			live.t.Fatalf("step %d: the simulation gave %s, the real server %s", step, got, want)
		}
	}
}

// randomRequest changes one of the chats and returns the request that follows.
func randomRequest(r *rand.Rand, chats []tokens, step int) (path string, body object) {
	which := max(0, r.IntN(2*len(chats))-len(chats)) // mostly the first
	chat, options := chats[which], object{"n_predict": r.IntN(4)}
	switch roll := r.IntN(20); {
	case roll < 2:
		action := []string{"save", "save", "restore", "erase"}[r.IntN(4)]
		return fmt.Sprintf("/slots/%d?action=%s", r.IntN(4), action), object{"filename": "file"}
	case roll < 3:
		return "/completion", priming(join(chat[:r.IntN(len(chat))], slices.Repeat(tokens{invalidToken}, 1+r.IntN(2)*20000)))
	case roll < 6:
		chat = chat[:max(1, len(chat)-r.IntN(900))]
	case roll < 8 || len(chat) > 4000:
		from := 1 + r.IntN(len(chat))
		chat = join(chat[:from], chat[from+r.IntN(len(chat)-from+1):])
		options["n_cache_reuse"] = 16 * r.IntN(2)
	}
	if r.IntN(6) == 0 {
		options["id_slot"] = r.IntN(4)
	}
	chats[which] = join(chat, text(2+step, 1+r.IntN([]int{8, 200, 1200}[r.IntN(3)])))
	return "/completion", priming(chats[which], options)
}
