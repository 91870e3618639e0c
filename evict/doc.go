// Package evict decides what leaves a prompt that has outgrown its window.
//
// It is pure: a Chat, the Plan before and the Limits go in, and a Plan comes
// out. A Plan describes the prompt as a view of the client's messages. While
// the Plan stays the same, or only gains a Note on the newest message, each
// prompt extends the one before it. Only Cut, Close and Plan.Without change the past.
//
// A cut removes whole rounds. A round is an assistant message with the results
// and user messages that follow it, so a call never loses its result, and
// templates that demand alternating roles still render.
package evict
