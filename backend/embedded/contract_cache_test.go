package embedded_test

import (
	"net/http"
	"slices"
	"testing"

	"sakur4/backend/embedded"
	"sakur4/backend/shift"
)

func TestResumePoints(t *testing.T) {
	contract(t, embedded.Config{}, allKinds, func(s *server) {
		equal(s, "cold", s.prime(text(1, 3500)), 0)
		equal(s, "an extension", s.prime(text(1, 3600)), 3500)
		equal(s, "a change near the end", s.prime(join(text(1, 3598), text(2, 50))), s.byKind(3598, 3598, 3596))
		equal(s, "a change further back", s.prime(join(text(1, 3200), text(3, 50))), s.byKind(3200, 3200, 2984))
		equal(s, "a change before every checkpoint", s.prime(join(text(1, 900), text(4, 50))), s.byKind(900, 0, 0))
	})
}

func TestGeneratedTokensAreCachedButTheLast(t *testing.T) {
	contract(t, embedded.Config{SlotFiles: true}, only(dense), func(s *server) {
		for limit, generated := range []int{1, 1, 2, 3} {
			r := s.ok("/completion", priming(text(limit, 50), object{"n_predict": limit}))
			equal(s, "generated", r.number("timings.predicted_n"), generated)
			equal(s, "in the slot", s.slotAction(r.number("id_slot"), "erase", "").number("n_erased"), 50+generated-1)
		}
	})
}

// refuse sends the prompt with n invalid tokens after it.
func (s *server) refuse(prompt tokens, n int) {
	s.t.Helper()
	r := s.expect(http.StatusBadRequest, "/completion", priming(join(prompt, slices.Repeat(tokens{invalidToken}, n))))
	equal(s, "the error", r.Get("error.message").Str, "Prompt contains invalid tokens")
}

func TestRefusedPromptCopiesItsSlotToRAM(t *testing.T) {
	for _, slots := range []int{0, 1} {
		contract(t, embedded.Config{Slots: slots}, allKinds, func(s *server) {
			slot := s.ok("/completion", priming(text(1, 1000))).number("id_slot")
			s.refuse(text(1, 400), 1)
			equal(s, "the slot afterwards", s.prime(text(1, 1010), pin(slot)), 1000)
			s.prime(text(2, 10), pin(slot), object{"cache_prompt": false})
			equal(s, "the copy", s.prime(text(1, 1020)), s.byRules(1000, 1010)) // later builds save a pinned slot too
		})
	}
}

func TestRefusedPromptLoadsFromRAM(t *testing.T) {
	contract(t, embedded.Config{SlotFiles: true}, allKinds, func(s *server) {
		s.prime(text(1, 1000))
		s.prime(text(2, 10))
		s.refuse(text(1, 1000), 9500)
		slot := s.byRules(1, 2) // the next in the order of least use
		equal(s, "loaded", s.slotAction(slot, "save", "f").number("n_saved"), 1000)
		equal(s, "pinned to it", s.prime(text(1, 1010), pin(slot)), 1000)
	})
}

func TestPrimedHeadIsACheckpoint(t *testing.T) {
	contract(t, embedded.Config{}, only(swa, hybrid), func(s *server) {
		system := message("system", prose("rule", 500))
		long, cut := []object{system, message("user", prose("old", 1800))}, []object{system, message("user", prose("new", 40))}
		prompt := s.tokensOf(long)
		head := shift.Common(prompt, s.tokensOf(cut))
		s.prime(prompt[:head+4])
		equal(s, "the first turn", s.ok(chatPath, chatting(long)).number("timings.cache_n"), head+4)
		equal(s, "the cut", s.ok(chatPath, chatting(cut)).number("timings.cache_n"), s.byKind(0, head-1, head))
	})
}

func TestTinyRequestParksIdleSlots(t *testing.T) {
	for _, slots := range []int{0, 1} {
		contract(t, embedded.Config{Slots: slots, SlotFiles: true}, allKinds, func(s *server) {
			first := s.ok("/completion", priming(text(1, 1000))).number("id_slot")
			tiny := s.ok("/completion", priming(text(2, 2), object{"cache_prompt": false})).number("id_slot")
			left := 2
			if slots == 0 {
				equal(s, "the slots", [2]int{first, tiny}, [2]int{s.byRules(3, 0), s.byRules(2, 1)})
				left = 0
			}
			equal(s, "left in the first slot", s.slotAction(first, "save", "f").number("n_saved"), left)
			equal(s, "extending the RAM entry", s.prime(text(1, 1001)), 1000)
		})
	}
}

func TestRAMCacheIgnoresAShortHead(t *testing.T) {
	contract(t, embedded.Config{}, only(dense), func(s *server) {
		s.prime(text(1, 1000))
		s.prime(text(2, 10))
		equal(s, "under a quarter of the entry", s.prime(join(text(1, 249), text(3, 10))), 0)
		s.prime(text(4, 1000))
		s.prime(text(5, 10))
		equal(s, "a quarter of the entry", s.prime(join(text(4, 250), text(3, 10))), 250)
	})
}

// The RAM cache is searched while the previous chat still fills the pool.
func TestRAMEntryNeedsRoomInThePool(t *testing.T) {
	contract(t, embedded.Config{Window: 2048}, only(dense, hybrid), func(s *server) {
		s.prime(text(1, 1200))
		s.prime(text(2, 1200))
		equal(s, "straight after the other chat", s.prime(text(1, 1210)), 0)
		s.prime(text(3, 2))
		equal(s, "after a tiny request", s.prime(text(2, 1210)), 1200)
	})
}

// b9222 saves a sliding window's whole ring, which fits only into an empty one.
func TestRAMEntryNeedsRoomInTheRing(t *testing.T) {
	contract(t, embedded.Config{}, only(swa), func(s *server) {
		s.prime(text(1, 3000))
		s.prime(text(2, 2))
		equal(s, "beside two tokens", s.prime(text(1, 3010)), s.byRules(0, 3000))
		s.ok("/completion", object{"prompt": ""})
		equal(s, "after an empty prompt", s.prime(text(1, 3020)), 3010)
	})
}

func TestWithoutRAMCache(t *testing.T) {
	contract(t, embedded.Config{NoRAMCache: true, Window: 1024}, only(dense), func(s *server) {
		s.prime(text(1, 400))
		s.prime(text(2, 400))
		equal(s, "idle slots stay", s.prime(text(1, 410)), 400)
		s.prime(text(3, 900))
		equal(s, "until the pool is full", s.prime(text(2, 410)), 0)
	})
}

func TestChunkReuse(t *testing.T) {
	contract(t, embedded.Config{}, allKinds, func(s *server) {
		system, kept := message("system", prose("rule", 300)), message("user", prose("kept", 300))
		long := s.tokensOf([]object{system, message("user", prose("old", 1500)), message("assistant", "ok"), kept})
		short := s.tokensOf([]object{system, kept})
		slot := s.ok("/completion", priming(long)).number("id_slot")
		// One more token, since a hybrid's state must not end at the prompt's end.
		next := []object{system, kept, message("assistant", "fine"), message("user", "go on")}
		cached := s.prime(s.tokensOf(next)[:len(short)+1], pin(slot), object{"n_cache_reuse": 32})
		equal(s, "shifted", cached, s.byKind(len(short), 0, len(short)))
		equal(s, "the next turn", s.ok(chatPath, chatting(next)).number("timings.cache_n"), len(short)+1)
	})
}

func TestChunkReuseEndsAtAnInsertion(t *testing.T) {
	contract(t, embedded.Config{}, only(dense), func(s *server) {
		a, b, c, d, reuse := text(1, 200), text(2, 100), text(3, 100), text(4, 100), object{"n_cache_reuse": 32}
		s.prime(join(a, text(5, 50), b, text(6, 50), c, d))
		equal(s, "two deletions", s.prime(join(a, b, c, d), reuse), 499)
		equal(s, "an insertion", s.prime(join(a, text(7, 1), c, d), reuse), 200)
	})
}

func TestSlotFiles(t *testing.T) {
	contract(t, embedded.Config{SlotFiles: true}, allKinds, func(s *server) {
		s.prime(text(1, 1500), pin(0))
		equal(s, "saved", s.slotAction(0, "save", "head").number("n_saved"), 1500)
		wipe := func() { s.prime(text(2, 2), pin(0), object{"cache_prompt": false}) }
		wipe()
		equal(s, "restored", s.slotAction(0, "restore", "head").number("n_restored"), 1500)
		equal(s, "extending the file", s.prime(text(1, 1510), pin(0)), 1500)
		wipe()
		s.slotAction(0, "restore", "head")
		equal(s, "a surplus token in the file", s.prime(join(text(1, 1499), text(3, 10)), pin(0)), s.byKind(1499, 1499, s.byRules(0, 1496)))

		s.expect(http.StatusBadRequest, "/slots/0?action=restore", object{"filename": "missing"})
		equal(s, "after a failed restore", s.slotAction(0, "erase", "").number("n_erased"), 0)
		s.expect(http.StatusBadRequest, "/slots/0?action=save", object{"filename": "../head"})
		s.expect(http.StatusBadRequest, "/slots/0?action=swap", object{"filename": "head"})
		s.expect(http.StatusBadRequest, "/slots/first?action=erase", object{})
	})
}

func TestRestoreKeepsForeignCheckpoints(t *testing.T) {
	contract(t, embedded.Config{SlotFiles: true, NoRAMCache: true}, only(hybrid), func(s *server) {
		s.prime(text(1, 400), pin(0))
		s.slotAction(0, "save", "one")
		s.prime(text(2, 200), pin(0))
		s.slotAction(0, "restore", "one")
		equal(s, "resumed from the other prompt's state", s.prime(join(text(1, 300), text(3, 10)), pin(0)), s.byRules(196, 0))
	})
}

func TestFullCheckpointList(t *testing.T) {
	contract(t, embedded.Config{Checkpoints: 4}, only(hybrid), func(s *server) {
		for turn := range 5 {
			s.prime(text(1, 304+100*turn))
		}
		equal(s, "the oldest checkpoint", s.prime(join(text(1, 300), text(2, 10))), s.byRules(0, 300))
	})
}

func TestCheckpointsInsideAPrompt(t *testing.T) {
	contract(t, embedded.Config{}, only(hybrid), func(s *server) {
		s.prime(text(1, 11400))
		equal(s, "a periodic one", s.prime(join(text(1, 8300), text(2, 10))), s.byRules(8192, 0))

		system := message("system", prose("rule", 400))
		s.ok(chatPath, chatting([]object{system, message("user", prose("old", 800))}))
		firstUser := len(s.tokensOf([]object{system})) - len(s.tokensOf([]object{}))
		got := s.ok(chatPath, chatting([]object{system, message("user", "new")})).number("timings.cache_n")
		equal(s, "one at a user message", got, s.byRules(0, firstUser))
	})
}

func TestRepeatedPrimeAbortsB9222(t *testing.T) {
	t.Setenv("GGML_NO_BACKTRACE", "1") // or the dying server waits for a debugger
	contract(t, embedded.Config{}, only(hybrid), func(s *server) {
		s.prime(text(1, 200))
		r := s.do(s.t.Context(), "/completion", priming(text(1, 200)))
		aborted := r.status == 0
		if s.simulated != nil {
			aborted = s.simulated.Aborted()
		}
		equal(s, "aborted", aborted, s.Rules == embedded.B9222)
		equal(s, "cached", r.number("timings.cache_n"), s.byRules(0, 196))
	})
}
