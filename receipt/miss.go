package receipt

// Miss explains why the server read tokens that it had read before.
type Miss struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail"` // what happened, and where in the prompt
	Remedy string `json:"remedy"`
	Tokens int    `json:"tokens_read_again"`
}

// Cause is the kind of a Miss.
type Cause string

// The causes.
const (
	OurCut           Cause = "cut"
	SystemChanged    Cause = "system-prompt-changed"
	ToolsChanged     Cause = "tools-changed"
	HistoryEdited    Cause = "history-edited"
	ReasoningDropped Cause = "reasoning-dropped"
	NoCheckpoint     Cause = "no-checkpoint"
	SlotTaken        Cause = "slot-taken"
	ServerRestarted  Cause = "server-restarted"
	CacheOff         Cause = "cache-off"
	Unexplained      Cause = "unexplained"
)

// Causes lists every Cause.
var Causes = []Cause{
	OurCut, SystemChanged, ToolsChanged, HistoryEdited, ReasoningDropped,
	NoCheckpoint, SlotTaken, ServerRestarted, CacheOff, Unexplained,
}

var remedies = map[Cause]string{
	OurCut:           "a larger window or a smaller --keep makes cuts cheaper; `sakur4d doctor` names server flags that help",
	SystemChanged:    "keep dates, counters and other changing text out of the system prompt, or move them to the newest message",
	ToolsChanged:     "send the same tools, in the same order, on every request of a chat",
	HistoryEdited:    "switch off the client's own trimming and compaction, so that it only appends",
	ReasoningDropped: "send reasoning back with each reply, and use a template that keeps it (--reasoning-preserve where llama-server has it)",
	NoCheckpoint:     "give llama-server more checkpoints with -ctxcp, or --swa-full for a sliding-window model",
	SlotTaken:        "give llama-server more room for waiting chats with --cache-ram, or a slot for each with -np",
	ServerRestarted:  "keep llama-server running, without --sleep-idle-seconds; a restart or a sleep empties its cache",
	CacheOff:         "remove \"cache_prompt\": false from the request",
	Unexplained:      "check for clients that reach llama-server directly, and for a template that rewrites earlier turns",
}

// NewMiss returns a Miss with its cause's remedy.
func NewMiss(cause Cause, detail string, tokens int) *Miss {
	return &Miss{Cause: cause, Detail: detail, Remedy: remedies[cause], Tokens: tokens}
}

// NewUndoableMiss returns a Miss from a change that carries no meaning.
func NewUndoableMiss(cause Cause, detail string, tokens int) *Miss {
	return &Miss{Cause: cause, Detail: detail, Remedy: "start the proxy with --stabilize, which undoes such changes", Tokens: tokens}
}
