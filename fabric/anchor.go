package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// AnchorID identifies an anchor. An id is never used twice.
type AnchorID int64

// String returns the id as users see it, such as "anc_7".
func (id AnchorID) String() string { return "anc_" + strconv.FormatInt(int64(id), 10) }

// ParseAnchorID reads "anc_7", or just "7".
func ParseAnchorID(s string) (AnchorID, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "anc_"), 10, 64)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%q is not an anchor id, which looks like anc_7", s)
	}
	return AnchorID(n), nil
}

// AnchorKind says why something is pinned.
type AnchorKind string

// The kinds of anchor.
const (
	SafetyConstraint AnchorKind = "safety_constraint"
	UserCorrection   AnchorKind = "user_correction"
	TaskContract     AnchorKind = "task_contract"
)

// AnchorKinds lists the kinds, weightiest first.
var AnchorKinds = []AnchorKind{SafetyConstraint, UserCorrection, TaskContract}

// ParseAnchorKind reads a kind in any letter case.
func ParseAnchorKind(s string) (AnchorKind, error) { return oneOf("anchor kind", s, AnchorKinds) }

// Anchor is pinned text, which stays in the prompt through every cut.
type Anchor struct {
	ID               AnchorID
	Kind             AnchorKind // TaskContract, if unset
	Text             string
	Project, Session string // which chats it reaches; empty for every one
	By               string
	At               time.Time
}

// Pin stores an anchor and returns it with its id. Pinning it again returns the first one.
func (s *Store) Pin(ctx context.Context, a Anchor) (Anchor, error) {
	kind, err := ParseAnchorKind(string(cmp.Or(a.Kind, TaskContract)))
	if err != nil {
		return Anchor{}, err
	}
	if strings.TrimSpace(a.Text) == "" {
		return Anchor{}, errors.New("nothing to pin: the text is empty")
	}
	var pinned []Anchor
	err = s.write(ctx, func(c conn) error {
		text, err := c.putText(a.Text)
		if err != nil {
			return err
		}
		const same = `project = ?1 AND session = ?2 AND kind = ?3 AND text = ?4`
		err = c.exec(`INSERT INTO anchors (project, session, kind, text, pinned_by, at) SELECT ?1, ?2, ?3, ?4, ?5, ?6
			WHERE NOT EXISTS (SELECT 1 FROM anchors WHERE `+same+`)`, a.Project, a.Session, kind, text, a.By, orNow(a.At))
		if err != nil {
			return err
		}
		pinned, err = c.anchors(same, a.Project, a.Session, kind, text)
		return err
	})
	if err != nil {
		return Anchor{}, failed("pin", err)
	}
	return pinned[0], nil
}

// Unpin removes an anchor. An unknown id is [ErrNotFound].
func (s *Store) Unpin(ctx context.Context, id AnchorID) error {
	return failed("unpin "+id.String(), s.write(ctx, func(c conn) error {
		found, err := c.query(`DELETE FROM anchors WHERE id = ? RETURNING id`, id).one(&id)
		if err == nil && !found {
			return ErrNotFound
		}
		return err
	}))
}

// Anchors returns the anchors that reach a chat of this project and session, oldest first.
func (s *Store) Anchors(ctx context.Context, project, session string) ([]Anchor, error) {
	return s.listAnchors(ctx, `(project = '' OR project = ?) AND (session = '' OR session = ?)`, project, session)
}

// AllAnchors returns every anchor, oldest first.
func (s *Store) AllAnchors(ctx context.Context) ([]Anchor, error) { return s.listAnchors(ctx, `true`) }

func (s *Store) listAnchors(ctx context.Context, where string, args ...any) (anchors []Anchor, err error) {
	err = s.read(ctx, func(c conn) error {
		anchors, err = c.anchors(where, args...)
		return err
	})
	return anchors, failed("list anchors", err)
}

func (c conn) anchors(where string, args ...any) (anchors []Anchor, err error) {
	var a Anchor
	var text sealed
	err = c.query(`SELECT a.id, kind, body, project, session, pinned_by, at FROM anchors a JOIN texts t ON t.id = a.text
		WHERE `+where+` ORDER BY a.id`, args...).each(func() error {
		a.Text = string(text)
		anchors = append(anchors, a)
		return nil
	}, &a.ID, &a.Kind, &text, &a.Project, &a.Session, &a.By, &a.At)
	return anchors, err
}
