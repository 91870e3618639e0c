package fabric

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FoldID identifies a fold. It is random, so that no other text holds it by chance.
type FoldID int64

// FoldPrefix opens every fold's id, and FoldDigits hexadecimal digits follow.
const FoldPrefix, FoldDigits = "fold_", 12

// String returns the id as users see it, such as "fold_5c1f0e52b9a7".
func (id FoldID) String() string { return fmt.Sprintf("%s%0*x", FoldPrefix, FoldDigits, int64(id)) }

// ParseFoldID reads an id in any letter case, with or without its prefix.
func ParseFoldID(s string) (FoldID, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), FoldPrefix), 16, 4*FoldDigits)
	return FoldID(n), err == nil
}

// ErrFoldClosed is returned for closing a fold twice.
var ErrFoldClosed = errors.New("it is closed already")

// Fold is a subtask. What a session says while it is open is its trace, which a summary replaces.
type Fold struct {
	ID                            FoldID
	Scope                         Scope
	Description, Goal, Summary    string
	TokensAtOpen, TokensReclaimed int
	Opened, Closed                time.Time // Closed is zero while it is open

	afterEpisode EpisodeID
	afterTurn    int64
}

// IsOpen reports whether turns still join the fold.
func (f Fold) IsOpen() bool { return f.Closed.IsZero() }

// OpenFold stores a new fold and returns it with its id.
func (s *Store) OpenFold(ctx context.Context, f Fold) (Fold, error) {
	f.ID, f.Opened = FoldID(1+rand.Int64N(1<<(4*FoldDigits)-1)), orNow(time.Time{})
	err := s.write(ctx, func(c conn) error {
		_, err := c.query(`INSERT INTO folds VALUES (?, ?, ?, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM episodes), (SELECT coalesce(max(id), 0) FROM turns), ?, 0, ?, 0)
			RETURNING after_episode, after_turn`,
			f.ID, f.Scope.Tenant, f.Scope.Project, f.Scope.Session, label(f.Description, f.Goal), sealed{}, f.TokensAtOpen, f.Opened).one(&f.afterEpisode, &f.afterTurn)
		return err
	})
	return f, failed("open a fold", err)
}

// Fold returns a fold. An unknown id is [ErrNotFound].
func (s *Store) Fold(ctx context.Context, id FoldID) (Fold, error) {
	folds, err := s.folds(ctx, `id = ?`, id)
	if err == nil && folds == nil {
		err = fmt.Errorf("%s: %w", id, ErrNotFound)
	}
	if err != nil {
		return Fold{}, err
	}
	return folds[0], nil
}

// Folds returns the project's latest folds of tenants (nil for all), open ones first.
func (s *Store) Folds(ctx context.Context, project string, tenants []Hash, limit int) ([]Fold, error) {
	return s.folds(ctx, `project = ? AND `+ofTenants+` ORDER BY closed_at > 0, opened_at DESC LIMIT ?`,
		project, tenants == nil, conn{codec: s.codec}.jsonHashes(tenants), sqlLimit(limit))
}

// OpenFolds counts the project's open folds of tenants (nil for all).
func (s *Store) OpenFolds(ctx context.Context, project string, tenants []Hash) (n int, err error) {
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT count(*) FROM folds WHERE project = ? AND closed_at = 0 AND `+ofTenants, project, tenants == nil, c.jsonHashes(tenants)).one(&n)
		return err
	})
	return n, failed("count the open folds", err)
}

// ofTenants takes two arguments: whether any tenant will do, and the list of those that will.
const ofTenants = `(? OR tenant IN (SELECT unhex(value) FROM json_each(?)))`

func (s *Store) folds(ctx context.Context, where string, args ...any) (folds []Fold, err error) {
	err = s.read(ctx, func(c conn) error {
		var f Fold
		var task, summary sealed
		return c.query(`SELECT id, tenant, project, session, label, summary, after_episode, after_turn, tokens_at_open, tokens_reclaimed, opened_at, closed_at
			FROM folds WHERE `+where, args...).each(func() error {
			f.Description, f.Goal = splitLabel(task)
			if f.Summary = string(summary); f.Closed.UnixNano() == 0 {
				f.Closed = time.Time{}
			}
			folds = append(folds, f)
			return nil
		}, &f.ID, &f.Scope.Tenant, &f.Scope.Project, &f.Scope.Session, &task, &summary, &f.afterEpisode, &f.afterTurn,
			&f.TokensAtOpen, &f.TokensReclaimed, &f.Opened, &f.Closed)
	})
	return folds, failed("read folds", err)
}

// SummaryTool is the tool of the episode that holds a fold's summary.
const SummaryTool = "memory.unfold"

// CloseFold stores the fold's Summary and TokensReclaimed, fixes its traces as they are now, and records
// the summary as an episode. A chat that did not claim the fold must be one of tenants' (nil for all).
func (s *Store) CloseFold(ctx context.Context, f Fold, tenants []Hash) (traces []Trace, err error) {
	err = s.write(ctx, func(c conn) error {
		wasOpen, err := c.query(`UPDATE folds SET summary = ?, tokens_reclaimed = ?, closed_at = ? WHERE id = ? AND closed_at = 0 RETURNING id`,
			sealed(f.Summary), f.TokensReclaimed, time.Now(), f.ID).one(&f.ID)
		if err == nil && !wasOpen {
			err = ErrFoldClosed
		}
		if err != nil {
			return err
		}
		if traces, err = c.openTraces(f, tenants); err != nil {
			return err
		}
		if err := c.exec(`DELETE FROM traces WHERE fold = ?`, f.ID); err != nil {
			return err
		}
		for _, t := range traces {
			if err := c.putTrace(f.ID, t); err != nil {
				return err
			}
		}
		summary := f.Description + ": " + f.Summary
		if i := slices.IndexFunc(traces, func(t Trace) bool { return !t.Committed }); i >= 0 {
			return c.recordSummary(traces[i].Scope, summary)
		}
		_, err = c.commit(f.Scope, Entry{Role: "internal", Tool: SummaryTool, Content: summary})
		return err
	})
	if err == nil {
		s.recorded()
	}
	return traces, failed("close "+f.ID.String(), err)
}

// recordSummary stores the summary of a proxied chat's steps. It retells that transcript, so it has the same
// tenant and session, whoever opened the fold. A commit would be shown to every key.
func (c conn) recordSummary(scope Scope, summary string) error {
	root := Sum([]byte("summaries"), scope.Tenant[:], []byte(scope.Project), []byte(scope.Session))
	last := Episode{Root: root, Node: root, Depth: -1}
	_, err := c.query(`SELECT e.id, node, depth FROM chats c JOIN episodes e ON e.id = c.head WHERE c.root = ?`, root).one(&last.ID, &last.Node, &last.Depth)
	if err == nil {
		last, err = c.putHosted(scope, last, HostMessage{Role: "internal", Tool: SummaryTool, Parts: []Part{{Kind: PartText, Text: summary}}})
	}
	if err != nil {
		return err
	}
	return c.advance(chat{scope: scope, root: root, head: last.ID, at: orNow(last.At)})
}
