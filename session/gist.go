package session

import (
	"github.com/zeebo/xxh3"

	"sakur4/chat"
)

// gist is a request's head as it was spelled, and without the changes that --stabilize undoes.
type gist struct{ system, stableSystem, tools, stableTools uint64 }

// gist reads the tools only if they differ from those of the chat's previous gist, which may be zero.
func (t *Turn) gist(previous gist) gist {
	r := t.request
	g := gist{system: hashAll(r.System), tools: xxh3.Hash(r.Tools), stableTools: previous.stableTools}
	for _, m := range r.System {
		g.stableSystem = xxh3.HashSeed(chat.WithoutBilling(m), g.stableSystem)
	}
	if g.tools != previous.tools {
		g.stableTools = xxh3.Hash(r.ToolsMeaning())
	}
	return g
}

// undoable returns the first change since last that --stabilize would have undone, or "" if
// there is none or another change lies before it. before is the gist of last's request.
func (t *Turn) undoable(last *sent, before gist) string {
	switch now := t.gist(before); {
	case !t.caller.Rewrites() || now.stableSystem != before.stableSystem || now.stableTools != before.stableTools:
		return ""
	case now.system != before.system:
		return "the client changed only the billing line of the system prompt"
	case now.tools != before.tools:
		return "the client changed only the order of the tools or of their keys"
	}
	var found string
	for s := last.leaf; s.depth >= 0; s = s.parent {
		switch {
		case s.depth >= len(t.steps) || !last.plan.Shows(s.depth):
		case t.steps[s.depth].version != s.version:
			found = ""
		case t.steps[s.depth].spelling != s.spelling:
			found = "the client changed only the order of the keys in a tool call"
		}
	}
	return found
}

// spellingOf hashes the arguments of calls as they are written.
func spellingOf(calls []chat.Call) (hash uint64) {
	for _, call := range calls {
		hash = xxh3.HashStringSeed(call.Arguments, hash)
	}
	return hash
}
