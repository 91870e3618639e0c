package main

import (
	"context"
	"fmt"
	"os"

	"sakur4/fabric"
	"sakur4/internal/corpus"
)

const (
	project = "bench"
	// committed is a session that has outgrown the window, so that its plan has moves to make.
	committed                   = "work"
	chatLength, committedLength = 500, 200
)

// fill makes the store, unless an earlier run left it.
func (r rig) fill(ctx context.Context) error {
	if _, err := os.Stat(r.db); err == nil {
		return nil
	}
	store, err := fabric.Open(ctx, r.db, fabric.Options{Create: true})
	if err != nil {
		return err
	}
	defer store.Close()
	text := corpus.New(1)
	for n := 0; n < r.episodes; n += chatLength {
		chat := make([]fabric.Episode, chatLength)
		var node fabric.Hash
		for i := range chat {
			role, content := text.Message(i)
			version := fabric.Sum([]byte(content))
			node = fabric.Sum(node[:], version[:])
			chat[i] = fabric.Episode{Node: node, Version: version, Depth: i, Role: role, Parts: []fabric.Part{{Text: content}}}
			chat[i].Root = chat[0].Node
		}
		if _, err := store.Record(ctx, fabric.Scope{Project: project, Session: fmt.Sprint(n)}, 0, chat); err != nil {
			return err
		}
	}
	for i := range committedLength {
		role, content := text.Message(i)
		if _, err := store.Commit(ctx, fabric.Scope{Project: project, Session: committed}, role, "", content); err != nil {
			return err
		}
	}
	if _, err = store.Pin(ctx, fabric.Anchor{Text: "Never push to main."}); err != nil {
		return err
	}
	return store.Index(ctx)
}
