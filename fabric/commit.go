package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sakur4/ledger"
)

// Roles lists the roles that an episode can have.
var Roles = []string{"system", "user", "assistant", "tool", "internal"}

// Entry is something to store on purpose.
type Entry struct {
	Role, Tool, Content string
	File                string // if set, Content is a tool's output that shows all of this file
	Corrects            string // the id of an episode that this one supersedes, as a user typed it
	Tenants             []Hash // whose episodes it may correct; nil for everyone's
}

// Committed is a stored [Entry].
type Committed struct {
	Episode
	Facts      ledger.Facts
	Supersedes EpisodeID // or 0
}

// Commit stores content on purpose, after what was committed to the scope's session before. It reaches that
// session's requests whatever their key, so the scope's tenant is ignored. Depth counts from 1.
func (s *Store) Commit(ctx context.Context, scope Scope, role, tool, content string) (Episode, error) {
	done, err := s.CommitEntry(ctx, scope, Entry{Role: role, Tool: tool, Content: content})
	return done.Episode, err
}

// CommitEntry is [Store.Commit] for an entry that may show a file or correct an episode. It stores all or nothing.
func (s *Store) CommitEntry(ctx context.Context, scope Scope, entry Entry) (done Committed, err error) {
	err = s.write(ctx, func(c conn) (err error) {
		done, err = c.commit(scope, entry)
		return err
	})
	if err != nil {
		return Committed{}, err
	}
	s.recorded()
	return done, nil
}

func (c conn) commit(scope Scope, entry Entry) (done Committed, err error) {
	role, err := oneOf("role", entry.Role, Roles)
	switch {
	case err != nil:
		return done, err
	case scope.Session == "":
		return done, errors.New("a committed episode needs a session")
	case strings.TrimSpace(entry.Content) == "":
		return done, errors.New("nothing to commit: the content is empty")
	}
	scope.Tenant = Hash{}
	file := strings.TrimSpace(entry.File)
	e := Episode{
		Root:    Sum([]byte("committed"), []byte(scope.Project), []byte(scope.Session)),
		Version: Sum([]byte(role), []byte(entry.Tool), []byte(entry.Content)),
		Role:    role,
		Tool:    entry.Tool,
		Output:  file != "" || entry.Tool != "" && role == "user", // the role that a commit has if it names none
		Parts:   []Part{{Kind: PartText, Text: entry.Content}},
		At:      orNow(time.Time{}),
		Session: scope.Session,
	}
	previous := e.Root
	_, err = c.query(`SELECT e.id, node, depth FROM chats c JOIN episodes e ON e.id = c.head WHERE c.root = ?`, e.Root).
		one(&e.Parent, &previous, &e.Depth)
	if err == nil && strings.TrimSpace(entry.Corrects) != "" {
		done.Supersedes, err = c.correctable(scope, entry, e.Parent)
	}
	if err != nil {
		return done, err
	}
	e.Node, e.Depth = Sum(previous[:], e.Version[:]), e.Depth+1
	e.ID, err = c.putEpisode(scope, e.Parent, e)
	if err == nil && file != "" {
		err = c.putReading(scope.Project, e, e.ID, ledger.WholeFile(file))
	}
	if err == nil && done.Supersedes != 0 {
		err = c.exec(`INSERT INTO corrections VALUES (?, ?)`, done.Supersedes, e.ID)
	}
	if err == nil {
		err = c.advance(chat{scope: scope, root: e.Root, head: e.ID, at: e.At, committed: true})
	}
	done.Episode, done.Facts = e, e.facts()
	return done, failed("commit", err)
}

// correctable returns the episode that an entry corrects. One of another project or tenant is unknown.
func (c conn) correctable(scope Scope, entry Entry, latest EpisodeID) (EpisodeID, error) {
	id, _ := ParseEpisodeID(entry.Corrects)
	found, err := column[EpisodeID](c.query(`SELECT id FROM episodes WHERE id = ? AND project = ?`, id, scope.Project))
	if err == nil {
		found, err = c.readable(entry.Tenants, found)
	}
	switch {
	case err != nil:
		return 0, err
	case len(found) > 0:
		return found[0], nil
	}
	example := "which looks like ep_7"
	if latest != 0 {
		example = "such as this session's latest, " + latest.String()
	}
	return 0, fmt.Errorf("the episode to correct, %.40q, was %w: use the id that commit or recall gave for an episode of this project, %s",
		entry.Corrects, ErrNotFound, example)
}

// oneOf returns the valid name that a user meant, forgiving case and stray spaces.
func oneOf[T ~string](what, name string, valid []T) (T, error) {
	if meant := T(strings.ToLower(strings.TrimSpace(name))); slices.Contains(valid, meant) {
		return meant, nil
	}
	names := make([]string, len(valid))
	for i, v := range valid {
		names[i] = string(v)
	}
	return "", fmt.Errorf("unknown %s %q: use one of %s", what, name, strings.Join(names, ", "))
}
