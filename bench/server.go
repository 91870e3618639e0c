package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sakur4/backend/embedded"
	"sakur4/internal/llamatest"
)

// isFile tells a real model from a tiny one, whose cache behaves the same but whose speed means nothing.
func isFile(model string) bool {
	return !slices.Contains([]llamatest.Kind{llamatest.Dense, llamatest.SWA, llamatest.Hybrid}, llamatest.Kind(model))
}

// startServer starts a server with empty caches, which keeps its files in dir. It replies with a single
// token, so a whole request takes as long as a first token.
func startServer(ctx context.Context, o options, model, dir string) (url string, stop func(), err error) {
	if o.simulate {
		server := httptest.NewServer(embedded.New(embedded.Config{
			Kind: embedded.Kind(model), Window: o.window, SlotFiles: o.slotFiles,
			Reply: func([]json.RawMessage) embedded.Reply { return embedded.Reply{Content: "x"} },
		}))
		return server.URL, server.Close, nil
	}
	path := model
	if !isFile(model) {
		path = filepath.Join(dir, model+".gguf")
		if err := llamatest.WriteModel(path, llamatest.Kind(model)); err != nil {
			return "", nil, err
		}
	}
	flags := []string{"-c", strconv.Itoa(o.window), "-n", "1"}
	if o.slotFiles {
		flags = append(flags, "--slot-save-path", dir)
	}
	server, err := llamatest.Launch(ctx, path, append(flags, strings.Fields(o.serverFlags)...)...)
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
}
