package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// PlanRequest says what to plan.
type PlanRequest struct {
	Scope fabric.Scope
	// Source is "proxy" or "committed", for a session that has both. The proxy's chat comes first.
	Source string
	// Chat, if set, is the chat to plan, of a session that has several.
	Chat *fabric.Chat
	// Pending is recalled text that is about to join the prompt.
	Pending string
	// Force cuts below the trigger, and Apply stores the cut.
	Force, Apply bool
}

// Eviction is a plan as users see it.
type Eviction struct {
	SessionID string `json:"session_id"`
	Source    string `json:"source"`
	Pressure  string `json:"pressure"` // relaxed or compacting
	Budget    int    `json:"budget"`
	TriggerAt int    `json:"trigger_at"`
	Target    int    `json:"target"`
	// LiveTokens is the prompt before the cut, with its pins and any pending recall.
	LiveTokens     int     `json:"live_tokens"`
	AnchorTokens   int     `json:"anchor_tokens"`
	PlannedSavings int     `json:"planned_savings"`
	Estimated      bool    `json:"estimated"`
	Applied        bool    `json:"applied"`
	CacheStatus    *string `json:"cache_status"`
	CacheReason    *string `json:"cache_reason"`
	// RetainedPrefixTokens is how much of the prompt's start stays as it is.
	RetainedPrefixTokens int      `json:"retained_prefix_tokens"`
	Updates              []Move   `json:"updates"`
	Notes                []string `json:"notes"`
	Summary              string   `json:"summary"`

	// Kept is the whole prompt after this cut, every earlier one and the closed folds. Digest is all that it adds.
	Kept   []KeptEpisode `json:"kept"`
	Digest string        `json:"digest"`
	// FirstKeptEpisodeID and Handoff say the same for a host that can keep only the end of its history:
	// from that episode on all stay, and that text replaces all before it. Both are empty if nothing left.
	FirstKeptEpisodeID string `json:"first_kept_episode_id"`
	Handoff            string `json:"handoff"`
}

// Move is one episode's change of tier.
type Move struct {
	EpisodeID    string `json:"episode_id"`
	Seq          int    `json:"seq"`
	FromTier     Tier   `json:"from_tier"`
	ToTier       Tier   `json:"to_tier"`
	TokensBefore int    `json:"tokens_before"`
	TokensAfter  int    `json:"tokens_after"`
	Reason       string `json:"reason"`
}

// KeptEpisode is an episode that stays in the prompt.
type KeptEpisode struct {
	EpisodeID string `json:"episode_id"`
	Seq       int    `json:"seq"`
	// Replace is its text if that was shortened, and Append what is added to its end.
	Replace string `json:"replace,omitempty"`
	Append  string `json:"append,omitempty"`
}

// Tier is how much of an episode the prompt shows. The store keeps it whole in every tier.
type Tier string

// The tiers.
const (
	Live       Tier = "live"
	Masked     Tier = "masked"     // its start and end
	Referenced Tier = "referenced" // a digest stands for it
	Archived   Tier = "archived"   // nothing: only recall brings it back
)

// Plan returns the cut that a session's window calls for.
func (p Planner) Plan(ctx context.Context, r PlanRequest) (Eviction, error) {
	s, err := p.session(ctx, r)
	if err != nil {
		return Eviction{}, err
	}
	defer s.useKnownSizes()()
	l := p.limits(s)
	e := Eviction{SessionID: r.Scope.Session, Source: fromProxy, Pressure: "relaxed", Budget: l.Window, TriggerAt: l.Trigger, AnchorTokens: s.plan.NoteTokens(evict.Anchor)}
	reserved := s.Measure(r.Pending)
	if s.Committed {
		anchors, err := p.Store.Anchors(ctx, r.Scope.Project, r.Scope.Session)
		if err != nil {
			return Eviction{}, err
		}
		for _, a := range anchors {
			e.AnchorTokens += s.PinSizer.Tokens(a)
		}
		e.Source, reserved = fromCommits, reserved+e.AnchorTokens
	}
	live := s.live()
	e.LiveTokens, e.RetainedPrefixTokens = live+reserved, live
	e.Target = cmp.Or(l.Target, min(l.Trigger, s.Tokens(evict.Opening(s), s.plan.Clips)+reserved+l.Tail+min(l.Digests, s.plan.NoteTokens(evict.Digest)+l.Digest)))

	next := s.plan
	if e.LiveTokens > l.Trigger || r.Force {
		e.Pressure = "compacting"
		if next, err = p.cut(s, l, reserved, &e); err != nil {
			return Eviction{}, err
		}
	}
	if len(e.Updates) > 0 {
		e.PlannedSavings = max(0, tokensOf(s, s.plan)-tokensOf(s, next))
		p.foresee(s, next, &e)
		if e.Applied = r.Apply; r.Apply {
			if err := p.apply(ctx, s, next); err != nil {
				return Eviction{}, err
			}
		}
	}
	s.show(next, &e)
	e.Estimated, e.Summary = s.Estimated(), e.line()
	return e, nil
}

func (p Planner) session(ctx context.Context, r PlanRequest) (*stored, error) {
	if r.Chat != nil {
		return p.read(ctx, *r.Chat)
	}
	chat, err := p.find(ctx, r.Scope, r.Source)
	if !errors.Is(err, errNoChat) {
		if err != nil {
			return nil, err
		}
		return p.read(ctx, chat)
	}
	// What was committed belongs to no tenant.
	tenants := p.Tenants
	if tenants != nil {
		tenants = append(slices.Clip(tenants), fabric.Hash{})
	}
	sessions, _ := p.Store.Sessions(ctx, tenants, 0)
	var names []string
	for _, s := range sessions {
		if name := fmt.Sprintf("%q", s.Scope.Session); s.Scope.Project == r.Scope.Project && len(names) < mostListed && !slices.Contains(names, name) &&
			(s.Turns == 0 || p.isTenant(s.Scope.Tenant)) {
			names = append(names, name)
		}
	}
	valid := "there are none yet"
	if names != nil {
		valid = "the latest are " + strings.Join(names, ", ")
	}
	return nil, fmt.Errorf("session %q %w; of the sessions in project %s, %s", r.Scope.Session, err, r.Scope.Project, valid)
}

// live returns the size of the prompt: the server's own figure, where the plan is still the last turn's.
func (s *stored) live() int {
	if s.last.Prompt != nil && s.asSent {
		return *s.last.Prompt + valueOr(s.last.Generated, 0)
	}
	return tokensOf(s, s.plan)
}

// cut runs the planner with some tokens set aside, and lists its moves.
func (p Planner) cut(s *stored, l evict.Limits, reserved int, e *Eviction) (evict.Plan, error) {
	if s.Len() == 0 {
		return s.plan, nil
	}
	l.Window, l.Trigger, l.Ceiling = l.Window-reserved, l.Trigger-reserved, l.Ceiling-reserved
	if l.Target > 0 {
		l.Target = max(1, l.Target-reserved)
	}
	// The proxy may turn out unable to shift, so the cut keeps no more than one that does not.
	l.Keep = l.KeepFor(false)
	next, report, err := evict.Cut(s, s.plan, l, p.shifts(s))
	if err != nil {
		return next, fmt.Errorf("the session cannot be cut to fit: %w", err)
	}
	for i := range s.episodes {
		if move, ok := s.move(i, next); ok {
			e.Updates = append(e.Updates, move)
		}
	}
	if e.Updates == nil {
		e.Notes = append(e.Notes, "nothing can leave: the first and latest user messages and the recent tail always stay")
		return s.plan, nil
	}
	if report.Merged {
		e.Notes = append(e.Notes, "the earlier digests were merged into one")
	}
	if report.TypedDropped > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("the digest has no room for %d passages that the user typed; pin what must stay", report.TypedDropped))
	}
	return next, nil
}

func (p Planner) shifts(s *stored) bool {
	return !s.Committed && p.Server.Traits().Shifts() && p.Profile.Resolve(true).Aligned
}

func (s *stored) tier(i int, p evict.Plan) Tier {
	switch {
	case p.Shows(i) && clipAt(p.Clips, i) != nil:
		return Masked
	case p.Shows(i):
		return Live
	case p.Hides(i) || p.NoteTokens(evict.Digest) == 0:
		return Archived
	default:
		return Referenced
	}
}

func (s *stored) move(i int, next evict.Plan) (Move, bool) {
	if !s.plan.Shows(i) || next.Shows(i) && s.text(i, s.plan) == s.text(i, next) {
		return Move{}, false
	}
	m := Move{EpisodeID: s.episodes[i].ID.String(), Seq: i + 1, FromTier: s.tier(i, s.plan), ToTier: s.tier(i, next), TokensBefore: s.tokens(i, s.plan.Clips)}
	switch {
	case next.Shows(i):
		m.TokensAfter, m.Reason = s.tokens(i, next.Clips), "it must stay, but is too large: its start and end do"
	case m.ToTier == Archived:
		m.Reason = "older than the recent tail, and there is no room for a digest"
	case evict.IsOutput(s, i):
		m.Reason = "a tool's output, older than the recent tail: the digest lists its chief names"
	case s.Role(i) == evict.User:
		m.Reason = "older than the recent tail: the digest quotes what the user typed, rules first"
	default:
		m.Reason = "a reply, older than the recent tail: the digest records the work"
	}
	return m, true
}

func (s *stored) text(i int, p evict.Plan) string {
	text := s.Message(i).Text
	if clip := clipAt(p.Clips, i); clip != nil {
		return clip.Apply(text)
	}
	return text
}

// foresee says what the cut will cost the server's cache.
func (p Planner) foresee(s *stored, next evict.Plan, e *Eviction) {
	first := e.Updates[0].Seq - 1
	if s.plan.Gap.To > 0 {
		first = min(first, next.Gap.From)
	}
	e.RetainedPrefixTokens = s.plan.Over(s).Tokens(evict.Span{To: first}, s.plan.Clips)
	for n, note := range s.plan.Notes {
		if note.At < first && n < len(next.Notes) && next.Notes[n].Text == note.Text {
			e.RetainedPrefixTokens += note.Tokens
		}
	}
	status, reason := receipt.PartialReuse, "the server resumes after the retained prefix"
	switch traits := p.Server.Traits(); {
	case traits.Kind == "":
		status, reason = receipt.Unknown, "the prefix stays the same, but this server's cache was never probed: `sakur4d doctor` does that"
	case p.shifts(s):
		reason = "the server deletes the evicted tokens and shifts the rest, so it reads only the digest"
	case !traits.Resumes():
		status, reason = receipt.FullRePrefill, "this model resumes only from a checkpoint, and the server takes none"
	case traits.Plants() && s.Committed:
		status, reason = receipt.Unknown, "this model resumes only from a checkpoint, which only the proxy keeps at the end of the prefix"
	}
	if p.Server.Simulated {
		reason += " (simulated)"
	}
	e.CacheStatus, e.CacheReason = new(string(status)), new("expected: "+reason)
}

func (p Planner) apply(ctx context.Context, s *stored, plan evict.Plan) error {
	v := &view{plan: plan}
	if err := savePlan(ctx, p.Store, s.Scope, v); err != nil {
		return err
	}
	return p.Store.Apply(ctx, s.Chat, fabric.Place{Depth: s.leaf, Node: s.episodes[s.leaf].Node}, fabric.PlanID(v.stored.Load()))
}

// show describes the prompt that a plan makes.
func (s *stored) show(p evict.Plan, e *Eviction) {
	runs, added := p.Runs(len(s.episodes)), map[int]string{}
	for _, n := range p.Notes {
		if n.Kind != evict.Digest {
			continue
		}
		e.Digest += strings.TrimSpace(n.Text) + "\n"
		if at := p.ShownUpTo(min(n.At, len(s.episodes)-1)); p.Shows(at) {
			added[at] += n.Text
		} else if runs != nil {
			added[runs[0].From] += n.Text
		}
	}
	suffix := len(s.episodes)
	for suffix > 0 && p.Shows(suffix-1) && clipAt(p.Clips, suffix-1) == nil {
		suffix--
	}
	for suffix > 0 && suffix < len(s.episodes) && s.Role(suffix) == evict.Tool && !s.Breaks(suffix) {
		suffix++
	}
	var handoff strings.Builder
	for _, run := range runs {
		for i := run.From; i < run.To; i++ {
			kept := KeptEpisode{EpisodeID: s.episodes[i].ID.String(), Seq: i + 1, Append: added[i]}
			if clipAt(p.Clips, i) != nil {
				kept.Replace = s.text(i, p)
			}
			if e.Kept = append(e.Kept, kept); i < suffix {
				fmt.Fprintf(&handoff, "%s: %s\n\n", s.episodes[i].Role, display(s.episodes[i], clipAt(p.Clips, i)))
			}
		}
	}
	if suffix > 0 {
		if e.Handoff = handoff.String() + e.Digest; suffix < len(s.episodes) {
			e.FirstKeptEpisodeID = s.episodes[suffix].ID.String()
		}
	}
	if n := len(p.Folds); n > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("closed folds, whose steps are out of the prompt already: %d", n))
	}
}

func (e Eviction) line() string {
	switch {
	case e.Pressure == "relaxed":
		return fmt.Sprintf("%d tokens are under the trigger of %d, so nothing leaves", e.LiveTokens, e.TriggerAt)
	case len(e.Updates) == 0:
		return fmt.Sprintf("all %d tokens must stay", e.LiveTokens)
	case e.Applied:
		return fmt.Sprintf("applied: %d episodes moved, which reclaims %d of %d tokens", len(e.Updates), e.PlannedSavings, e.LiveTokens)
	default:
		return fmt.Sprintf("%d episodes would move, and reclaim %d of %d tokens", len(e.Updates), e.PlannedSavings, e.LiveTokens)
	}
}
