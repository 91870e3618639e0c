package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Roles lists the roles that an episode can have.
var Roles = []string{"system", "user", "assistant", "tool", "internal"}

// Commit stores content on purpose, after what was committed to the scope's session before. It reaches that
// session's requests whatever their key, so the scope's tenant is ignored. Depth counts from 1.
func (s *Store) Commit(ctx context.Context, scope Scope, role, tool, content string) (Episode, error) {
	role, err := oneOf("role", role, Roles)
	switch {
	case err != nil:
		return Episode{}, err
	case scope.Session == "":
		return Episode{}, errors.New("a committed episode needs a session")
	case strings.TrimSpace(content) == "":
		return Episode{}, errors.New("nothing to commit: the content is empty")
	}
	scope.Tenant = Hash{}
	e := Episode{
		Root:    Sum([]byte("committed"), []byte(scope.Project), []byte(scope.Session)),
		Version: Sum([]byte(role), []byte(tool), []byte(content)),
		Role:    role,
		Tool:    tool,
		Parts:   []Part{{Kind: PartText, Text: content}},
		At:      orNow(time.Time{}),
		Session: scope.Session,
	}
	err = s.write(ctx, func(c conn) error {
		previous, depth := e.Root, 0
		_, err := c.query(`SELECT e.id, node, depth FROM chats c JOIN episodes e ON e.id = c.head WHERE c.root = ?`, e.Root).
			one(&e.Parent, &previous, &depth)
		if err != nil {
			return err
		}
		e.Node, e.Depth = Sum(previous[:], e.Version[:]), depth+1
		if e.ID, err = c.putEpisode(scope, e.Parent, e); err != nil {
			return err
		}
		return c.advance(chat{scope: scope, root: e.Root, head: e.ID, at: e.At, committed: true})
	})
	if err != nil {
		return Episode{}, failed("commit", err)
	}
	s.recorded()
	return e, nil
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
