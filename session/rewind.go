package session

import (
	"context"
	"slices"

	"sakur4/backend"
	"sakur4/backend/shift"
	"sakur4/chat"
	"sakur4/evict"
	"sakur4/fabric"
)

// keepStart has the server put by its state at the start of a fold that has just opened.
func (t *Turn) keepStart(ctx context.Context, whole backend.Tokens) error {
	plan, start := t.view.plan, t.folding.start
	if start == 0 || !t.plants() || start <= plan.Gap.To {
		return nil
	}
	before := t.conv.upTo(start)
	marked := before.prompt(plan.With(evict.Note{At: plan.ShownUpTo(start - 1), Text: evict.Seam + marker}))
	if t.conv.Role(start-1) == evict.Assistant {
		marked = append(before.prompt(plan), chat.Say(chat.User, marker))
	}
	tokens, err := t.conv.tokens(marked, marker)
	if err != nil {
		return err
	}
	prompt, err := whole()
	// The last token may join with whatever comes next.
	if shared := shift.Common(tokens, prompt) - 1; err == nil && shared >= backend.LeastHead {
		return t.lease.Keep(ctx, prompt[:shared], t.mayStore())
	}
	return err
}

// rewind takes the server back to the start of a fold that has just closed.
func (t *Turn) rewind(ctx context.Context, head, whole backend.Tokens) error {
	before := t.lease.Before()
	if !t.plants() {
		if !before.Displaced || !before.Warm || t.last == nil || t.change(t.last).cause != "" {
			return nil // plain attention resumes anywhere
		}
		last, err := t.conv.tokens(t.conv.upTo(t.last.length()).prompt(t.last.plan), "")
		if err != nil {
			return err
		}
		return t.lease.Recover(ctx, last)
	}
	prompt, err := whole()
	if err != nil {
		return err
	}
	start, err := head()
	if err != nil {
		return err
	}
	shared := t.sharedUpTo(t.folding.closed)
	ring, _ := t.lease.Predict(shared)
	// A cut while the fold was open moved its start to the end of the head, which must stay put by.
	if kept := t.lease.Kept(prompt); kept > len(start) || kept > 0 && t.view.plan.Gap.To == 0 && kept+tolerance > shared {
		t.receipt.Predicted = new(kept - 2)
		return t.lease.Rewind(ctx, prompt)
	}
	if before.Warm && ring+tolerance < len(start) {
		t.receipt.Predicted = new(len(start) - 2)
		return t.lease.Plant(ctx, start, t.mayStore())
	}
	return nil
}

// sharedUpTo returns about how many tokens of the prompt come before message i.
func (t *Turn) sharedUpTo(i int) int {
	t.conv.precision = estimated
	plan := t.view.plan.Without(func(n evict.Note) bool { return n.At >= i })
	if i <= plan.Gap.From {
		plan.Gap, plan.Kept = evict.Span{}, nil
	}
	return tokensOf(t.conv.upTo(max(i, plan.Gap.To)), plan)
}

func (t *Turn) claimFile(name string) error {
	ctx, cancel := t.journal.writing(0)
	defer cancel()
	return claimSlotFile(ctx, t.store, t.server, t.scope, name)
}

// wasRestored reports whether a snapshot of the session was loaded since the chat's last turn.
func (t *Turn) wasRestored(ctx context.Context) bool {
	ctx, cancel := reading(ctx)
	defer cancel()
	files, _ := t.store.SlotFiles(ctx)
	return t.last != nil && slices.ContainsFunc(files, func(f fabric.SlotFile) bool {
		return f.Project == t.scope.Project && f.Session == t.scope.Session && f.Restored.After(t.last.ended)
	})
}
