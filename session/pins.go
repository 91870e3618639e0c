package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sakur4/backend"
	"sakur4/fabric"
)

// assumedWindow is for a pin made before any server or turn has named a window.
const assumedWindow = 32768

// PinSizer sizes pins outside a turn, and keeps them within their budget.
type PinSizer struct {
	counter
	store  *fabric.Store
	window int
}

// NewPinSizer goes by window if it is not 0, else by the latest turn's, else by the server's.
func NewPinSizer(ctx context.Context, store *fabric.Store, server *backend.Server, window int) *PinSizer {
	s := &PinSizer{ctx: ctx, server: server, precision: exact, counts: map[uint64]int{}, store: store, window: window}
	if !server.Loaded {
		s.precision = estimated // counting would wake the model
	}
	if latest, _ := Receipts(ctx, store, fabric.TurnFilter{Limit: 1}); len(latest) > 0 && !latest[0].Simulated {
		s.window = cmp.Or(s.window, latest[0].Window)
	}
	s.window = cmp.Or(s.window, server.Window, assumedWindow)
	return s
}

// Tokens returns what a pin adds to a prompt.
func (s *PinSizer) Tokens(a fabric.Anchor) int { return s.Measure(anchorText(a)) }

// Estimated reports whether the sizes so far came from anything but a real tokenizer.
func (s *PinSizer) Estimated() bool { return s.guessed || s.precision != exact || s.server.Simulated }

// Overlap reports whether some chat is reached by both pins.
func Overlap(a, b fabric.Anchor) bool {
	meet := func(x, y string) bool { return x == "" || y == "" || x == y }
	return meet(a.Project, b.Project) && meet(a.Session, b.Session)
}

// Pin stores a pin, unless it would take the pins of some chat past their budget.
func (s *PinSizer) Pin(a fabric.Anchor) (fabric.Anchor, error) {
	others, err := s.store.AllAnchors(s.ctx)
	if err != nil {
		return a, err
	}
	others = slices.DeleteFunc(others, func(b fabric.Anchor) bool {
		return !Overlap(a, b) || a.Text == b.Text && a.Project == b.Project && a.Session == b.Session
	})
	// The fullest chat lies in one of the projects and one of the sessions that the pins name.
	projects, sessions := map[string]bool{a.Project: true}, map[string]bool{a.Session: true}
	for _, b := range others {
		projects[cmp.Or(a.Project, b.Project)], sessions[cmp.Or(a.Session, b.Session)] = true, true
	}
	most := 0
	for project := range projects {
		for name := range sessions {
			total := 0
			for _, b := range others {
				if cmp.Or(b.Project, project) == project && cmp.Or(b.Session, name) == name {
					total += s.Tokens(b)
				}
			}
			most = max(most, total)
		}
	}
	if total := most + s.Tokens(a); total > anchorBudget(s.window) {
		return a, fmt.Errorf("with this one, a chat's pins would take %d tokens, over their budget of %d, a quarter of the window of %d: "+
			"shorten it, narrow it with --session, or remove another with `sakur4d unpin`", total, anchorBudget(s.window), s.window)
	}
	return s.store.Pin(s.ctx, a)
}
