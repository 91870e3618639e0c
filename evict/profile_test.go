package evict

import (
	"strings"
	"testing"
)

func TestProfileNames(t *testing.T) {
	for want, names := range map[Profile]string{
		Adaptive: ",adaptive", Auto: " AUTO ", Balanced: "balanced,default",
		CacheFirst: "cache-first,Cache_First,cache,coherent", WindowFirst: "window-first,window,tight",
	} {
		for name := range strings.SplitSeq(names, ",") {
			var p Profile
			equal(t, name, p.UnmarshalText([]byte(name)), nil)
			equal(t, name, p, want)
		}
	}
	equal(t, "an unknown name", new(Profile).UnmarshalText([]byte("fast")).Error(),
		`unknown eviction profile "fast": use adaptive, auto, cache-first, window-first or balanced`)
	equal(t, "resolved", []Profile{Auto.Resolve(true), Auto.Resolve(false), Profile{}.Resolve(false), Balanced.Resolve(true)},
		[]Profile{CacheFirst, WindowFirst, Adaptive, Balanced})
	equal(t, "need traits", []bool{Auto.NeedsTraits(), WindowFirst.NeedsTraits()}, []bool{true, false})
}

func TestLimits(t *testing.T) {
	equal(t, "adaptive", window(32768), Limits{Window: 32768, Trigger: 28672, Ceiling: 31744, Tail: 4096, Digest: 983, Digests: 4915, Early: true})
	for name, c := range map[string]struct {
		Limits
		want [5]int // trigger, tail, target, prefix, and what a shift keeps
	}{
		"small":        {window(2048), [5]int{1792, 512, 0, 0, 682}},
		"large":        {window(131072), [5]int{114688, 16384, 0, 0, 43690}},
		"reasoning":    {Adaptive.Limits(32000, Pace{Reasons: true}, 99999, 0), [5]int{24000, 4096, 0, 0, 10666}},
		"long replies": {Adaptive.Limits(32000, Pace{LongestReply: 8000}, 0, 0), [5]int{22000, 4096, 0, 0, 10666}},
		"huge replies": {Adaptive.Limits(32000, Pace{LongestReply: 30000}, 0, 0), [5]int{16000, 4096, 0, 0, 10666}},
		"tiny bound":   {Adaptive.Limits(32000, Pace{}, 1, 0), [5]int{31500, 4096, 0, 0, 10666}},
		"keep":         {Adaptive.Limits(128000, Pace{}, 0, 6000), [5]int{112000, 4096, 0, 0, 6000}},
		"cache-first":  {CacheFirst.Limits(32000, Pace{}, 0, 0), [5]int{24000, 4096, 17600, 4096, 10666}},
		"window-first": {WindowFirst.Limits(32000, Pace{}, 0, 0), [5]int{22400, 4096, 9600, 0, 10666}},
		"balanced":     {Balanced.Limits(4000, Pace{}, 0, 0), [5]int{3000, 1000, 1800, 1000, 1333}},
	} {
		equal(t, name, [5]int{c.Trigger, c.Tail, c.Target, c.Prefix, c.KeepFor(true)}, c.want)
	}
}

func TestTiming(t *testing.T) {
	l, cutBefore := window(32768), Plan{Gap: Span{1, 3}}
	steady := chatOf(user("go"), toolRounds(60, 400))
	burst := chatOf(steady.turns, toolRounds(1, 3900))
	due := func(c Chat, p Plan, tokens int, shift bool) bool { return Due(c, p, l, tokens, shift) != "" }
	equal(t, "at the trigger", due(steady, cutBefore, l.Trigger, false), false)
	equal(t, "past the trigger", due(steady, cutBefore, l.Trigger+1, false), true)
	equal(t, "early, after a large result", due(burst, cutBefore, 25000, false), true)
	equal(t, "early, for a first cut", due(burst, Plan{}, 25000, false), false)
	equal(t, "early, with a shift", due(burst, cutBefore, 25000, true), false)
	crowded := chatOf(steady.turns)
	crowded.head = 20000
	equal(t, "past the trigger, beside a large head", due(crowded, cutBefore, l.Trigger+1, false), false)
	equal(t, "past the ceiling, beside a large head", due(crowded, cutBefore, l.Ceiling+1, false), true)
	equal(t, "with nothing to free", due(roles("uau"), Plan{}, l.Ceiling, false), false)
	equal(t, "past the ceiling", due(roles("uau"), Plan{}, l.Ceiling+1, false), true)
	equal(t, "near", Near(steady, Plan{}, l, l.Trigger-500, Pace{Growth: []int{100, 600}}), true)
	equal(t, "not near", Near(steady, Plan{}, l, l.Trigger-5000, Pace{Growth: []int{9000}}), false)
}
