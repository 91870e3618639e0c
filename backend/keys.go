package backend

import (
	"context"
	"crypto/sha256"
	"time"
)

// verdict is what the server last said of a client's key.
type verdict struct {
	accepted, refused bool
	// chatRefused outlasts the verdict: a gate before the server may guard the chat route and leave /props open.
	chatRefused bool
	at          time.Time
}

// verdictAge is how long anything but an acceptance is believed.
const verdictAge = 5 * time.Second

func (b *Backend) verdict(ctx context.Context, key string) verdict {
	id := sha256.Sum256([]byte(key))
	last, ok := b.verdicts.Get(id)
	if ok && (last.accepted || time.Since(last.at) < verdictAge) {
		return last
	}
	// llama-server guards /props, and answers it without waking a model.
	_, err := b.call(ctx, key, "/props", nil, nil)
	v := verdict{accepted: err == nil && !last.chatRefused, refused: unauthorized(err), chatRefused: last.chatRefused, at: time.Now()}
	if err == nil || statusOf(err) != 0 && statusOf(err) < 500 {
		b.verdicts.Add(id, v)
	}
	return v
}

// Check reports what the server makes of a client's key. Both results are
// false when that cannot be known before the request itself is answered.
func (b *Backend) Check(ctx context.Context, key string) (accepted, refused bool) {
	v := b.verdict(ctx, key)
	return v.accepted, v.refused
}

// Revoked asks the server again about a key that it accepted, since it may have restarted with another.
func (b *Backend) Revoked(ctx context.Context, key string) bool {
	_, err := b.call(ctx, key, "/props", nil, nil)
	if unauthorized(err) {
		b.verdicts.Remove(sha256.Sum256([]byte(key)))
	}
	return unauthorized(err)
}

// Gated reports whether the server refuses callers that have no key.
func (b *Backend) Gated(ctx context.Context) bool { return b.verdict(ctx, "").refused }

// Answered records whether the server accepted or refused a client's own request.
func (b *Backend) Answered(key string, accepted bool) {
	b.verdicts.Add(sha256.Sum256([]byte(key)), verdict{accepted: accepted, refused: !accepted, chatRefused: !accepted, at: time.Now()})
}
