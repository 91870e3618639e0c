package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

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

// newSizer counts outside a turn.
func newSizer(ctx context.Context, server *backend.Server) *counter {
	c := &counter{ctx: ctx, server: server, precision: exact, counts: map[uint64]int{}}
	if !server.Loaded {
		c.precision = estimated // counting would wake the model
	}
	return c
}

// NewPinSizer goes by window if it is not 0, else by the latest turn's, else by the server's.
func NewPinSizer(ctx context.Context, store *fabric.Store, server *backend.Server, window int) *PinSizer {
	s := &PinSizer{counter: *newSizer(ctx, server), store: store, window: window}
	if latest, _ := Receipts(ctx, store, fabric.TurnFilter{Limit: 1}); len(latest) > 0 && !latest[0].Simulated {
		s.window = cmp.Or(s.window, latest[0].Window)
	}
	s.window = cmp.Or(s.window, server.Window, assumedWindow)
	return s
}

// Window returns the window that the pins are budgeted against.
func (s *PinSizer) Window() int { return s.window }

// Tokens returns what a pin adds to a prompt.
func (s *PinSizer) Tokens(a fabric.Anchor) int { return s.Measure(anchorText(a)) }

// Estimated reports whether the sizes so far came from anything but a real tokenizer.
func (s *PinSizer) Estimated() bool { return s.guessed || s.precision != exact || s.server.Simulated }

// Overlap reports whether some chat is reached by both pins.
func Overlap(a, b fabric.Anchor) bool {
	meet := func(x, y string) bool { return x == "" || y == "" || x == y }
	return meet(a.Project, b.Project) && meet(a.Session, b.Session)
}

// pinning keeps two pins from both taking the last of a budget.
var pinning sync.Mutex

// Pin stores a pin, unless it would take the pins of some chat past their budget.
func (s *PinSizer) Pin(a fabric.Anchor) (Pinned, error) {
	pinning.Lock()
	defer pinning.Unlock()
	others, err := s.store.AllAnchors(s.ctx)
	if err != nil {
		return Pinned{}, err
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
		return Pinned{}, fmt.Errorf("with this one, a chat's pins would take %d tokens, over their budget of %d, a quarter of the window of %d: "+
			"shorten it, narrow it to a session, or remove another with `sakur4d unpin` or memory.unpin", total, anchorBudget(s.window), s.window)
	}
	if a, err = s.store.Pin(s.ctx, a); err != nil {
		return Pinned{}, err
	}
	return s.describe(a), nil
}

// NewAnchor checks a pin as a user or an agent gave it.
func NewAnchor(kind, text, project, session, by string) (a fabric.Anchor, err error) {
	a = fabric.Anchor{Text: strings.TrimSpace(text), Project: project, Session: strings.TrimSpace(session), By: by}
	if a.Text == "" {
		return a, errors.New("the text cannot be empty")
	}
	a.Kind, err = fabric.ParseAnchorKind(kind)
	return a, err
}

// Pinned is a pin as the CLI and MCP show it.
type Pinned struct {
	ID      string            `json:"anchor_id"`
	Kind    fabric.AnchorKind `json:"kind"`
	Text    string            `json:"content"`
	Tokens  int               `json:"token_cost"`
	Reaches string            `json:"reaches"`
	By      string            `json:"pinned_by"`
}

func (s *PinSizer) describe(a fabric.Anchor) Pinned {
	chats, projects := "every chat", "every project"
	if a.Session != "" {
		chats = fmt.Sprintf("the chats of session %q", a.Session)
	}
	if a.Project != "" {
		projects = fmt.Sprintf("project %q", a.Project)
	}
	return Pinned{a.ID.String(), a.Kind, a.Text, s.Tokens(a), chats + " in " + projects, a.By}
}

// List describes pins, weightiest kind first, and adds up their tokens.
func (s *PinSizer) List(anchors []fabric.Anchor) (listed []Pinned, tokens int) {
	for _, a := range byKind(anchors) {
		listed = append(listed, s.describe(a))
		tokens += s.Tokens(a)
	}
	return listed, tokens
}

// PinsText returns pins as a model sees them, each with its id, weightiest kind first.
func PinsText(anchors []fabric.Anchor) string {
	var lines []string
	for _, a := range byKind(anchors) {
		lines = append(lines, fmt.Sprintf("%s (%s)", strings.TrimSpace(anchorText(a)), a.ID))
	}
	return strings.Join(lines, "\n")
}

func byKind(anchors []fabric.Anchor) []fabric.Anchor {
	return slices.SortedStableFunc(slices.Values(anchors), func(a, b fabric.Anchor) int {
		return cmp.Compare(slices.Index(fabric.AnchorKinds, a.Kind), slices.Index(fabric.AnchorKinds, b.Kind))
	})
}

// Unpin removes a pin that reaches project, or any pin if project is empty.
func Unpin(ctx context.Context, store *fabric.Store, typedID, project string) (Unpinned, error) {
	id, err := fabric.ParseAnchorID(typedID)
	if err != nil {
		return Unpinned{}, err
	}
	anchors, err := store.AllAnchors(ctx)
	if err != nil {
		return Unpinned{}, err
	}
	var valid []string
	for _, a := range anchors {
		switch {
		case !Overlap(a, fabric.Anchor{Project: project}):
		case a.ID == id:
			return Unpinned{id.String(), true}, store.Unpin(ctx, id)
		default:
			valid = append(valid, a.ID.String())
		}
	}
	if len(valid) == 0 {
		return Unpinned{}, fmt.Errorf("there is no pin %s, nor any other", id)
	}
	return Unpinned{}, fmt.Errorf("there is no pin %s: use one of %s", id, strings.Join(valid, ", "))
}

// Unpinned is the result of [Unpin].
type Unpinned struct {
	ID       string `json:"anchor_id"`
	Unpinned bool   `json:"unpinned"`
}
