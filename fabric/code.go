package fabric

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// CodeHead is the page that every code graph has. Its writer makes each version of it different.
const CodeHead = 0

// ErrCodeMoved is returned by [Store.WriteCode] when another writer came first.
var ErrCodeMoved = errors.New("the code graph was changed by another process")

// CodePages is one consistent view of a project's code graph. It is safe for concurrent use.
type CodePages struct {
	mu      sync.Mutex
	conn    conn
	project string
}

// Page returns a page, or nil if there is none.
func (p *CodePages) Page(number int64) (body []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn.codePage(p.project, number)
}

func (c conn) codePage(project string, number int64) (body []byte, err error) {
	_, err = c.query(`SELECT body FROM code_pages WHERE project = ? AND page = ?`, project, number).one((*sealed)(&body))
	return body, failed("read the code graph", err)
}

// ReadCode lends fn a view of the project's code graph. fn may not call the store, and may be run again.
func (s *Store) ReadCode(ctx context.Context, project string, fn func(*CodePages) error) error {
	return s.snapshot(ctx, func(c conn) error { return fn(&CodePages{conn: c, project: project}) })
}

// CodeChange is a change to a code graph, prepared without the write lock.
type CodeChange struct {
	Head  []byte           // the head page that it was prepared from
	Reset bool             // drop every page first
	Pages map[int64][]byte // an empty page is deleted
}

// WriteCode applies all of a change or none of it.
func (s *Store) WriteCode(ctx context.Context, project string, change CodeChange) error {
	return failed("save the code graph", s.write(ctx, func(c conn) error {
		head, err := c.codePage(project, CodeHead)
		if err == nil && !bytes.Equal(head, change.Head) {
			return ErrCodeMoved
		}
		if err == nil && change.Reset {
			err = c.exec(`DELETE FROM code_pages WHERE project = ?`, project)
		}
		for _, number := range slices.Sorted(maps.Keys(change.Pages)) {
			switch body := change.Pages[number]; {
			case err != nil:
				return err
			case len(body) > 0:
				err = c.exec(`INSERT INTO code_pages VALUES (?, ?, ?) ON CONFLICT (page, project) DO UPDATE SET body = excluded.body`,
					project, number, sealed(body))
			case !change.Reset:
				err = c.exec(`DELETE FROM code_pages WHERE project = ? AND page = ?`, project, number)
			}
		}
		return err
	}))
}

// CodeHeads returns the head page of each project that has a code graph.
func (s *Store) CodeHeads(ctx context.Context) (map[string][]byte, error) {
	heads := map[string][]byte{}
	var project string
	var body sealed
	return heads, failed("list the code graphs", s.read(ctx, func(c conn) error {
		return c.query(`SELECT project, body FROM code_pages WHERE page = ?`, CodeHead).
			each(func() error { heads[project] = body; return nil }, &project, &body)
	}))
}
