package session

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
	"sakur4/receipt"
)

// Receipts returns the stored receipts that match, newest first.
func Receipts(ctx context.Context, store *fabric.Store, f fabric.TurnFilter) ([]receipt.Receipt, error) {
	turns, err := store.Turns(ctx, f)
	if err != nil {
		return nil, err
	}
	receipts := make([]receipt.Receipt, len(turns))
	for i, turn := range turns {
		if receipts[i], err = receiptOf(turn); err != nil {
			return nil, err
		}
	}
	return receipts, nil
}

func receiptOf(turn fabric.Turn) (r receipt.Receipt, err error) {
	if err := json.Unmarshal(turn.Receipt, &r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return r, fmt.Errorf("reading the receipt of turn %d: %w", turn.ID, err)
	}
	r.ID = turn.ID
	return r, nil
}

// Receipts returns the receipts that match, newest first, with those of turns that still wait for the store.
func (m *Manager) Receipts(ctx context.Context, f fabric.TurnFilter) ([]receipt.Receipt, error) {
	unstored := m.journal.unstored(f)
	stored, err := Receipts(ctx, m.store, f)
	if err != nil && len(unstored) == 0 {
		return nil, err
	}
	all := append(unstored, stored...)
	if f.Limit > 0 {
		all = all[:min(len(all), f.Limit)]
	}
	return all, nil
}

// Sessions returns the tenants' sessions, most recent first.
func (m *Manager) Sessions(ctx context.Context, tenants []fabric.Hash, limit int) ([]fabric.SessionInfo, error) {
	return m.store.Sessions(ctx, tenants, limit)
}

// Prompts rebuilds a turn's prompt from the store, as it was sent and as it was forwarded.
func (m *Manager) Prompts(ctx context.Context, id int64, tenants []fabric.Hash) (p receipt.Prompts, err error) {
	turns, err := m.store.Turns(ctx, fabric.TurnFilter{ID: id, Tenants: tenants})
	if err != nil {
		return p, err
	}
	if id <= 0 || len(turns) == 0 {
		return p, fabric.ErrNotFound
	}
	turn := turns[0]
	plan, err := loadPlan(ctx, m.store, turn.Plan)
	if err != nil {
		return p, err
	}
	for i, text := range turn.Head {
		if i > 0 {
			p.Messages = append(p.Messages, receipt.PromptMessage{Role: "system", Sent: chat.Raw(text).Content().Text})
		} else if text != "" {
			p.Messages = append(p.Messages, receipt.PromptMessage{Role: "tools", Sent: text})
		}
	}
	if turn.Leaf == 0 {
		return p, nil
	}
	episodes, err := m.store.Transcript(ctx, turn.Leaf)
	for _, e := range episodes {
		i := e.Depth // which differs from its index once older messages are forgotten
		shown := receipt.PromptMessage{Role: e.Role, Sent: display(e, nil), Evicted: !plan.Shows(i)}
		for _, clip := range plan.Clips {
			if clip.At == i {
				shown.Clipped = display(e, &clip)
			}
		}
		for _, n := range plan.Notes {
			if n.At == i {
				shown.Added = append(shown.Added, receipt.Addition{Kind: string(n.Kind), Text: n.Text})
			}
		}
		p.Messages = append(p.Messages, shown)
	}
	return p, err
}

// display returns an episode as text. A clip shortens only what the message says, as it does in the prompt.
func display(e fabric.Episode, clip *evict.Clip) string {
	var lines []string
	for _, part := range e.Parts {
		switch part.Kind {
		case fabric.PartText:
			if clip != nil {
				part.Text = clip.Apply(part.Text)
			}
			lines = append(lines, part.Text)
		case fabric.PartReasoning:
			lines = append(lines, "(reasoning) "+part.Text)
		case fabric.PartCall:
			lines = append(lines, part.Name+" "+part.Text)
		case fabric.PartMedia:
			lines = append(lines, fmt.Sprintf("(media, %d bytes)", len(part.Text)))
		case fabric.PartExtra:
		}
	}
	return strings.Join(lines, "\n")
}
