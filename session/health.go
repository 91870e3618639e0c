package session

import "context"

// Health says whether the proxy can do its job.
type Health struct {
	OK       bool   `json:"ok"`
	Upstream string `json:"upstream"` // "ok", or what is wrong
	Store    string `json:"store"`
	// Unstored counts the turns that wait for the store.
	Unstored  int    `json:"turns_unstored"`
	Window    int    `json:"context_window,omitzero"`
	Kind      string `json:"model_kind,omitempty"`
	Simulated bool   `json:"simulated,omitzero"`
}

// Health checks the server and reports on the store.
func (m *Manager) Health(ctx context.Context) Health {
	h := Health{OK: true, Upstream: "ok", Store: "ok"}
	server, err := m.backend.Server(ctx, "", "")
	if err == nil {
		err = server.Refresh(ctx)
	}
	if _, refused := m.backend.Check(ctx, ""); err != nil && !refused {
		h.OK, h.Upstream = false, err.Error()
	}
	var failure error
	if h.Unstored, failure = m.journal.state(); failure != nil {
		h.OK, h.Store = false, failure.Error()
	}
	h.Window, h.Kind, h.Simulated = server.Window, string(server.Traits().Kind), server.Simulated
	return h
}
