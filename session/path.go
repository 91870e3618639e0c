package session

import (
	"encoding/binary"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"sakur4/chat"
	"sakur4/fabric"
)

// step is one message's place in the tree of chats.
type step struct {
	parent *step
	depth  int
	// wire hashes the history's bytes, which is quick, and finds a step that is already known.
	wire xxh3.Uint128
	// node hashes the history's meaning. It knows a tool result only by its
	// call, since clients shrink old results; exact also covers what they say.
	node, exact, version fabric.Hash
	resultBytes, stubs   int // of all tool results up to here
	reasoned             bool
	spelling             uint64 // of its calls' arguments
	// media holds a key for each of the message's images and sounds.
	media      []uint64
	mediaBytes int
	episode    atomic.Int64
}

// stub matches what clients leave in place of an old result. It can be longer than the result was.
var stub = regexp.MustCompile(`(?i)\b(cleared|compacted|elided|omitted|pruned|truncated)\b`)

const longestStub = 160

// shrankSince reports whether the results up to s say less than when they were marked.
func (s *step) shrankSince(m *mark) bool {
	return s.resultBytes+64 < m.ResultBytes || s.stubs > m.Stubs
}

type pathKey struct {
	tree fabric.Hash
	wire xxh3.Uint128
}

// child returns the step that content makes after s.
func (s *step) child(c chat.Content) *step {
	next := &step{parent: s, depth: s.depth + 1, version: fabric.Sum(c.Canonical()...), resultBytes: s.resultBytes, stubs: s.stubs, reasoned: c.Reasoning != ""}
	next.exact = fabric.Sum(s.exact[:], next.version[:])
	next.node = fabric.Sum(s.node[:], next.version[:])
	next.spelling = spellingOf(c.Calls)
	for _, part := range c.Media {
		next.media, next.mediaBytes = append(next.media, mediaKey(part)), next.mediaBytes+len(part)
	}
	if c.Role == chat.Tool && c.CallID != "" {
		next.node = fabric.Sum(s.node[:], []byte("result"), []byte(c.CallID))
		next.resultBytes += len(c.Text)
		if len(c.Text) < longestStub && stub.MatchString(c.Text) {
			next.stubs++
		}
	}
	return next
}

// locate returns the step of each message. It decodes only those that follow the longest known path.
func (m *Manager) locate(scope fabric.Scope, c *conversation) []*step {
	tree := fabric.Sum(scope.Tenant[:], []byte(scope.Project))
	wires := make([]xxh3.Uint128, c.Len())
	var link [32]byte
	for i, hash := range c.hashes {
		binary.LittleEndian.PutUint64(link[16:], hash.Hi)
		binary.LittleEndian.PutUint64(link[24:], hash.Lo)
		wires[i] = xxh3.Hash128(link[:])
		*(*[16]byte)(link[:16]) = wires[i].Bytes()
	}

	last := &step{depth: -1, node: tree, exact: tree}
	for _, wire := range slices.Backward(wires) {
		if known, ok := m.paths.Get(pathKey{tree, wire}); ok {
			last = known
			break
		}
	}
	steps := make([]*step, len(wires))
	for s := last; s.depth >= 0; s = s.parent {
		steps[s.depth] = s
	}
	for i := last.depth + 1; i < len(steps); i++ {
		last = last.child(*c.content(i))
		last.wire, steps[i] = wires[i], last
		// The next request extends the last message, or replaces it, or takes marks off the last few.
		if i >= len(steps)-2 || i == c.request.Settled-1 {
			m.paths.Add(pathKey{tree, wires[i]}, last)
		}
	}
	c.steps = steps
	return steps
}

func (s *step) id() fabric.EpisodeID { return fabric.EpisodeID(s.episode.Load()) }

// episodeOf returns content as the store keeps it.
func episodeOf(s *step, root fabric.Hash, c chat.Content) fabric.Episode {
	e := fabric.Episode{Node: s.node, Version: s.version, Root: root, Depth: s.depth, Role: string(roleOf(c.Role)), CallID: c.CallID}
	add := func(kind fabric.PartKind, text string) {
		if text != "" {
			e.Parts = append(e.Parts, fabric.Part{Kind: kind, Text: text})
		}
	}
	add(fabric.PartReasoning, c.Reasoning)
	add(fabric.PartText, c.Text)
	for _, call := range c.Calls {
		e.Parts = append(e.Parts, fabric.Part{Kind: fabric.PartCall, ID: call.ID, Name: call.Name, Text: call.Arguments})
	}
	for _, media := range c.Media {
		add(fabric.PartMedia, media)
	}
	add(fabric.PartExtra, c.Extra)
	return e
}
