package evict

import (
	"cmp"
	"fmt"
	"strings"
)

// Profile says when to cut and how deep.
type Profile struct {
	Name string
	// Trigger and Target are percentages of the window. Adaptive has neither.
	Trigger, Target int
	// Prefix is how many of the prompt's first tokens a cut leaves alone.
	Prefix int
	// Aligned lets a cut work with the server's cache.
	Aligned bool
}

// The profiles. Auto stands for the choice that Resolve makes.
var (
	Adaptive    = Profile{Name: "adaptive", Aligned: true}
	Auto        = Profile{Name: "auto"}
	CacheFirst  = Profile{Name: "cache-first", Trigger: 75, Target: 55, Prefix: 4096, Aligned: true}
	WindowFirst = Profile{Name: "window-first", Trigger: 70, Target: 30}
	Balanced    = Profile{Name: "balanced", Trigger: 75, Target: 45, Prefix: 2048, Aligned: true}
)

var profiles = map[string]Profile{
	"": Adaptive, "adaptive": Adaptive, "auto": Auto,
	"cache-first": CacheFirst, "cache": CacheFirst, "coherent": CacheFirst,
	"window-first": WindowFirst, "window": WindowFirst, "tight": WindowFirst,
	"balanced": Balanced, "default": Balanced,
}

// UnmarshalText reads a profile's name or short form, in any letter case.
func (p *Profile) UnmarshalText(text []byte) error {
	profile, ok := profiles[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(string(text))), "_", "-")]
	if !ok {
		return fmt.Errorf("unknown eviction profile %q: use adaptive, auto, cache-first, window-first or balanced", text)
	}
	*p = profile
	return nil
}

// Resolve turns Auto into the fixed profile that suits a server which can, or cannot, resume from a kept prefix.
func (p Profile) Resolve(resumes bool) Profile {
	switch {
	case p == Profile{}:
		return Adaptive
	case p != Auto:
		return p
	case resumes:
		return CacheFirst
	default:
		return WindowFirst
	}
}

// NeedsTraits reports whether the profile goes by how the server's cache works.
func (p Profile) NeedsTraits() bool { return p.Resolve(true).Aligned }

// Pace is what a chat's earlier turns say about its next ones.
type Pace struct {
	// LongestReply is in tokens.
	LongestReply int
	Reasons      bool
	// Growth holds the sizes of the latest turns.
	Growth []int
}

// Limits are a profile's numbers for one window and chat, in tokens.
type Limits struct {
	Window int
	// Trigger is the size past which a cut is due, and Ceiling the size past
	// which one must be made even if it frees little or has to clip.
	Trigger, Ceiling int
	// Tail is the recent text that every cut keeps.
	Tail int
	// Keep is the recent text that a cut keeps if there is room. With Target
	// set, it is whatever brings the whole prompt to that size.
	Keep, Target int
	Prefix       int
	// Digest is the size of one digest, apart from the user's words, and Digests the size of all.
	Digest, Digests int
	// NoReads gives all of Keep to recent text, and none to the reads of files being edited.
	NoReads bool
	// Early allows a cut before the trigger, on a turn where it is cheap.
	Early bool
}

// KeepFor returns the recent text that a cut aims to keep. A shift moves it instead of reading it again, so it keeps more.
func (l Limits) KeepFor(shift bool) int {
	if l.Keep == 0 && shift {
		return l.Window / 3
	}
	return max(l.Keep, l.Tail)
}

const recentTail = 4096

// Limits returns the numbers for a window. maxReply is the request's bound on
// its reply and keep the user's choice of recent text; 0 means none.
func (p Profile) Limits(window int, pace Pace, maxReply, keep int) Limits {
	reserve := window / 8
	if pace.Reasons {
		reserve = window / 4
	}
	reserve = min(max(reserve, pace.LongestReply*5/4), window/2)
	// Clients ask for replies as long as the window, so their bound can only lower the reserve.
	reserve = max(min(reserve, cmp.Or(maxReply, window)), window/64)
	// The promised tail outranks the reserve, down to the room that this chat's replies have needed.
	least := reserve / 2
	if !pace.Reasons {
		least = min(least, max(window/32, 2*pace.LongestReply))
	}
	l := Limits{
		Window: window, Trigger: window - reserve, Ceiling: window - least,
		Tail: min(recentTail, window/4), Keep: keep,
		Digest: window * 3 / 100, Digests: window * 15 / 100,
	}
	if p.Trigger == 0 {
		l.Tail, l.Early = max(l.Tail, window/8), true
		if keep > 0 {
			l.Tail, l.Early = min(recentTail, window/4), false
		}
		return l
	}
	l.Trigger, l.Prefix = min(l.Trigger, window*p.Trigger/100), min(p.Prefix, window/4)
	if keep == 0 {
		l.Target = window * p.Target / 100
	}
	return l
}
