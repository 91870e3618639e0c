// Package cortex is the code graph: a repository's symbols, and which of them use which.
//
// Package syntax reads each file alone. A resolver then follows each use of a name through scopes, imports and
// types to its definition, and records which keys it looked up on the way. When a file changes, only the files
// that looked up one of its changed keys are resolved again, so an incremental index equals a full one.
//
// The graph lives in the store as pages, and a query reads the few that it needs. Bodies are not stored: they are
// read from the files, which is also how a query notices an edit and brings the index up to date.
//
// This package links every grammar. Keep it out of what the proxy's request path imports.
package cortex

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"sakur4/cortex/syntax"
	"sakur4/fabric"
)

// ErrNotIndexed is returned by a query on a project that has no index.
var ErrNotIndexed = errors.New("the project has no code index; run `sakur4d index` in its folder")

// A Graph is one project's code graph. It keeps nothing in memory, and is safe for concurrent use.
type Graph struct {
	store   *fabric.Store
	project string
}

// Open returns a project's graph, which need not exist yet.
func Open(store *fabric.Store, project string) *Graph { return &Graph{store, project} }

// Stats describes an index. It is zero if there is none.
type Stats struct {
	Root    string    `json:"root"`
	Files   int       `json:"files"`
	Symbols int       `json:"symbols"`
	Edges   int       `json:"edges"`
	At      time.Time `json:"indexed_at"` // when it last changed
}

// A head is the first page. It is JSON, so that any version can read it.
type head struct {
	Stats
	Format  uint64 `json:"format"`
	Version int    `json:"version"` // counts the changes, so that each gives another page
	LastID  fileID `json:"last_id"`
	Entries int    `json:"entries"` // the files and folders that a walk visits
}

// format identifies how an index was made. Raise the seed when the pages or the resolver change.
var format = sync.OnceValue(func() uint64 { return xxh3.HashStringSeed(syntax.Queries(), 2) })

func readHead(page []byte) (h head, err error) {
	if page != nil {
		err = json.Unmarshal(page, &h)
	}
	return h, err
}

// Stats counts what the index holds.
func (g *Graph) Stats(ctx context.Context) (Stats, error) {
	h, err := g.head(ctx)
	return h.Stats, err
}

func (g *Graph) head(ctx context.Context) (h head, err error) {
	err = g.view(ctx, func(v *view) error { h = v.head; return nil })
	return h, err
}

// Indexed describes each project in the store that has an index.
func Indexed(ctx context.Context, store *fabric.Store) (map[string]Stats, error) {
	pages, err := store.CodeHeads(ctx)
	all := map[string]Stats{}
	for project, page := range pages {
		h, unreadable := readHead(page)
		all[project], err = h.Stats, errors.Join(err, unreadable)
	}
	return all, err
}

// OpenNear is [Open] for a project that a folder names. If it has no index, the graph is that of the nearest
// indexed folder above it, or else of the only one below it.
func OpenNear(ctx context.Context, store *fabric.Store, project, folder string) (*Graph, error) {
	all, err := Indexed(ctx, store)
	if _, own := all[project]; own || err != nil || folder == "" {
		return Open(store, project), err
	}
	if real, err := filepath.EvalSymlinks(folder); err == nil {
		folder = real
	}
	var above, below, roots []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if roots = append(roots, all[name].Root); contains(all[name].Root, folder) {
			above = append(above, name)
		} else if contains(folder, all[name].Root) {
			below = append(below, name)
		}
	}
	switch {
	case len(above) > 0:
		project = slices.MaxFunc(above, func(a, b string) int { return len(all[a].Root) - len(all[b].Root) })
	case len(below) == 1:
		project = below[0]
	case len(roots) > 0:
		return nil, fmt.Errorf("%w, or name one of these with --project-root: %s", ErrNotIndexed, strings.Join(roots, ", "))
	}
	return Open(store, project), nil
}

func contains(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

// quickWalk is the size of a tree that can be checked whole in a few milliseconds.
const quickWalk = 1000

// ask runs a query, and runs it again on a new index if it met a file that has changed. A small tree is checked
// whole, which also finds new callers. The note says what happened, if anything did.
func (g *Graph) ask(ctx context.Context, query func(*view) error) (note string, err error) {
	h, err := g.head(ctx)
	if err != nil {
		return "", err
	} else if h.Root == "" {
		return "", ErrNotIndexed
	}
	root, _ := os.OpenRoot(h.Root) // without it every file counts as changed, and indexing says why
	if root != nil {
		defer root.Close()
	}
	outdated := h.Entries <= quickWalk || h.Format != format()
	var answered []byte // the head of the version that the query has seen
	var answer error
	run := func(v *view) error {
		if answered == nil || !bytes.Equal(answered, v.headPage) {
			v.root = root
			answer = query(v)
			if outdated = v.outdated; v.failure.Load() == nil {
				answered = v.headPage
			}
		}
		return answer
	}
	if !outdated {
		if err = g.view(ctx, run); !outdated {
			return "", err
		}
	}
	switch report, err := g.Index(ctx, h.Root, Options{}); {
	case err != nil && (h.Format != format() || ctx.Err() != nil):
		return "", err
	case err != nil:
		note = fmt.Sprintf("this may be stale, because the index could not be brought up to date: %v", err)
	case report.Parsed+report.Removed > 0:
		note = fmt.Sprintf("%s changed since indexing, so the index was brought up to date", plural(report.Parsed+report.Removed, "file"))
	}
	return note, g.view(ctx, run)
}

// askIfIndexed is ask for the queries to which a project without an index has an empty answer.
func (g *Graph) askIfIndexed(ctx context.Context, query func(*view) error) error {
	if _, err := g.ask(ctx, query); !errors.Is(err, ErrNotIndexed) {
		return err
	}
	return nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
