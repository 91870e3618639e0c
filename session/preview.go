package session

import (
	"context"
	"time"

	"sakur4/chat"
	"sakur4/evict"
)

// Preview returns a request as a turn would forward it, less recalled text, for the server to count.
// The size of the whole history would push a client into a compaction of its own. It stores nothing.
func (m *Manager) Preview(ctx context.Context, caller Caller, r *chat.Request) []byte {
	caller.Private = true
	t := m.Begin(caller, r, time.Now())
	defer t.exit()
	t.Stabilize(ctx)
	body, _ := t.failOpen(func() ([]byte, error) {
		refused := t.connect(ctx)
		t.identify()
		// A client sizes a file or its tools by sending them as a chat's opening, and means all of that.
		if !refused && caller.Rewrites() && evict.Opening(t.conv).To < t.conv.Len() && t.fit(ctx, nil) == nil {
			return t.conv.body(t.view.plan), nil
		}
		return t.request.Original(), nil
	})
	return body
}
