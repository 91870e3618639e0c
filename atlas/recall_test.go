package atlas_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sakur4/atlas"
	"sakur4/dream"
	"sakur4/fabric"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// memory is project "p" of a new store. It is encrypted, since the tests of the proxy and the gateway cover a plain one.
type memory struct {
	*fabric.Store
	t *testing.T
}

func newMemory(t *testing.T) memory {
	s := must(fabric.Open(t.Context(), ":memory:", fabric.Options{Key: must(fabric.ParseKey(fabric.GenerateKey()))}))
	t.Cleanup(func() { s.Close() })
	return memory{s, t}
}

func (m memory) commit(e fabric.Entry) (fabric.Committed, error) {
	return m.CommitEntry(m.t.Context(), fabric.Scope{Project: "p", Session: "s"}, e)
}

func (m memory) read(file, contents string) {
	must(m.commit(fabric.Entry{Role: "tool", Tool: "read", File: file, Content: contents}))
}

// chat records a chat of one message under a key.
func (m memory) chat(key string, e fabric.Episode) fabric.EpisodeID {
	e.Node = fabric.Sum(fmt.Append(nil, key, e))
	e.Root = e.Node
	return must(m.Record(m.t.Context(), fabric.Scope{Tenant: tenants(key)[0], Project: "p", Session: "chat"}, 0, []fabric.Episode{e}))[0]
}

func tenants(key string) []fabric.Hash { return []fabric.Hash{fabric.Sum([]byte(key))} }

func said(text string) fabric.Episode {
	return fabric.Episode{Role: "user", Parts: []fabric.Part{{Text: text}}}
}

func (m memory) dream() dream.Report {
	return must(dream.New(m.Store, nil).Run(m.t.Context(), dream.Options{}))
}

func (m memory) recall(q fabric.Query) atlas.Report {
	q.Project = "p"
	return must(atlas.Recall(m.t.Context(), m.Store, q, nil))
}

// hits returns each result's id and, if it is stale, its current value, sorted.
func (m memory) hits(q fabric.Query) (hits []string) {
	for _, r := range m.recall(q).Results {
		if r.Stale {
			r.ID += " -> " + *r.Current
		}
		hits = append(hits, r.ID)
	}
	slices.Sort(hits)
	return hits
}

func TestEveryKindOfHitGoesStale(t *testing.T) {
	m := newMemory(t)
	m.read("conf/db.json", "{\n\"host\": \"zeppelin\",\n\"pool\": 4,\n\"port\": 80\n}")
	m.dream()
	fresh := m.recall(fabric.Query{Text: "zeppelin port"})
	var kinds []fabric.HitKind
	for _, r := range fresh.Results {
		kinds = append(kinds, r.Kind)
	}
	equal(t, "kinds", kinds, []fabric.HitKind{"episode", "semantic_entry", "symbolic_fact", "symbolic_fact"})
	equal(t, "flags", fresh.StaleFlags, nil)

	m.read("./conf/db.json", "{\n\"host\": \"zeppelin\",\n\"pool\": 4,\n\"port\": 81\n}")
	const now = " -> \"pool\": 4,\n\"port\": 81\n}"
	equal(t, "hits", m.hits(fabric.Query{Text: "zeppelin port", Limit: 20}),
		[]string{"atlas_1" + now, "ep_1" + now, "ep_2", "sym_1_0", "sym_1_2 -> port = 81", "sym_2_0", "sym_2_2"})
	stale := m.recall(fabric.Query{Text: "80"})
	equal(t, "rendered", strings.Count(stale.Rendered, "STALE"), 3)
	equal(t, "the later read leads", m.recall(fabric.Query{Text: "zeppelin port"}).Results[0].ID, "ep_2")

	equal(t, "counts", must(atlas.Count(t.Context(), m.Store, "p")), atlas.Counts{
		Episodes: 2, Facts: 6, Summaries: 1, ProjectEpisodes: 2, ProjectFacts: 6, ProjectSummaries: 1, Stale: 1,
	})
	m.dream()
	equal(t, "the summary keeps its id", m.hits(fabric.Query{Text: "81"}), []string{"atlas_1", "ep_2", "sym_2_2"})
}

func TestStaleHitKeepsItsShareOfTheOdds(t *testing.T) {
	m := newMemory(t)
	m.read("a", "colour red")
	m.read("b", "something else")
	score := func() float64 { return m.recall(fabric.Query{Text: "red"}).Results[0].Score }
	before := score()
	m.read("a", "shade blue")
	equal(t, "odds", math.Round(100*math.Exp(score()-before)), 35)
}

func TestOnlyTheChangedPassagesOfALongReadAreStale(t *testing.T) {
	m := newMemory(t)
	var file strings.Builder
	for i := range 100 {
		fmt.Fprintf(&file, "%d\tlimit%d = %d\n", i+1, i, i)
	}
	wrapped := func(text string) string { return fmt.Sprintf(`{"output":%q,"metadata":{"exit_code":0}}`, text) }
	m.read("a", wrapped(file.String()))
	m.read("a", wrapped(strings.Replace(file.String(), "limit70 = 70", "ceiling = off", 1)))
	equal(t, "changed", m.hits(fabric.Query{Text: "limit70"}), []string{"ep_1 -> limit69 = 69\nceiling = off\nlimit71 = 71"})
	equal(t, "unchanged", m.hits(fabric.Query{Text: "limit3"}), []string{"ep_1", "ep_2"})
}

func TestFileNarrowsRecall(t *testing.T) {
	m := newMemory(t)
	m.read("/repo/web/conf.ini", "port 80")
	m.read("/repo/db/conf.ini", "port 5432")
	for file, want := range map[string][]string{"conf.ini": {"ep_1", "ep_2"}, " ./db/conf.ini": {"ep_2"}, "b/conf.ini": nil} {
		equal(t, file, m.hits(fabric.Query{Text: "port", File: file}), want)
		equal(t, file+" in a session", m.hits(fabric.Query{Text: "port", File: file, Session: "s"}), want)
	}
}

func TestCorrections(t *testing.T) {
	m := newMemory(t)
	wrong := m.chat("mine", said("The port is 80."))
	foreign := m.chat("theirs", said("Hello."))
	elsewhere := must(m.Commit(t.Context(), fabric.Scope{Project: "q", Session: "s"}, "user", "", "Hi.")).ID
	for _, id := range []string{"ep_99", "anc_1", "ep_-1", foreign.String(), elsewhere.String()} {
		_, err := m.commit(fabric.Entry{Role: "user", Content: "No.", Corrects: id, Tenants: tenants("mine")})
		equal(t, id+" is unknown", errors.Is(err, fabric.ErrNotFound), true)
	}
	equal(t, "episodes after the refusals", must(m.Info(t.Context())).Episodes, 3)

	done := must(m.commit(fabric.Entry{Role: " User", Content: "It is 81.", Corrects: " EP_1 ", Tenants: tenants("mine")}))
	equal(t, "supersedes", done.Supersedes, wrong)
	equal(t, "corrected", m.hits(fabric.Query{Text: "port"}), []string{"ep_1 -> It is 81."})
	must(m.commit(fabric.Entry{Role: "user", Content: "It is 82.", Corrects: done.ID.String()}))
	equal(t, "the last word", m.hits(fabric.Query{Text: "port"}), []string{"ep_1 -> It is 82."})
}

func TestKeySeesItsOwnChatsHoweverManyOthersMatch(t *testing.T) {
	m := newMemory(t)
	own := m.chat("mine", said("A long remark that has the zeppelin in it only once, among much else."))
	for i := range 400 {
		m.chat("theirs", said(fmt.Sprint("zeppelin zeppelin ", i)))
	}
	committed := must(m.commit(fabric.Entry{Role: "user", Content: "Another long remark that has a zeppelin somewhere in it."})).ID
	equal(t, "project", m.hits(fabric.Query{Text: "zeppelin", Tenants: tenants("mine")}), []string{own.String(), committed.String()})
	equal(t, "session", m.hits(fabric.Query{Text: "zeppelin", Tenants: tenants("mine"), Session: "chat"}), []string{own.String()})
}

func TestRecallDoesNotFindItself(t *testing.T) {
	m := newMemory(t)
	m.chat("k", fabric.Episode{Role: "assistant", Parts: []fabric.Part{{Kind: fabric.PartCall, Name: "mcp__sakur4__memory_recall", Text: `{"query":"zeppelin"}`}}})
	m.chat("k", fabric.Episode{Role: "tool", Tool: "memory.recall", Parts: []fabric.Part{{Text: `{"query":"zeppelin"}`}}})
	equal(t, "hits", m.hits(fabric.Query{Text: "zeppelin"}), nil)
}

func TestAMistypedSessionIsNamed(t *testing.T) {
	m := newMemory(t)
	m.read("a.txt", "port 80")
	m.chat("theirs", said("hello"))
	notes := func(session string) []string {
		return must(atlas.Recall(t.Context(), m.Store, fabric.Query{Text: "walrus", Project: "p", Session: session, Tenants: tenants("mine")}, nil)).Notes
	}
	equal(t, "known", notes("s"), nil)
	equal(t, "unknown", notes("z"), []string{`session "z" has no episodes; the latest sessions of this project are: s`})
}
