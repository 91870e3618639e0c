// Package recall decides what, of all that is absent from a prompt, is worth its tokens now.
//
// Every injected token is prefill, so most turns get nothing. [Wanted] says so without touching the store.
package recall

import (
	"context"

	"sakur4/fabric"
)

// Message is one of the messages that a request adds.
type Message struct {
	Role, Text, Tool string
	Calls            []string // each call's name and arguments
	Output           bool     // a tool result, or tool output that the client sent as a user message
}

// Request describes a turn and what its prompt already holds.
type Request struct {
	Scope   fabric.Scope
	Named   bool // the user or the client named the session
	Project bool // the project's other chats may be recalled
	Trusted bool // if false, only the request's own history may be

	Root fabric.Hash
	Path []fabric.EpisodeID // the whole history, already recorded, in order

	InPrompt func(i int) bool       // whether Path[i] is in the forwarded prompt, whole
	Injected map[string]bool        // Refs of earlier results that the prompt still shows
	Shown    func(text string) bool // whether the digests quote this text

	Newest []Message // the last assistant message, if any, and everything after it

	Budget        int // in tokens
	TokensPerByte float64
}

// Result is what to append to the newest message.
type Result struct {
	Text     string   // empty, or a block that starts with a blank line
	Refs     []string // the passages in Text
	Degraded error    // the embedder was slow or dead; Text is still valid
}

// Wanted reports whether the newest messages could call for recall. It does no I/O.
func Wanted(newest []Message) bool { return false }

// Select returns the relevant passages that the prompt lacks, within the budget.
func Select(ctx context.Context, store *fabric.Store, r Request) (Result, error) {
	return Result{}, nil
}
