// Package receipt describes what one turn cost and why.
//
// A receipt holds no chat text. A figure that the server did not report is a
// nil pointer, which prints as "unknown" and is left out of sums.
package receipt

import "time"

// Receipt is the account of one client request.
type Receipt struct {
	ID      int64     `json:"id"` // the turn's number in the store; 0 when it was not stored
	At      time.Time `json:"at"`
	Session string    `json:"session"`
	Project string    `json:"project"`
	Model   string    `json:"model,omitempty"`
	Mode    Mode      `json:"mode"`
	// Simulated marks figures that came from the embedded backend.
	Simulated bool `json:"simulated,omitzero"`

	Outcome    Outcome `json:"outcome"`
	HTTPStatus int     `json:"http_status"`

	Window    int       `json:"context_window,omitzero"` // 0 when unknown
	Breakdown Breakdown `json:"breakdown"`
	// Estimated marks a breakdown that did not come from the server's tokenizer.
	Estimated bool `json:"breakdown_estimated,omitzero"`

	Prompt    *int     `json:"total_tokens"`
	Reused    *int     `json:"tokens_reused"`    // the server's cache_n
	Prefilled *int     `json:"tokens_prefilled"` // the server's prompt_n
	Generated *int     `json:"tokens_generated"`
	PrefillMS *float64 `json:"prompt_eval_ms"`
	// Predicted is the reuse that the cache model expected.
	Predicted *int `json:"tokens_predicted"`
	// Primed is what the proxy's own requests prefilled while the client
	// waited. The server then counts those tokens as reused.
	Primed int `json:"tokens_primed"`
	// Background is what was prefilled for this chat in the pause before the turn.
	Background int `json:"tokens_background"`

	Timing Timing `json:"timing"`

	Status Status  `json:"cache_status"`
	Miss   *Miss   `json:"miss,omitempty"`
	Cut    *Cut    `json:"cut,omitempty"`
	Recall *Recall `json:"recall,omitempty"`
	Shadow *Shadow `json:"shadow,omitempty"`
	// WindowStopped marks a reply that ended because the window was full.
	WindowStopped bool    `json:"window_stopped,omitzero"`
	Faults        []Fault `json:"faults,omitempty"`
}

// Waited returns the tokens prefilled while the client waited, or nil if the
// server did not say.
func (r *Receipt) Waited() *int {
	if r.Prefilled == nil {
		return nil
	}
	return new(*r.Prefilled + r.Primed)
}

// Mode is how much the proxy may do with a request.
type Mode string

// The modes.
const (
	Managed     Mode = "managed"
	Passthrough Mode = "passthrough" // recorded, never rewritten
	Private     Mode = "private"     // rewritten, never stored
	Observed    Mode = "observe-only"
)

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Complete Outcome = "complete"
	Aborted  Outcome = "aborted" // the client left
	Refused  Outcome = "refused" // a 4xx, from the server or the proxy
	Failed   Outcome = "failed"  // the server was down, gave a 5xx or broke off
)

// Breakdown is the forwarded prompt's tokens by category.
type Breakdown struct {
	System  int `json:"system_prompt"`
	Tools   int `json:"tool_schemas"`
	Anchors int `json:"pinned_anchors"`
	Memory  int `json:"retrieved_memory"`
	Digests int `json:"digests"`
	History int `json:"raw_recent_history"`
}

// Total adds the categories.
func (b Breakdown) Total() int {
	return b.System + b.Tools + b.Anchors + b.Memory + b.Digests + b.History
}

// Timing splits the wait, in milliseconds. Overhead, Counting, Queued and
// Priming do not overlap, and all end before the request goes upstream.
type Timing struct {
	Overhead float64 `json:"overhead_ms"` // the proxy's own work
	Counting float64 `json:"counting_ms"` // waiting for the server to count text
	Queued   float64 `json:"queued_ms"`   // waiting for room in the server
	Priming  float64 `json:"priming_ms"`  // waiting for the proxy's own cache requests
	// FirstToken runs from the request's arrival. For a reply that is not
	// streamed it is the time until the request went upstream plus the
	// server's prefill time.
	FirstToken *float64 `json:"first_token_ms"`
	Total      float64  `json:"total_ms"`
}

// Status says how the server's cache served a turn.
type Status string

// The statuses.
const (
	Unknown       Status = "unknown"         // the server gave no figures
	Cold          Status = "cold"            // a new chat, with nothing cached
	FullRePrefill Status = "full-re-prefill" // a known chat was read again from its start
	PartialReuse  Status = "partial-reuse"   // the cache served a prefix
	WarmRestored  Status = "warm-restored"   // the prefix came back from a slot file or the RAM cache
)

// Statuses lists every Status.
var Statuses = []Status{Unknown, Cold, FullRePrefill, PartialReuse, WarmRestored}

// Cut describes a change that the proxy made to the prompt's past.
type Cut struct {
	Method  string `json:"method"` // shift, checkpoint, prefix, or retraction for text taken back
	Reason  string `json:"reason"`
	InPause bool   `json:"in_pause,omitzero"`
	// Messages and Tokens are what left the prompt with this cut.
	Messages     int  `json:"messages_evicted"`
	Tokens       int  `json:"tokens_reclaimed"`
	DigestTokens int  `json:"digest_tokens"`
	Merged       bool `json:"digests_merged,omitzero"`
	Clipped      int  `json:"results_clipped,omitzero"`
	// PastedDropped and TypedDropped count the passages of user messages that
	// the digests had no room for.
	PastedDropped int `json:"pasted_dropped,omitzero"`
	TypedDropped  int `json:"typed_dropped,omitzero"`
}

// Recall describes what was added to the newest message.
type Recall struct {
	Passages int `json:"passages"`
	Anchors  int `json:"anchors"`
	Tokens   int `json:"tokens"`
}

// Shadow is an estimate, made with --observe-only, of the same turn under the proxy's cuts.
type Shadow struct {
	Prefilled int  `json:"estimated_tokens_prefilled"`
	Saved     int  `json:"estimated_tokens_saved"` // negative on a turn where the proxy would have cost more
	WouldCut  bool `json:"would_cut,omitzero"`
}

// Fault is a failure that the turn went on in spite of, or ended with.
type Fault struct {
	Part   Part   `json:"part"`
	Detail string `json:"detail"`
}

// Part is where a fault happened.
type Part string

// The parts.
const (
	Store    Part = "store"
	Planner  Part = "planner"
	Counter  Part = "counter"
	Cache    Part = "cache"
	Embedder Part = "embedder"
	Upstream Part = "upstream"
	Request  Part = "request"
)

// Parts lists every Part.
var Parts = []Part{Store, Planner, Counter, Cache, Embedder, Upstream, Request}
