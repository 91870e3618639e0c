// Package session takes one turn from start to end: it finds the request's
// place in the tree of chats, fits it into the window, adds pins and recalled
// text, readies the server's cache, and records the turn with its receipt.
//
// Everything here fails open. When the store, the planner or the server's
// tokenizer fails, the request still goes upstream and the receipt says so.
// What the process remembers is only a cache of the store.
package session

import (
	"context"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sakur4/backend"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// Config is what the user chose.
type Config struct {
	Profile evict.Profile
	// Keep is how many recent tokens a cut keeps; 0 leaves it to the profile.
	Keep               int
	NoShift, NoPrefill bool
	// Stabilize undoes the changes of a client that carry no meaning.
	Stabilize bool
	// RecallBudget bounds one turn's recalled text, in tokens; 0 switches recall off.
	RecallBudget  int
	RecallProject bool
	// OnReceipt is given each turn's receipt. It may be nil.
	OnReceipt func(*receipt.Receipt)
	Log       *slog.Logger
}

// Caller says whose request it is.
type Caller struct {
	// Key is the client's API key, if it sent one.
	Key     string
	Project string
	// Session is empty unless the user or the client named one.
	Session string
	// Passthrough and Observed forbid rewriting the request, and Private storing it.
	Passthrough, Observed, Private bool
	// Foreign marks another website's script, and Remote a caller beyond
	// loopback whose key the proxy has not checked itself.
	Foreign, Remote bool
}

// Rewrites reports whether the proxy may change the caller's request.
func (c Caller) Rewrites() bool { return !c.Passthrough && !c.Observed }

// Mode names what the caller allows.
func (c Caller) Mode() receipt.Mode {
	switch {
	case c.Private:
		return receipt.Private
	case c.Observed:
		return receipt.Observed
	case c.Passthrough:
		return receipt.Passthrough
	default:
		return receipt.Managed
	}
}

// tenant keeps what another website's script says out of the user's own memory.
func (c Caller) tenant() fabric.Hash {
	if c.Foreign {
		return fabric.Sum([]byte("foreign"), []byte(c.Key))
	}
	return Tenant(c.Key)
}

// Tenant returns the owner of the transcripts that a client's key makes.
func Tenant(key string) fabric.Hash {
	if key == "" {
		return fabric.Hash{}
	}
	return fabric.Sum([]byte("tenant"), []byte(key))
}

// Manager serves the turns of every chat.
type Manager struct {
	config  Config
	store   *fabric.Store
	backend *backend.Backend
	journal *journal

	paths   *lru.Cache[pathKey, *step]
	marks   *lru.Cache[fabric.Hash, *mark]
	chats   *lru.Cache[backend.ChatKey, *sent]
	shadows *lru.Cache[fabric.Hash, *shadow]
	// spellings holds the first spelling of each set of tools.
	spellings *lru.Cache[fabric.Hash, []byte]
}

// New returns a Manager. Close it before the store.
func New(config Config, store *fabric.Store, server *backend.Backend) *Manager {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	m := &Manager{config: config, store: store, backend: server, journal: newJournal(store, config.Log)}
	m.resetCaches()
	m.chats, _ = lru.New[backend.ChatKey, *sent](256)
	m.spellings, _ = lru.New[fabric.Hash, []byte](64)
	return m
}

// Close makes a last attempt to store the turns that the store has not taken yet.
func (m *Manager) Close() { m.journal.close() }

// readTimeout bounds a read of the store while a client waits.
const readTimeout = time.Second

func reading(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, readTimeout)
}
