package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

func tokensOf(c evict.Chat, p evict.Plan) int { return p.Tokens(c, math.MaxInt) }

// stored shows the planner a chat that is read from the store. If it ends with a reply,
// one empty message stands for what comes next, since the planner works on requests.
type stored struct {
	*PinSizer
	fabric.Chat
	episodes []fabric.Episode
	// last is the latest turn of a proxied chat, and leaf that request's last message.
	last receipt.Receipt
	leaf int
	plan evict.Plan
	// asSent is set while plan is still that turn's.
	asSent bool

	sizes []int
	// unread is how many more bytes are worth the server's time to count.
	unread int
}

// messageFraming and callFraming are about what a template adds to a message, and to a call and its result.
const messageFraming, callFraming = 4, 16

func (s *stored) Len() int {
	n := len(s.episodes)
	if n > 0 && s.Role(n-1) == evict.Assistant {
		n++
	}
	return n
}

func (s *stored) Role(i int) evict.Role {
	if i == len(s.episodes) {
		if s.Committed || s.Message(i-1).Calls != nil {
			return evict.Tool
		}
		return evict.User
	}
	switch s.episodes[i].Role {
	case "assistant", "internal":
		return evict.Assistant
	case "tool":
		return evict.Tool
	default:
		return evict.User
	}
}

// mostResults is how many committed results can belong to one reply.
const mostResults = 32

// Breaks lets committed episodes, which come in any order of roles, leave one at a time.
func (s *stored) Breaks(i int) bool {
	if !s.Committed || s.Role(i) != evict.Tool {
		return s.Committed && s.Role(i) == evict.Assistant
	}
	j := i - 1
	for j > 0 && j > i-mostResults && s.Role(j) == evict.Tool {
		j--
	}
	return s.Role(j) != evict.Assistant
}

func (s *stored) Message(i int) evict.Message {
	if i == len(s.episodes) {
		return evict.Message{}
	}
	return messageOf(contentOf(s.episodes[i]))
}

func (s *stored) Tokens(span evict.Span, clips []evict.Clip) (tokens int) {
	if span.From == 0 {
		tokens = s.last.Breakdown.System + s.last.Breakdown.Tools
	}
	for i := span.From; i < min(span.To, len(s.episodes)); i++ {
		if tokens += s.tokens(i, clips) + messageFraming; s.episodes[i].CallID != "" {
			tokens += callFraming
		}
	}
	return tokens
}

// tokens returns the size of what episode i says.
func (s *stored) tokens(i int, clips []evict.Clip) int {
	if clip := clipAt(clips, i); clip != nil {
		return s.Measure(display(s.episodes[i], clip))
	}
	if s.sizes[i] == 0 {
		s.sizes[i] = s.size(display(s.episodes[i], nil))
	}
	return s.sizes[i]
}

// size counts two windows' worth of text, and estimates the rest.
func (s *stored) size(text string) int {
	if s.unread <= 0 {
		s.guessed = true
		return s.server.Estimate(len(text))
	}
	s.unread -= len(text)
	return s.Measure(text)
}

func clipAt(clips []evict.Clip, i int) *evict.Clip {
	for _, clip := range clips {
		if clip.At == i {
			return &clip
		}
	}
	return nil
}

// Planner works on a session's window from outside its requests: it plans cuts, and opens and closes folds.
type Planner struct {
	Store  *fabric.Store
	Server *backend.Server
	// Profile and Window are the user's choices, and may be zero.
	Profile evict.Profile
	Window  int
	// Tenants are those whose proxied chats it may see; nil is everyone's.
	Tenants []fabric.Hash
}

func (p Planner) sizer(ctx context.Context) *stored {
	s := &stored{PinSizer: NewPinSizer(ctx, p.Store, p.Server, p.Window)}
	s.unread = 8 * s.window
	return s
}

func (p Planner) limits(s *stored) evict.Limits {
	return p.Profile.Resolve(p.Server.Traits().Resumes()).Limits(s.window, evict.Pace{}, 0, 0)
}

// read returns a chat with the plan that its next request would start from.
func (p Planner) read(ctx context.Context, chat fabric.Chat) (s *stored, err error) {
	s = p.sizer(ctx)
	s.Chat = chat
	var planned fabric.PlanID
	if !chat.Committed {
		turn, err := p.Store.LatestTurn(ctx, chat)
		if err != nil {
			return nil, err
		}
		if s.last, err = receiptOf(turn); err != nil {
			return nil, err
		}
		s.Head, s.window, planned = cmp.Or(turn.Reply, turn.Leaf), cmp.Or(p.Window, s.last.Window, s.window), turn.Plan
		if turn.Reply != 0 {
			s.leaf--
		}
	}
	if s.episodes, err = p.Store.Transcript(ctx, s.Head); err != nil {
		return nil, err
	}
	s.leaf, s.sizes = s.leaf+len(s.episodes)-1, make([]int, len(s.episodes))
	if s.plan, err = loadPlan(ctx, p.Store, planned); err != nil {
		return nil, err
	}
	s.asSent = true
	return s, p.obey(ctx, s)
}

// obey takes the chat's applied plan and closed folds in, as its next request would.
func (p Planner) obey(ctx context.Context, s *stored) error {
	orders, err := p.Store.Orders(ctx, s.Scope, s.Root)
	for _, o := range orders {
		switch id := fabric.FoldID(o.ID); {
		case err != nil || o.End.Depth > s.leaf || s.episodes[o.End.Depth].Node != o.End.Node:
		case o.Kind == fabric.AppliedPlan && (s.Committed || o.End.Depth == s.leaf):
			s.plan, err = loadPlan(ctx, p.Store, fabric.PlanID(o.ID))
			s.asSent = false
		case o.Kind == fabric.ClosedFold && !s.plan.HasFold(id.String()):
			var f fabric.Fold
			if f, err = p.Store.Fold(ctx, id); err == nil {
				s.plan, s.asSent = s.closed(f, o.Start, o.End.Depth, p.limits(s)), false
			}
		}
	}
	return err
}

// closed returns the plan once a fold from episode start to episode last is closed.
func (s *stored) closed(f fabric.Fold, start, last int, l evict.Limits) evict.Plan {
	if !s.Committed {
		plan, _, _ := foldTurns(s, s.plan, f, start, last, l)
		return plan
	}
	// Whoever committed these builds the prompt, so all of them go, short of parting a call from its results.
	// The summary's own episode goes too, since the plan carries that text.
	summary := evict.Span{From: last + 1, To: last + 1}
	if last+1 < len(s.episodes) && s.episodes[last+1].Role == "internal" && s.episodes[last+1].Tool == fabric.SummaryTool {
		summary.To++
	}
	span := evict.Span{From: start, To: last + 1}
	if round := evict.RoundAt(s, start); start > round.From && s.Role(start) == evict.Tool {
		if span.From = round.From; strings.Contains(s.Message(start).Text, f.ID.String()) {
			span.From = round.To
		}
	}
	if summary.To < len(s.episodes) && s.Role(summary.To) == evict.Tool && s.Role(evict.RoundAt(s, last).From) == evict.Assistant {
		span.To = evict.RoundAt(s, last).From
	}
	plan, _ := evict.Close(s, s.plan, evict.Fold{ID: f.ID.String(), Task: f.Description, Summary: f.Summary, Span: span}, []evict.Span{span, summary}, l)
	return plan
}

// The sources of a session's episodes.
const (
	fromProxy   = "proxy"
	fromCommits = "committed"
)

var errNoChat = errors.New("has no episodes")

// find returns the chat that a session is running. source may choose between the proxy's and the committed one.
func (p Planner) find(ctx context.Context, scope fabric.Scope, source string) (fabric.Chat, error) {
	if source = strings.ToLower(strings.TrimSpace(source)); source != "" && source != fromProxy && source != fromCommits {
		return fabric.Chat{}, fmt.Errorf("unknown source %q: use %s or %s", source, fromProxy, fromCommits)
	}
	chats, err := p.Store.Chats(ctx, scope.Project, scope.Session, p.Tenants)
	for _, chat := range chats {
		if source == "" || chat.Committed == (source == fromCommits) {
			return chat, nil
		}
	}
	return fabric.Chat{}, cmp.Or(err, errNoChat)
}
