package fabric

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func forget(t testing.TB, s *Store, choice Choice) Forgotten {
	t.Helper()
	none := func(first string, _ func(EpisodeID) bool) (string, []int, error) { return first, nil, nil }
	return must(s.Forget(t.Context(), Forgetting{Choice: choice, Redact: none}))(t)
}

func said(t testing.TB, s *Store, session string) (texts []string) {
	check(t, s.SessionEpisodes(t.Context(), "", session, func(e Episode) { texts = append(texts, e.Parts[0].Text) }))
	return texts
}

// turn records a request at a second of 1970.
func turn(t testing.TB, s *Store, session string, second int64, lines ...string) []EpisodeID {
	scope, at := Scope{Session: session}, time.Unix(second, 0)
	path := script(scope, lines...)
	for i := range path {
		path[i].At = at
	}
	ids := must(s.Record(t.Context(), scope, 0, path))(t)
	_, _, err := s.RecordTurn(t.Context(), Turn{Scope: scope, At: at, Leaf: ids[len(ids)-1]}, nil)
	check(t, err)
	return ids
}

func TestForgetLeavesNoTrace(t *testing.T) {
	for _, key := range []*Key{nil, testKey} {
		path := tempPath(t)
		options := Options{Key: key, Embedder: noise{}}
		proxy := openAt(t, path, options)
		before, secret, after := plant(t, proxy, "aardvark"), plant(t, proxy, "swordfish"), plant(t, proxy, "zeppelin")

		s := openAt(t, path, options)
		done := forget(t, s, Choice{Session: secret.scope.Session})
		equal(t, "counts", []int{done.Rows["episodes"], done.Rows["turns"], done.Rows["anchors"]}, []int{6, 1, 1})
		equal(t, "traces", secret.traces(t, path), nil)
		equal(t, "its name is left", bytes.Contains(files(t, path), []byte(secret.scope.Session)), false)
		equal(t, "hits", find(t, proxy, Query{Text: "swordfish", Project: "p", WordsOnly: true}), nil)
		before.works(t, proxy)
		after.works(t, proxy)

		forget(t, s, Choice{Before: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)})
		check(t, s.DropSlotFile(t.Context(), "shared.bin"))
		for _, table := range tables {
			if rows := ask[int](t, s, `SELECT count(*) FROM `+table.name)[0]; rows > 0 && !slices.Contains([]string{"vault", "models", "segments"}, table.name) {
				t.Errorf("%s has %d rows after all was forgotten", table.name, rows)
			}
		}
		plant(t, proxy, "swordfish").works(t, proxy)
	}
}

func TestForgetSparesWhatOthersHave(t *testing.T) {
	s := newStore(t)
	turn(t, s, "a", 1, "user: fix it", "assistant: reading", "tool: a's file", "tool: same", "assistant: done", "user: a's thanks")
	b := []string{"user: fix it", "assistant: reading", "tool: b's file", "tool: same", "assistant: done", "user: b's thanks"}
	turn(t, s, "b", 2, b...)
	want := []string{"fix it", "reading", "same", "done", "b's file", "b's thanks"}
	equal(t, "b", said(t, s, "b"), want)

	done := forget(t, s, Choice{Session: "a"})
	equal(t, "gone and spared", []int{done.Rows["episodes"], done.Spared}, []int{2, 4})
	equal(t, "b afterwards", said(t, s, "b"), want)
	equal(t, "owners", ask[string](t, s, `SELECT DISTINCT session FROM episodes`), []string{"b"})
	equal(t, "b's transcript when it goes on", len(must(s.Transcript(t.Context(), turn(t, s, "b", 3, b...)[5]))(t)), 6)

	forget(t, s, Choice{Session: "b"})
	equal(t, "texts", ask[int](t, s, `SELECT count(*) FROM texts`), []int{0})
}

func TestForgetBeforeADate(t *testing.T) {
	ctx, s := t.Context(), newStore(t)
	turn(t, s, "old", 10, "user: hello", "assistant: old answer")
	turn(t, s, "new", 30, "user: hello", "assistant: new answer")
	long := []string{"user: early", "assistant: yes", "user: late"}
	turn(t, s, "long", 10, long[:1]...)
	turn(t, s, "long", 30, long...)
	for _, session := range []string{"", "old", "long", "unused"} {
		must(s.Pin(ctx, Anchor{Session: session, Text: "rule", At: time.Unix(5, 0)}))(t)
		if session != "" {
			check(t, s.AddSlotFile(ctx, Scope{Session: session}, session+".bin"))
		}
	}
	must(s.SavePlan(ctx, Scope{Session: "long"}, []string{"{}", "the user said: early"}, Mark{Key: Hash{1}}))(t)

	done := forget(t, s, Choice{Before: time.Unix(20, 0)})
	equal(t, "said", [][]string{said(t, s, "old"), said(t, s, "new"), said(t, s, "long")}, [][]string{nil, {"hello", "new answer"}, {"yes", "late"}})
	equal(t, "pins", ask[string](t, s, `SELECT session FROM anchors ORDER BY id`), []string{"", "long", "unused"})
	equal(t, "chats", ask[string](t, s, `SELECT concat_ws(' ', session, turns, first_at / 1000000000) FROM chats`), []string{"long 1 30", "new 1 30"})
	equal(t, "digests", []int{done.Rows["plans"], done.Rows["marks"]}, []int{1, 1})
	equal(t, "slot files", done.SlotFiles, []string{"long.bin", "old.bin"})
	equal(t, "slot files until they are removed", forget(t, s, Choice{Session: "nobody"}).SlotFiles, done.SlotFiles)
	equal(t, "sent again", len(must(s.Transcript(ctx, turn(t, s, "long", 40, long...)[2]))(t)), 3)
}

func TestForgetKeepsToItsProject(t *testing.T) {
	ctx, s := t.Context(), newStore(t)
	for _, project := range []string{"p", "q"} {
		must(s.Commit(ctx, Scope{Project: project, Session: "work"}, "user", "", "the same note"))(t)
	}
	must(s.Pin(ctx, Anchor{Session: "work", Text: "rule"}))(t)
	equal(t, "pins gone", forget(t, s, Choice{Project: "p", Session: "work"}).Rows["anchors"], 0)
	equal(t, "hits", [][]string{find(t, s, Query{Project: "p", Text: "note"}), find(t, s, Query{Project: "q", Text: "note"})}, [][]string{nil, {"the same note"}})
	equal(t, "pins gone with the last chat", forget(t, s, Choice{Project: "q", Session: "work"}).Rows["anchors"], 1)
}

func TestNothingChangesWithoutAMatchOrInADryRun(t *testing.T) {
	ctx, s := t.Context(), newStore(t)
	turn(t, s, "a", 1, "user: hello")
	equal(t, "dry run", must(s.Forget(ctx, Forgetting{Session: "a", DryRun: true}))(t).Rows["episodes"], 1)
	equal(t, "unknown", len(forget(t, s, Choice{Session: "b"}).Rows), 0)
	equal(t, "too early", len(forget(t, s, Choice{Before: time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC)}).Rows), 0)
	equal(t, "state", []any{said(t, s, "a"), must(s.Era(ctx))(t)}, []any{[]string{"hello"}, Era(0)})
}

// meanwhile is an embedder that does something while it works.
type meanwhile struct {
	noise
	do func(texts []string)
}

func (m meanwhile) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	m.do(texts)
	return m.noise.Embed(ctx, texts)
}

func TestWorkInFlightBringsNothingBack(t *testing.T) {
	var s *Store
	s = openAt(t, tempPath(t), Options{Embedder: meanwhile{do: func(texts []string) {
		if len(texts) > 1 {
			forget(t, s, Choice{Session: "a"})
		}
	}}})
	turn(t, s, "a", 1, "user: swordfish")
	then := During(t.Context(), must(s.Era(t.Context()))(t))
	settle(t, s)
	equal(t, "vectors and words", ask[int](t, s, `SELECT count(*) FROM vectors UNION ALL SELECT count(*) FROM words`), []int{0, 0})
	_, err := s.SavePlan(then, Scope{}, []string{"swordfish"})
	equal(t, "a late write", errors.Is(err, ErrForgotten), true)
}

// Forgetting a session leaves the others as they were, and the index as if it had been made without it.
func TestForgetIsAsIfNeverSaid(t *testing.T) {
	vocabulary := []string{"amber", "birch", "cedar"}
	line := rapid.Custom(func(r *rapid.T) string {
		text := rapid.SampledFrom(vocabulary).Draw(r, "word")
		return rapid.SampledFrom([]string{"user: ", "assistant: "}).Draw(r, "role") + strings.Repeat(text+" ", rapid.SampledFrom([]int{1, 1, 3000}).Draw(r, "size"))
	})
	for seed := range 12 {
		forgetful, ignorant := newStore(t), newStore(t)
		for i, lines := range rapid.SliceOfN(rapid.SliceOfN(line, 1, 4), 6, 12).Example(seed) {
			session := fmt.Sprint((i + seed) % 3)
			if turn(t, forgetful, session, int64(i+1), lines...); session != "0" {
				turn(t, ignorant, session, int64(i+1), lines...)
			}
			settle(t, forgetful)
		}
		forget(t, forgetful, Choice{Session: "0"})
		state := func(s *Store) (state []any) {
			for _, session := range []string{"0", "1", "2"} {
				state = append(state, slices.Sorted(slices.Values(said(t, s, session))))
			}
			x := search{terms: Terms(strings.Join(vocabulary, " ")), room: new([]posting)}
			check(t, s.snapshot(t.Context(), x.gather))
			return append(state, x.total, x.found, ask[string](t, s, `SELECT concat_ws(' ', session, at, size) FROM episodes ORDER BY 1`),
				ask[int](t, s, `SELECT count(*) FROM texts`))
		}
		equal(t, fmt.Sprint("seed ", seed), state(forgetful), state(ignorant))
	}
}
