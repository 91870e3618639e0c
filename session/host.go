package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sakur4/fabric"
	"sakur4/recall"
)

// HostPrompt describes the prompt that a host is about to send without the proxy.
type HostPrompt struct {
	Chat   fabric.HostChat
	Tenant fabric.Hash
	// Head is the last message that was recorded, and Ask the user's message that will follow it, if any.
	Head fabric.EpisodeID
	Ask  string
	// Shown lists the episodes that the prompt holds whole, and the refs of the additions that it still has.
	Shown []string
	// Digest is what stands for the rest.
	Digest string
	// Budget bounds what is recalled, in tokens.
	Budget int
}

// Addition is text for the end of a prompt. The host keeps it there, and lists its refs as shown while it does.
type Addition struct {
	Text string   `json:"text"`
	Refs []string `json:"refs"`
}

// withdrawn marks the ref of a notice that a pin was removed.
const withdrawn = ".withdrawn"

// Additions returns what a host's prompt lacks: pins, word of removed ones, corrections, and what bears on the ask.
func Additions(ctx context.Context, store *fabric.Store, p HostPrompt) (Addition, error) {
	shown := map[string]bool{}
	for _, ref := range p.Shown {
		shown[ref] = true
	}
	anchors, err := store.Anchors(ctx, p.Chat.Project, p.Chat.Session)
	if err != nil {
		return Addition{}, err
	}
	var a Addition
	add := func(text string, refs ...string) { a.Text, a.Refs = a.Text+text, append(a.Refs, refs...) }
	var passages []string
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(p.Shown))) {
		isThis := func(pin fabric.Anchor) bool { return pin.ID.String() == ref }
		switch detailed := strings.Contains(ref, "."); {
		case strings.HasPrefix(ref, "ep_") && detailed:
			passages = append(passages, ref)
		case strings.HasPrefix(ref, "anc_") && !detailed && !shown[ref+withdrawn] && !slices.ContainsFunc(anchors, isThis):
			add(fmt.Sprintf("\n\n[UNPINNED] %s no longer applies.", ref), ref+withdrawn)
		}
	}
	for _, pin := range byKind(anchors) {
		if !shown[pin.ID.String()] {
			add("\n\n"+PinsText([]fabric.Anchor{pin}), pin.ID.String())
		}
	}
	corrections, err := recall.Corrections(ctx, store, passages)
	if err != nil {
		return Addition{}, err
	}
	found, err := p.recall(ctx, store, shown)
	for _, r := range append(corrections, found) {
		add(r.Text, r.Refs...)
	}
	return a, err
}

func (p HostPrompt) recall(ctx context.Context, store *fabric.Store, shown map[string]bool) (recall.Result, error) {
	newest := []recall.Message{{Role: "user", Text: p.Ask}}
	if p.Budget == 0 || !recall.Wanted(newest) {
		return recall.Result{}, nil
	}
	path, err := store.HostedBranch(ctx, p.Chat, p.Head)
	if err != nil {
		return recall.Result{}, err
	}
	return recall.Select(ctx, store, recall.Request{
		Scope: fabric.Scope{Tenant: p.Tenant, Project: p.Chat.Project, Session: p.Chat.Session}, Named: true, Trusted: true,
		Root: p.Chat.Root(), Newest: newest, Injected: shown, Budget: p.Budget,
		Path:     append(path, 0), // the ask, which has no id yet
		InPrompt: func(i int) bool { return shown[path[i].String()] },
		Shown:    func(text string) bool { return strings.Contains(p.Digest, text) },
		Earlier:  func() string { return "" },
	})
}
