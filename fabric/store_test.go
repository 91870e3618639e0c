package fabric

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestSum(t *testing.T) {
	// printf '\2\0\0\0\0\0\0\0ab\1\0\0\0\0\0\0\0c' | sha256sum
	equal(t, "sum", Sum([]byte("ab"), []byte("c")).String(), "43ee655579de01ca739b3f95c1c2d3f4")
	part := bytes.Repeat([]byte("x"), 1000)
	equal(t, "allocations", testing.AllocsPerRun(10, func() { Sum(part, part) }), 0)
}

func TestOpenCreatesOnlyWhenAsked(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a b?c#d%41")
	path := filepath.Join(folder, "my store?.db")
	if _, err := Open(t.Context(), path, Options{}); !errors.Is(err, ErrNoStore) {
		t.Fatalf("got %v, want ErrNoStore", err)
	}
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the folder was made: %v", err)
	}

	say(t, openAt(t, path, Options{}), Scope{}, "user: hello")
	for name, mode := range map[string]fs.FileMode{folder: 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600} {
		equal(t, name, must(os.Stat(name))(t).Mode().Perm(), mode)
	}
	again := must(Open(t.Context(), path, Options{}))(t)
	defer again.Close()
	equal(t, "info", must(again.Info(t.Context()))(t),
		Info{Path: path, SchemaVersion: schemaVersion, VectorBackend: "exact scan", Embedder: HashingModel, Episodes: 1, Sessions: 1})
}

func execAt(t *testing.T, path, statements string) {
	db := must(sql.Open("sqlite3", path))(t)
	must(db.Exec(statements))(t)
	check(t, db.Close())
}

func TestOpenRefusesOtherFilesUntouched(t *testing.T) {
	for want, prepare := range map[string]func(path string){
		"or a damaged one":  func(path string) { check(t, os.WriteFile(path, bytes.Repeat([]byte("notes\n"), 200), 0o600)) },
		"another program's": func(path string) { execAt(t, path, "CREATE TABLE recipes (name)") },
		"version 99": func(path string) {
			check(t, openAt(t, path, Options{}).Close())
			execAt(t, path, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, true)")
		},
		"malformed": func(path string) {
			check(t, openAt(t, path, Options{}).Close())
			check(t, os.Truncate(path, 5000))
		},
	} {
		path := tempPath(t)
		prepare(path)
		before := must(os.ReadFile(path))(t)
		if _, err := Open(t.Context(), path, Options{Create: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		equal(t, want+": unchanged", bytes.Equal(must(os.ReadFile(path))(t), before), true)
		equal(t, want+": files", len(must(os.ReadDir(filepath.Dir(path)))(t)), 1)
	}
}

func TestManyOpenAndWriteOneNewStore(t *testing.T) {
	path := tempPath(t)
	var writers sync.WaitGroup
	for i := range 6 {
		writers.Go(func() {
			s, err := Open(t.Context(), path, Options{Create: true})
			for n := 0; n < 20 && err == nil; n++ {
				_, err = s.Commit(t.Context(), Scope{Session: "s"}, "user", "", fmt.Sprintf("note w%d %s", i, strings.Repeat(".", 350)))
			}
			if err != nil {
				t.Error(err)
			}
			if s != nil {
				_ = s.Close()
			}
		})
	}
	writers.Wait()
	s := openAt(t, path, Options{})
	equal(t, "seq of the last", must(s.Transcript(t.Context(), 120))(t)[119].Depth, 120)
	equal(t, "hits", len(find(t, s, Query{Text: "note", Limit: 500})), 120)
}

func TestALockStopsWritesButNotReads(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{})
	say(t, s, Scope{}, "user: the kiln is hot")
	other := must(sql.Open("sqlite3", path+"?_txlock=immediate"))(t)
	defer other.Close()
	lock := must(other.Begin())(t)

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Pin(ctx, Anchor{Text: "x"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
	equal(t, "hits", find(t, openAt(t, path, Options{}), Query{Text: "kiln"}), []string{"the kiln is hot"})

	time.AfterFunc(20*time.Millisecond, func() { _ = lock.Rollback() })
	equal(t, "pin after the lock", must(s.Pin(t.Context(), Anchor{Text: "x"}))(t).ID, 1)
}

func TestAFullDiskLeavesNothingHalfStored(t *testing.T) {
	s := newStore(t)
	must(s.writer.Exec("PRAGMA max_page_count = 60"))(t)
	_, err := s.Record(t.Context(), Scope{}, 0, script(Scope{}, "user: small", "tool: "+strings.Repeat("x", 1<<20)))
	if err == nil || !strings.Contains(err.Error(), "full") {
		t.Fatalf("got %v, want a full disk", err)
	}
	equal(t, "ids afterwards", say(t, s, Scope{}, "user: other").Path, []EpisodeID{1})
}

func TestRecordIsVerbatimAndIdempotent(t *testing.T) {
	s, scope := newStore(t), Scope{Project: "p", Session: "s"}
	path := script(scope, "user: same", "assistant: same", "tool: ", "user: ")
	path[1].Parts = []Part{{PartReasoning, "", "", "hm\x00\xff"}, {PartCall, "c1", "ls", `{"a":1}`}, {PartText, "", "", "same"}, {PartMedia, "", "", `{}`}}
	path[1].Aborted, path[2].Tool, path[2].CallID, path[3].Parts, path[3].Output = true, "ls", "c1", nil, true
	for i := range path {
		path[i].At = time.Unix(1700000000, int64(i))
	}
	equal(t, "first ids", must(s.Record(t.Context(), scope, 0, path[:2]))(t), []EpisodeID{1, 2})
	equal(t, "overlapping ids", must(s.Record(t.Context(), Scope{Project: "p", Session: "other"}, 1, path[1:2]))(t), []EpisodeID{2})
	equal(t, "all ids", must(s.Record(t.Context(), scope, 0, path))(t), []EpisodeID{1, 2, 3, 4})
	for i := range path {
		path[i].ID, path[i].Parent, path[i].Session = EpisodeID(i+1), EpisodeID(i), "s"
	}
	equal(t, "transcript", must(s.Transcript(t.Context(), 4))(t), path)

	var texts int
	check(t, s.readers.QueryRow("SELECT count(*) FROM texts").Scan(&texts))
	equal(t, "distinct texts", texts, 5)

	_, recordErr := s.Record(t.Context(), scope, 99, path)
	_, readErr := s.Transcript(t.Context(), 99)
	_, planErr := s.Plan(t.Context(), 99)
	for _, err := range []error{recordErr, readErr, planErr} {
		equal(t, fmt.Sprint(err), errors.Is(err, ErrNotFound), true)
	}
}

func TestPlansAndMarks(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	keys := make([]Hash, 3000)
	for i := range keys {
		keys[i] = Sum(fmt.Append(nil, i))
	}
	parts := []string{"b", "", "a\x00", "b"}
	plan := must(s.SavePlan(ctx, Scope{}, parts, Mark{Key: keys[2999], State: []byte("far")}, Mark{Key: keys[20]}, Mark{Key: keys[21]}))(t)
	equal(t, "parts", must(s.Plan(ctx, plan))(t), parts)
	_, _, err := s.RecordTurn(ctx, Turn{}, nil, Mark{Key: keys[20], State: []byte("replaced")})
	check(t, err)

	for _, c := range []struct {
		keys  []Hash
		index int
		mark  Mark
	}{
		{keys, 20, Mark{keys[20], 0, []byte("replaced")}},
		{keys[22:], 2977, Mark{keys[2999], plan, []byte("far")}},
		{keys[22:2999], -1, Mark{}},
		{nil, -1, Mark{}},
	} {
		index, mark, err := s.FindMark(ctx, c.keys)
		equal(t, "found", []any{index, mark, err}, []any{c.index, c.mark, nil})
	}
}

func TestTurnsAndSessions(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	ann, bob := Scope{Hash{1}, "p", "a"}, Scope{Hash{2}, "q", "b"}
	var want []Turn
	for i, scope := range []Scope{ann, bob, ann} {
		path := script(scope, "user: hi", fmt.Sprint("assistant: try ", i))
		path[0].At = time.Unix(int64(100+i), 0)
		turn := Turn{Scope: scope, At: path[0].At, Head: []string{"system", "tools"}, Receipt: []byte{byte(i)}}
		turn.Leaf = must(s.Record(ctx, scope, 0, path[:1]))(t)[0]
		var err error
		turn.ID, turn.Reply, err = s.RecordTurn(ctx, turn, &path[1])
		check(t, err)
		want = append(want, turn)
	}
	equal(t, "one turn", must(s.Turns(ctx, TurnFilter{ID: 3}))(t), want[2:])
	equal(t, "the retry's parent", must(s.Transcript(ctx, want[2].Reply))(t)[1].Parent, want[0].Leaf)
	for _, c := range []struct {
		filter TurnFilter
		want   []int64
	}{
		{TurnFilter{}, []int64{3, 2, 1}},
		{TurnFilter{After: 1, Limit: 1}, []int64{3}},
		{TurnFilter{Session: "a"}, []int64{3, 1}},
		{TurnFilter{Project: "q"}, []int64{2}},
		{TurnFilter{Tenants: []Hash{bob.Tenant, {}}}, []int64{2}},
		{TurnFilter{ID: 1, Tenants: []Hash{bob.Tenant}}, nil},
		{TurnFilter{Tenants: []Hash{}}, nil},
	} {
		var ids []int64
		for _, turn := range must(s.Turns(ctx, c.filter))(t) {
			ids = append(ids, turn.ID)
		}
		equal(t, fmt.Sprintf("%+v", c.filter), ids, c.want)
	}
	sessions := []SessionInfo{{ann, 2, 2, time.Unix(100, 0), time.Unix(102, 0)}, {bob, 1, 2, time.Unix(101, 0), time.Unix(101, 0)}}
	equal(t, "sessions", must(s.Sessions(ctx, nil, 0))(t), sessions)
	equal(t, "one tenant's", must(s.Sessions(ctx, []Hash{bob.Tenant}, 5))(t), sessions[1:])
}

func TestSettings(t *testing.T) {
	s := newStore(t)
	equal(t, "absent", must(s.Setting(t.Context(), "k"))(t), nil)
	check(t, s.SetSetting(t.Context(), "k", []byte("old")))
	check(t, s.SetSetting(t.Context(), "k", []byte("new")))
	equal(t, "replaced", string(must(s.Setting(t.Context(), "k"))(t)), "new")
}

func TestAnchorsReachAnotherProcessAtOnce(t *testing.T) {
	path, ctx := tempPath(t), t.Context()
	proxy, cli := openAt(t, path, Options{}), openAt(t, path, Options{})
	reaching := func(project, session string) (texts []string) {
		for _, a := range must(proxy.Anchors(ctx, project, session))(t) {
			texts = append(texts, a.ID.String()+" "+a.Text)
		}
		return texts
	}
	equal(t, "none yet", reaching("p", "s"), nil)
	first := must(cli.Pin(ctx, Anchor{Text: "all", Kind: " Safety_Constraint", By: "cli", At: time.Unix(5, 0)}))(t)
	equal(t, "pinned", first, Anchor{ID: 1, Kind: SafetyConstraint, Text: "all", By: "cli", At: time.Unix(5, 0)})
	equal(t, "pinned again", must(cli.Pin(ctx, Anchor{Text: "all", Kind: SafetyConstraint}))(t), first)
	must(cli.Pin(ctx, Anchor{Text: "project", Project: "p"}))(t)
	must(cli.Pin(ctx, Anchor{Text: "session", Session: "s"}))(t)
	equal(t, "both", reaching("p", "s"), []string{"anc_1 all", "anc_2 project", "anc_3 session"})
	equal(t, "unnamed", reaching("p", ""), []string{"anc_1 all", "anc_2 project"})

	check(t, cli.Unpin(ctx, must(ParseAnchorID(" ANC_3"))(t)))
	equal(t, "after unpin", reaching("q", "s"), []string{"anc_1 all"})
	equal(t, "a new id", must(cli.Pin(ctx, Anchor{Text: "session", Session: "s"}))(t).ID, 4)
	equal(t, "all", len(must(proxy.AllAnchors(ctx))(t)), 3)
}

func TestBadInput(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`unknown anchor kind "rule": use one of safety_constraint, user_correction, task_contract`: errorOf(ParseAnchorKind("rule")),
		`unknown role "bot": use one of system, user, assistant, tool, internal`:                   errorOf(s.Commit(ctx, Scope{Session: "s"}, "bot", "", "x")),
		`"ep_1" is not an anchor id, which looks like anc_7`:                                       errorOf(ParseAnchorID("ep_1")),
		"nothing to pin: the text is empty":                                                        errorOf(s.Pin(ctx, Anchor{Text: " "})),
		"nothing to commit: the content is empty":                                                  errorOf(s.Commit(ctx, Scope{Session: "s"}, "user", "", "\n")),
		"a committed episode needs a session":                                                      errorOf(s.Commit(ctx, Scope{}, "user", "", "x")),
		"unpin anc_9: not found":                                                                   s.Unpin(ctx, 9),
	} {
		equal(t, "error", fmt.Sprint(err), want)
	}
	equal(t, "episodes", must(s.Info(ctx))(t).Episodes, 0)
}
