package main

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/provider"
)

const defaultDB = "~/.sakur4/sakur4.db"

// Keys have no flags, so that they never show in a process list.
const variablesHelp = `Variables with no flag: SAKUR4_LLAMA_URL (the server, when --backend names none), ` +
	`SAKUR4_LLAMA_API_KEY (for the proxy's own calls to it), SAKUR4_EMBED_API_KEY (for --embed-url), ` +
	`SAKUR4_API_KEY (for the receipts page and MCP), SAKUR4_CLIENT_KEY (the agent's key for the proxy, for serve over stdio), ` +
	`SAKUR4_SNAPSHOT_DIR (the server's --slot-save-path), SAKUR4_KEY or SAKUR4_KEY_FILE (the store's encryption key) and SAKUR4_SQLITE_VEC_PATH (the sqlite-vec extension).`

// Globals are the flags that every command takes, before or after its name.
type Globals struct {
	DB            string           `name:"db" env:"SAKUR4_DB" placeholder:"PATH" help:"The store, or :memory:. [default: ~/.sakur4/sakur4.db]"`
	Backend       string           `env:"SAKUR4_BACKEND" default:"auto" placeholder:"URL" help:"auto, embedded, none, or llama-server's address."`
	ProjectRoot   string           `env:"SAKUR4_PROJECT_ROOT" placeholder:"DIR" help:"The folder that names the project. [default: the working directory]"`
	EmbedURL      string           `env:"SAKUR4_EMBED_URL" placeholder:"URL" help:"An OpenAI-compatible embedding endpoint. [default: none]"`
	EmbedModel    string           `env:"SAKUR4_EMBED_MODEL" default:"nomic-embed-text" placeholder:"NAME" help:"The model to ask that endpoint for."`
	ContextWindow int              `placeholder:"TOKENS" help:"The window to plan against. [default: the server's]"`
	Profile       evict.Profile    `name:"eviction-profile" env:"SAKUR4_EVICTION_PROFILE" default:"adaptive" placeholder:"NAME" help:"adaptive, auto, cache-first, window-first or balanced."`
	Verbose       int              `short:"v" type:"counter" help:"Log each turn; -vv logs more."`
	Version       kong.VersionFlag `short:"V" help:"Print the version."`

	ctx       context.Context
	out, errs io.Writer
}

// leastWindow is the smallest window in which a head, a digest and a reply have room.
const leastWindow = 256

// Validate is called by kong.
func (g *Globals) Validate() error {
	if g.ContextWindow != 0 && (g.ContextWindow < leastWindow || g.ContextWindow > 1<<30) {
		return fmt.Errorf("--context-window must be from %d to %d tokens", leastWindow, 1<<30)
	}
	// A mistyped folder would name a new, empty project.
	if info, err := os.Stat(expand(g.ProjectRoot)); g.ProjectRoot != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--project-root: %s is not a folder", g.ProjectRoot)
	}
	_, _, err := g.backendConfig("")
	return err
}

func (g *Globals) log() *slog.Logger {
	level := slog.LevelWarn - slog.Level(4*g.Verbose)
	return slog.New(slog.NewTextHandler(g.errs, &slog.HandlerOptions{Level: level}))
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// expand makes a path absolute. Its ~ follows $HOME, as a shell's does and kong's does not.
func expand(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", "~/") {
		path = filepath.Join(home, path[1:])
	}
	return kong.ExpandPath(path)
}

func (g *Globals) storePath() string {
	if g.DB == ":memory:" {
		return g.DB
	}
	return expand(cmp.Or(g.DB, defaultDB))
}

// openStore opens the store. Only commands that write pass create.
func (g *Globals) openStore(create bool) (*fabric.Store, error) {
	key, err := storeKey()
	if err != nil {
		return nil, err
	}
	options := fabric.Options{Create: create, Key: key, Logger: g.log()}
	if path := variable("SAKUR4_SQLITE_VEC_PATH"); path != "" {
		options.VecPath = expand(path)
	}
	if g.EmbedURL != "" {
		embedder, err := provider.NewEmbedder(g.EmbedURL, g.EmbedModel, variable("SAKUR4_EMBED_API_KEY"))
		if err != nil {
			return nil, fmt.Errorf("--embed-url: %w", err)
		}
		options.Embedder = embedder
	}
	store, err := fabric.Open(g.ctx, g.storePath(), options)
	return store, withKeyAdvice(err)
}

// readStore opens the store for a command that only reads. Where there is none yet, an empty one stands in.
func (g *Globals) readStore() (store *fabric.Store, exists bool, err error) {
	if store, err = g.openStore(false); !errors.Is(err, fabric.ErrNoStore) {
		return store, true, err
	}
	empty := *g
	empty.DB = ":memory:"
	store, err = empty.openStore(true)
	return store, false, err
}

// projectFlag is for commands that work in one project.
type projectFlag struct {
	Project string `placeholder:"NAME" help:"The project, as in the base URL /p/NAME/v1. [default: the one that --project-root names]"`
}

// project returns name, or else the name of the project at the root.
func (g *Globals) project(name string) string {
	if name = strings.TrimSpace(name); name != "" {
		return name
	}
	root := expand(cmp.Or(g.ProjectRoot, "."))
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return "proj_" + fabric.Sum([]byte(root)).String()[:12]
}

// jsonFlag is for commands whose result scripts may want.
type jsonFlag struct {
	JSON bool `name:"json" help:"Print the result as JSON."`
}

func (g *Globals) printJSON(result any) error {
	if err := json.MarshalWrite(g.out, result, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
		return err
	}
	g.printf("\n")
	return nil
}

// printf drops control characters, so that recorded text cannot drive the terminal.
func (g *Globals) printf(format string, args ...any) {
	_, _ = io.WriteString(g.out, strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (r < ' ' || r >= 0x7f && r < 0xa0) {
			return -1
		}
		return r
	}, fmt.Sprintf(format, args...)))
}
