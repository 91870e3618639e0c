// Package page serves the receipts page and the JSON routes behind it.
//
// The page's files are embedded and hold no data. Everything that it shows
// comes from the JSON routes, which answer only with what the caller's key may see.
package page

import (
	"context"
	"embed"
	"net/http"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/receipt"
)

// Config configures New.
type Config struct {
	Source Source
	// Health is marshalled as /sakur4/health. It must hold no chat text.
	Health func(ctx context.Context) any
	access.Guard
	// Tenant returns the tenant of a client's key, and the zero hash for "".
	Tenant func(key string) fabric.Hash
}

// Source is the record of turns. Nil tenants mean all of them.
type Source interface {
	// Sessions returns the most recently used first.
	Sessions(ctx context.Context, tenants []fabric.Hash, limit int) ([]fabric.SessionInfo, error)
	// Receipts returns the newest first.
	Receipts(ctx context.Context, f fabric.TurnFilter) ([]receipt.Receipt, error)
	// Prompts returns fabric.ErrNotFound for a turn that is absent or another tenant's.
	Prompts(ctx context.Context, turn int64, tenants []fabric.Hash) (receipt.Prompts, error)
}

//go:embed static
var static embed.FS

// Trusted Types make the browser refuse any string as markup, so chat text stays text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// New returns the handler for /sakur4 and everything under /sakur4/.
func New(c Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /sakur4/{$}", c.files(func(*http.Request) string { return "index.html" }))
	mux.Handle("GET /sakur4/static/{name}", c.files(func(r *http.Request) string { return r.PathValue("name") }))
	mux.Handle("GET /sakur4/sessions", c.json(c.sessions))
	mux.Handle("GET /sakur4/receipts", c.json(c.receipts))
	mux.Handle("GET /sakur4/prompts/{turn}", c.json(c.prompts))
	mux.Handle("GET /sakur4/health", c.json(c.health))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// files serves the page without a key, since the page is where the key is typed.
func (c Config) files(name func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A link from another site, such as Grafana, may open the page: that site cannot read it.
		if err := c.Admit(r, r.Header.Get("Sec-Fetch-Mode") == "navigate"); err != nil {
			http.Error(w, err.Error(), access.Status(w, err))
			return
		}
		http.ServeFileFS(w, r, static, "static/"+name(r))
	}
}
