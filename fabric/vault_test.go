package fabric

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var testKey, otherKey = &Key{1, 2, 3}, &Key{4}

// files returns the bytes of a store's file, its log and all else in its folder.
func files(t testing.TB, path string) (all []byte) {
	for _, name := range must(filepath.Glob(filepath.Join(filepath.Dir(path), "*")))(t) {
		all = append(all, must(os.ReadFile(name))(t)...)
	}
	return all
}

// A canary is a session that leaves its word in every kind of row.
type canary struct {
	word  string
	scope Scope
	path  []Episode
	ids   []EpisodeID
	fold  FoldID
}

func plant(t testing.TB, s *Store, word string) canary {
	ctx, c := t.Context(), canary{word: word, scope: Scope{Tenant: Sum([]byte(word)), Project: "p", Session: strings.ToUpper(word)}}
	c.path = script(c.scope, "user: where is the "+word, "assistant: looking", "tool: package "+word+"\n"+strings.Repeat("// padding "+word+"\n", 2000))
	c.path[1].Parts = append(c.path[1].Parts, Part{Kind: PartCall, ID: word, Name: "read", Text: `{"path":"` + word + `.go"}`})
	c.path[2].Tool, c.path[2].CallID = "read", word
	c.ids = must(s.Record(ctx, c.scope, 0, c.path))(t)
	plan := must(s.SavePlan(ctx, c.scope, []string{"{}", word + " digest"}, Mark{Key: c.path[2].Node, State: []byte(word)}))(t)
	_, _, err := s.RecordTurn(ctx, Turn{Scope: c.scope, Leaf: c.ids[2], Plan: plan, Head: []string{word + " system"}, Receipt: []byte(word)}, nil)
	check(t, err)
	must(s.Pin(ctx, Anchor{Session: c.scope.Session, Text: word + " pin"}))(t)
	fold := must(s.Fold(ctx, must(s.OpenFold(ctx, Fold{Scope: c.scope, Description: word, Goal: word}))(t).ID))(t)
	c.fold, fold.Summary = fold.ID, word
	wrong := must(s.Commit(ctx, c.scope, "tool", "curl", `{"fish":"`+word+`"}`))(t)
	must(s.CommitEntry(ctx, c.scope, Entry{Role: "user", Content: word + " corrected", Corrects: wrong.ID.String()}))(t)
	must(s.CloseFold(ctx, fold, nil))(t)
	must(s.PutSummaries(ctx, []Summary{{Project: "p", Episode: c.ids[2], Name: word, Source: c.path[2].Version, Text: word}}))(t)
	check(t, errors.Join(
		s.Apply(ctx, Chat{Scope: c.scope, Root: c.path[0].Root}, Place{2, c.path[2].Node}, plan),
		s.AppendUsage(ctx, c.scope, func([]byte) ([]byte, error) { return []byte(word), nil }),
		s.AddSlotFile(ctx, c.scope, "shared.bin")))
	settle(t, s)
	return c
}

func settle(t testing.TB, s *Store) {
	check(t, s.index(t.Context()))
	for w := (embedWorker{Store: s}); s.embedder != nil && !must(w.step(t.Context()))(t); {
	}
}

// traces names what the files of a store show of the canary.
func (c canary) traces(t testing.TB, path string) (found []string) {
	term := uint64(plain{}.term("p", Terms(c.word)[0]))
	vector := quantize(must(noise{}.Embed(t.Context(), []string{"where is the " + c.word}))(t)[0])
	stored := files(t, path)
	for _, trace := range []struct {
		name  string
		bytes []byte
	}{
		{"text", []byte(c.word)}, {"node", c.path[0].Node[:]}, {"version", c.path[2].Version[:]}, {"tenant", c.scope.Tenant[:]},
		{"term", []byte{byte(term >> 56), byte(term >> 48), byte(term >> 40), byte(term >> 32), byte(term >> 24), byte(term >> 16), byte(term >> 8)}},
		{"vector", vector[:16]}, {"sketch", appendSketch(nil, vector)[:16]},
		{"word's vector", quantize(must(noise{}.Embed(t.Context(), []string{c.word}))(t)[0])[:16]},
	} {
		if bytes.Contains(stored, trace.bytes) {
			found = append(found, trace.name)
		}
	}
	return found
}

var allTraces = []string{"text", "node", "version", "tenant", "term", "vector", "sketch", "word's vector"}

// works checks that the canary can be read in every way.
func (c canary) works(t testing.TB, s *Store) {
	t.Helper()
	ctx := t.Context()
	results := must(s.Search(ctx, Query{Text: "where is the " + c.word, Project: "p", Limit: 500}))(t)
	retrievers := map[string][]string{}
	for _, hit := range results.Hits {
		retrievers[hit.Text] = hit.Retrievers
	}
	equal(t, "found by", retrievers["where is the "+c.word], []string{"bm25", "vector"})
	equal(t, "node", must(s.Transcript(ctx, c.ids[2]))(t)[2].Node, c.path[2].Node)
	equal(t, "ids when it is sent again", must(s.Record(ctx, c.scope, 0, c.path))(t), c.ids)
	_, mark, err := s.FindMark(ctx, []Hash{c.path[2].Node})
	check(t, err)
	equal(t, "plan", []any{string(mark.State), must(s.Plan(ctx, mark.Plan))(t)}, []any{c.word, []string{"{}", c.word + " digest"}})
	equal(t, "receipt", string(must(s.Turns(ctx, TurnFilter{Tenants: []Hash{c.scope.Tenant}}))(t)[0].Receipt), c.word)
	equal(t, "fold", must(s.Fold(ctx, c.fold))(t).Summary, c.word)
	equal(t, "usage", string(must(s.LatestUsage(ctx, c.scope))(t)), c.word)
	equal(t, "pin", must(s.Anchors(ctx, "p", c.scope.Session))(t)[0].Text, c.word+" pin")
	check(t, s.read(ctx, func(db conn) error {
		found := false
		err := db.wordVectors(meaning{model: 1, until: time.Now().Add(time.Hour)}, "p", []string{c.word}, func(int, vector) { found = true })
		equal(t, "has its word's vector", found, true)
		return err
	}))
}

func TestAnEncryptedStoreShowsNothing(t *testing.T) {
	for key, want := range map[*Key][]string{nil: allTraces, testKey: nil} {
		path := tempPath(t)
		s := openAt(t, path, Options{Key: key, Embedder: noise{}})
		c := plant(t, s, "swordfish")
		c.works(t, s)
		equal(t, "traces", c.traces(t, path), want)
		equal(t, "a name shows its hash", s.Alias(c.path[0].Node) == c.path[0].Node, key == nil)
	}
}

func TestABadKeyChangesNothing(t *testing.T) {
	for _, c := range []struct {
		own, given *Key
		want       error
	}{{testKey, nil, ErrKeyMissing}, {testKey, otherKey, ErrWrongKey}, {nil, testKey, ErrNotEncrypted}} {
		path := tempPath(t)
		check(t, openAt(t, path, Options{Key: c.own}).Close())
		before := files(t, path)
		_, err := Open(t.Context(), path, Options{Create: true, Key: c.given})
		equal(t, fmt.Sprint(err), errors.Is(err, c.want), true)
		equal(t, "unchanged", bytes.Equal(files(t, path), before), true)
	}
}

func TestTamperingIsAnError(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{Key: testKey})
	id := say(t, s, Scope{}, "user: hello").Path[0]
	execAt(t, path, `UPDATE texts SET body = randomblob(length(body))`)
	_, err := s.Transcript(t.Context(), id)
	equal(t, "refused", errors.Is(err, errTampered), true)
}

func TestEncryptAnExistingStore(t *testing.T) {
	ctx, path := t.Context(), tempPath(t)
	s := openAt(t, path, Options{Embedder: noise{}})
	c := plant(t, s, "swordfish")
	must(s.PutSummaries(ctx, []Summary{{Project: "p", Name: "swordfish", Text: "a symbol"}}))(t)
	check(t, s.WriteCode(ctx, "p", CodeChange{Pages: map[int64][]byte{CodeHead: []byte("swordfish")}}))
	check(t, s.SetSetting(ctx, "fish", []byte("swordfish")))
	for _, table := range tables {
		if ask[int](t, s, `SELECT count(*) FROM `+table.name)[0] == 0 {
			t.Errorf("%s is untested: give it a row in plant, or here if it belongs to no session", table.name)
		}
	}
	check(t, s.Unpin(ctx, must(s.Pin(ctx, Anchor{Text: "swordfish, unpinned"}))(t).ID))

	_, err := Encrypt(ctx, path, testKey)
	equal(t, fmt.Sprint("while it is open: ", err), errors.Is(err, ErrInUse), true)
	c.works(t, s)
	check(t, s.Close())

	equal(t, "changed", must(Encrypt(ctx, path, testKey))(t), true)
	equal(t, "traces", c.traces(t, path), nil)
	equal(t, "changed again", must(Encrypt(ctx, path, testKey))(t), false)
	_, err = Encrypt(ctx, path, otherKey)
	equal(t, "another key", errors.Is(err, ErrWrongKey), true)
	s = openAt(t, path, Options{Key: testKey, Embedder: noise{}})
	c.works(t, s)
	equal(t, "code", string(must(s.CodeHeads(ctx))(t)["p"]), "swordfish")
	equal(t, "symbol", must(s.SymbolSummaries(ctx, "p", "swordfish"))(t)[0].Text, "a symbol")
}

func TestOpenFinishesAScrubThatWasCutShort(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{Embedder: noise{}})
	c := plant(t, s, "swordfish")
	s.stopIndexer()
	check(t, errors.Join(s.encrypt(t.Context(), testKey), s.Close()))
	equal(t, "traces are left", len(c.traces(t, path)) > 0, true)
	s = openAt(t, path, Options{Key: testKey, Embedder: noise{}})
	equal(t, "traces", c.traces(t, path), nil)
	c.works(t, s)
}

// The process is killed ever later, until it gets to the end.
func TestEncryptSurvivesAKill(t *testing.T) {
	const variable = "FABRIC_TEST_ENCRYPT"
	if path := os.Getenv(variable); path != "" {
		fmt.Print(".")
		must(Encrypt(context.Background(), path, testKey))(t)
		return
	}
	original := tempPath(t)
	s := openAt(t, original, Options{Embedder: noise{}})
	c := plant(t, s, "swordfish")
	must(s.Record(t.Context(), Scope{}, 0, newCorpus(1).chat(Scope{}, 1000)))(t)
	check(t, s.Close())
	dice := rand.New(rand.NewPCG(1, 1))
	for delay, finished := 4*time.Millisecond, false; !finished; delay += delay/4 + time.Duration(dice.IntN(4e6)) {
		path := tempPath(t)
		check(t, os.WriteFile(path, files(t, original), 0o600))
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path, "GORACE=atexit_sleep_ms=0")
		started := must(child.StdoutPipe())(t)
		check(t, child.Start())
		must(started.Read(make([]byte, 1)))(t)
		kill := time.AfterFunc(delay, func() { _ = child.Process.Kill() })
		if finished = child.Wait() == nil; kill.Stop() && !finished {
			t.Fatal("encrypting failed")
		}
		s, err := Open(t.Context(), path, Options{Key: testKey, Embedder: noise{}})
		if errors.Is(err, ErrNotEncrypted) && !finished {
			s, err = Open(t.Context(), path, Options{Embedder: noise{}})
		} else {
			equal(t, fmt.Sprint("traces after ", delay), c.traces(t, path), nil)
		}
		check(t, err)
		c.works(t, s)
		check(t, s.Close())
	}
}

func TestBackupWhileWriting(t *testing.T) {
	for _, key := range []*Key{nil, testKey} {
		ctx, options := t.Context(), Options{Key: key, Embedder: noise{}}
		s, backup := openAt(t, tempPath(t), options), filepath.Join(t.TempDir(), "new?folder", "copy.db")
		c := plant(t, s, "swordfish")
		writing, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			for i := 0; writing.Err() == nil; i++ {
				_, _ = s.Commit(writing, Scope{Session: "busy"}, "user", "", fmt.Sprint("note ", i))
			}
		}()
		check(t, s.Backup(ctx, backup))
		stop()
		<-done
		equal(t, "files", len(must(os.ReadDir(filepath.Dir(backup)))(t)), 1)
		equal(t, "mode", must(os.Stat(backup))(t).Mode(), 0o600)
		equal(t, "readable", len(c.traces(t, backup)) > 0, key == nil)
		equal(t, "overwrites", errors.Is(s.Backup(ctx, backup), os.ErrExist), true)

		restored := openAt(t, backup, options)
		c.works(t, restored)
		equal(t, "state", ask[string](t, restored, `SELECT * FROM pragma_integrity_check UNION ALL SELECT * FROM pragma_journal_mode
			UNION ALL SELECT count(*) FROM episodes WHERE id NOT IN (SELECT episode FROM parts)`), []string{"ok", "wal", "0"})
	}
}

func ask[T any](t testing.TB, s *Store, query string) (values []T) {
	t.Helper()
	check(t, s.read(t.Context(), func(c conn) (err error) { values, err = column[T](c.query(query)); return err }))
	return values
}
