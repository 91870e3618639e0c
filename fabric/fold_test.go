package fabric

import (
	"bytes"
	"testing"
	"time"
)

func TestASummaryBelongsToTheChatThatItRetells(t *testing.T) {
	ctx, path := t.Context(), tempPath(t)
	s := openAt(t, path, Options{})
	chat, opener := Scope{Tenant: Hash{1}, Session: "chat"}, Scope{Tenant: Hash{1}, Session: "default"}
	for _, summary := range []string{"the swordfish is in pool.go", "the swordfish is fixed"} {
		f := must(s.OpenFold(ctx, Fold{Scope: opener, Description: "hunt"}))(t)
		steps := script(chat, "user: find it", "assistant: "+f.ID.String(), "tool: opened", "assistant: looking")
		must(s.ClaimFold(ctx, f.ID, chat, steps[0].Root, Place{2, steps[2].Node}, 3))(t)
		_, _, err := s.RecordTurn(ctx, Turn{Scope: chat, Leaf: must(s.Record(ctx, chat, 0, steps))(t)[3]}, nil)
		check(t, err)
		must(s.Commit(ctx, opener, "user", "", "a note"))(t)
		f.Summary = summary
		equal(t, "traces", len(must(s.CloseFold(ctx, f, nil))(t)), 2)
	}
	hits := func(tenant Hash) int { return len(find(t, s, Query{Text: "swordfish", Tenants: []Hash{tenant}})) }
	equal(t, "hits for its key, another and none", []int{hits(Hash{1}), hits(Hash{2}), hits(Hash{})}, []int{2, 0, 0})
	equal(t, "chats to plan", len(must(s.Chats(ctx, "", "chat", nil))(t)), 1)
	forget(t, s, Choice{Session: "chat"})
	equal(t, "it outlives the chat", bytes.Contains(files(t, path), []byte("swordfish")), false)
}

// standing returns the texts that a session's closed folds cover, going by their places as a planner does.
func standing(t *testing.T, s *Store, session string) (covered []string) {
	chat := must(s.Chats(t.Context(), "", session, nil))(t)[0]
	episodes := must(s.Transcript(t.Context(), chat.Head))(t)
	for _, o := range must(s.Orders(t.Context(), chat.Scope, chat.Root))(t) {
		if o.Kind == ClosedFold && o.End.Depth < len(episodes) && episodes[o.End.Depth].Node == o.End.Node {
			for _, e := range episodes[o.Start : o.End.Depth+1] {
				covered = append(covered, e.text())
			}
		}
	}
	return covered
}

func TestFoldsHoldOnceOlderEpisodesAreForgotten(t *testing.T) {
	ctx, s, scope := t.Context(), openAt(t, inMemory, Options{Key: testKey}), Scope{Session: "work"}
	fold := func(step string) {
		f := must(s.OpenFold(ctx, Fold{Scope: scope, Description: "task"}))(t)
		must(s.Commit(ctx, scope, "tool", "", step))(t)
		must(s.CloseFold(ctx, f, nil))(t)
	}
	must(s.Commit(ctx, scope, "user", "", "old"))(t)
	check(t, s.write(ctx, func(c conn) error { return c.exec(`UPDATE episodes SET at = 1`) }))
	must(s.Commit(ctx, scope, "user", "", "new"))(t)
	fold("before")
	equal(t, "forgotten", forget(t, s, Choice{Before: time.Unix(1, 0)}).Rows["episodes"], 1)
	fold("after")
	equal(t, "folded", standing(t, s, "work"), []string{"before", "after"})
}

func TestAFoldTakesOnlyAHostsLiveBranch(t *testing.T) {
	ctx, s, host := t.Context(), newStore(t), HostChat{Session: "work", ID: "1"}
	record := func(after EpisodeID, text string) EpisodeID {
		return must(s.RecordHosted(ctx, host, after, []HostMessage{{Role: "user", Parts: []Part{{Text: text}}}}))(t)[0]
	}
	first := record(0, "start")
	f := must(s.OpenFold(ctx, Fold{Scope: Scope{Session: "work"}, Description: "task"}))(t)
	record(record(first, "a try"), "that was undone")
	retry := record(first, "the retry")
	trace := must(s.CloseFold(ctx, f, nil))(t)[0]
	equal(t, "trace", []any{trace.Start, trace.End.Depth, trace.Episodes}, []any{1, 1, []EpisodeID{retry}})
}
