package page_test

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"sakur4/fabric"
	"sakur4/metrics/page"
	"sakur4/receipt"
)

func tenant(key string) fabric.Hash {
	if key == "" {
		return fabric.Hash{}
	}
	return fabric.Sum([]byte(key))
}

// source is a page.Source that holds whatever a test puts in it.
type source struct {
	mu    sync.Mutex
	turns []stored // newest last
	err   error
}

type stored struct {
	tenant fabric.Hash
	receipt.Receipt
	messages []receipt.PromptMessage
}

func (s *source) config() page.Config {
	return page.Config{Source: s, Loopback: true, Tenant: tenant, Health: func(context.Context) any { return map[string]bool{"ok": true} }}
}

func (s *source) add(key string, r receipt.Receipt, messages ...receipt.PromptMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.ID = int64(len(s.turns) + 1)
	r.At = time.Date(2026, 5, 4, 9, 0, int(r.ID), 0, time.UTC)
	s.turns = append(s.turns, stored{tenant(key), r, messages})
}

// seen returns the turns of tenants, newest first.
func (s *source) seen(tenants []fabric.Hash) (turns []stored) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range slices.Backward(s.turns) {
		if tenants == nil || slices.Contains(tenants, t.tenant) {
			turns = append(turns, t)
		}
	}
	return turns
}

func (s *source) Sessions(_ context.Context, tenants []fabric.Hash, limit int) (all []fabric.SessionInfo, err error) {
	for _, t := range s.seen(tenants) {
		scope := fabric.Scope{Tenant: t.tenant, Project: t.Project, Session: t.Session}
		i := slices.IndexFunc(all, func(info fabric.SessionInfo) bool { return info.Scope == scope })
		if i < 0 {
			i, all = len(all), append(all, fabric.SessionInfo{Scope: scope, Last: t.At})
		}
		all[i].Turns, all[i].First = all[i].Turns+1, t.At
	}
	return all[:min(len(all), limit)], s.err
}

func (s *source) Receipts(_ context.Context, f fabric.TurnFilter) (all []receipt.Receipt, err error) {
	for _, t := range s.seen(f.Tenants) {
		if len(all) < f.Limit && t.ID > f.After && cmp.Or(f.Session, t.Session) == t.Session && cmp.Or(f.Project, t.Project) == t.Project {
			all = append(all, t.Receipt)
		}
	}
	return all, s.err
}

func (s *source) Prompts(_ context.Context, turn int64, tenants []fabric.Hash) (receipt.Prompts, error) {
	for _, t := range s.seen(tenants) {
		if t.ID == turn {
			return receipt.Prompts{Messages: t.messages}, nil
		}
	}
	return receipt.Prompts{}, fabric.ErrNotFound
}

func turn(session string, reused, prefilled int) receipt.Receipt {
	return receipt.Receipt{
		Session: session, Project: "shop", Mode: receipt.Managed, Outcome: receipt.Complete, HTTPStatus: 200,
		Status: receipt.PartialReuse, Reused: &reused, Prefilled: &prefilled, Timing: receipt.Timing{Overhead: .5},
		Window: 8192, Breakdown: receipt.Breakdown{History: reused + prefilled},
	}
}

func said(text string) receipt.PromptMessage {
	return receipt.PromptMessage{Role: "user", Sent: text}
}
