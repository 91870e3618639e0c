package backend

import "fmt"

// Advice explains a model's traits to its user.
type Advice struct {
	Kind, Cuts string
	// Flags are llama-server flags that would help, each with its expected gain.
	Flags []string
}

// Advise says how cuts are made for a server with these traits. tail is the recent text that a cut keeps.
func Advise(t Traits, slotFiles bool, slots, tail int) Advice {
	const aligned = "checkpoint-aligned eviction boundaries available: "
	a := Advice{Kind: map[Kind]string{
		"":        "not known; it is probed when the server is idle",
		Plain:     "plain attention",
		Windowed:  "sliding-window attention, or plain attention that cannot shift",
		Recurrent: "hybrid or recurrent",
	}[t.Kind]}
	flag := func(format string, args ...any) { a.Flags = append(a.Flags, fmt.Sprintf(format, args...)) }
	switch {
	case t.Shifts():
		a.Cuts = aligned + "a cut deletes and shifts the cache, and costs only its digest"
	case t.Kind == Plain || t.Kind == "":
		a.Cuts = "a cut keeps the head's text, and the server reads the digest and the tail again"
	case !t.Checkpoints:
		a.Cuts = "no checkpoint source detected, so a cut reads the whole new prompt again"
		flag("-ctxcp 32: a cut, or an altered reply, no longer reads the head again")
	case slotFiles && !t.FilesFail:
		a.Cuts = aligned + "a cut resumes from the head, kept in a slot file"
	case t.RAMCache:
		a.Cuts = aligned + "a cut resumes from the head, kept in the server's RAM cache"
		if !slotFiles {
			flag("--slot-save-path DIR: the head then outlasts a restart or a full RAM cache, which saves reading it once each time")
		}
	default:
		a.Cuts = aligned + "a cut resumes from the head while the server's ring still holds it"
		flag("--slot-save-path DIR, or -ctxcp 128: every cut resumes from the head, which saves reading it at most cuts")
	}
	if t.Kind == Windowed {
		flag("--swa-full, or no --mmproj: cuts can shift, which saves up to %d tokens each; --swa-full needs a full-size cache", tail)
	}
	if t.Kind != "" && !t.RAMCache {
		flag("--cache-ram 8192: a chat that another one displaces is no longer read again whole")
	}
	if t.SharedPool {
		flag("-np %d, with -c %[1]d times as large: requests that set no max_tokens run side by side instead of in turn", slots)
	}
	return a
}
