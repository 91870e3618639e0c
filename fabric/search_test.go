package fabric

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// filler returns n messages that match no test's query.
func filler(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("%s: filler%d", []string{"user", "assistant"}[i%2], i))
	}
	return lines
}

func TestRanking(t *testing.T) {
	s := newStore(t)
	log := strings.Repeat("compiling a module\n", 100) + "linker: undefined symbol frobWidget\n" + strings.Repeat("cleaning up\n", 100)
	reach := say(t, s, Scope{}, slices.Concat(
		[]string{"user: Which port does staging use?", "assistant: It is 8443."}, filler(40),
		[]string{"user: we were migrating the café database", "assistant: the database is fine", "tool: " + log, "user: 数据库的密码在保险箱里"})...)
	for _, q := range []Query{{}, {Reach: reach}} {
		best := func(text string) string { q.Text = text; return find(t, s, q)[0] }
		equal(t, "stems and accents", best("migrate Cafe databases"), "we were migrating the café database")
		equal(t, "CJK", best("密码在哪里"), "数据库的密码在保险箱里")
		if passage := best("frob_widget"); !strings.Contains(passage, "frobWidget") || len(passage) > passageSize {
			t.Errorf("got %q, want one passage of the log", passage)
		}
		q.Text = "staging port"
		equal(t, "without neighbours", find(t, s, q), []string{"Which port does staging use?"})
		q.Neighbours, q.Limit = true, 2
		equal(t, "with them", find(t, s, q), []string{"Which port does staging use?", "It is 8443."})
	}
	for _, text := range []string{"", `"`, "NEAR(", "* OR *", "\x00\xff", "the", strings.Repeat("zebra ", 10000)} {
		equal(t, "no match", find(t, s, Query{Text: text}), nil)
	}
}

func TestHit(t *testing.T) {
	s, scope := newStore(t), Scope{Session: "s"}
	path := script(scope, "user: go", "tool: quota exceeded", "tool: more", "assistant: oh")
	path[1].Tool, path[1].At = "df", time.Unix(9, 0)
	reach := &Reach{Path: must(s.Record(t.Context(), scope, 0, path))(t)}
	hit := must(s.Search(t.Context(), Query{Text: "exceeded quota", Reach: reach}))(t).Hits[0]
	hit.Score, hit.Position = 0, 0
	equal(t, "hit", hit, Hit{
		Kind:    PassageHit,
		Episode: 2, Text: "quota exceeded", Role: "tool", Tool: "df", Output: true, Session: "s", Root: path[0].Root,
		At: time.Unix(9, 0), Next: 4, Index: 1, Coverage: 1, Retrievers: []string{"bm25"},
	})
}

func TestDatesBoost(t *testing.T) {
	s := newStore(t)
	path := script(Scope{}, slices.Concat(
		[]string{"user: Notes of 2021-03-02", "assistant: ok", "user: cooked soup"}, filler(60),
		[]string{"user: Notes of 2021-09-20", "assistant: ok", "user: cooked rice"}, filler(60), []string{"user: cooked beans"})...)
	path[2].At, path[65].At = time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, -2, 0)
	reach := &Reach{Path: must(s.Record(t.Context(), Scope{}, 0, path))(t)}
	for question, want := range map[string]string{
		"cooked on 2 March 2021": "cooked soup", "cooked yesterday": "cooked soup", "cooked today": "cooked beans",
	} {
		hits := slices.DeleteFunc(find(t, s, Query{Text: question, Reach: reach}), func(text string) bool { return !strings.HasPrefix(text, "cooked") })
		equal(t, "a date excludes nothing", len(hits), 3)
		equal(t, question, hits[0], want)
	}
}

func TestScope(t *testing.T) {
	s := newStore(t)
	mine := Scope{Hash{1}, "p", "s"}
	say(t, s, mine, "user: start", "assistant: a", "user: token edited")
	reach := say(t, s, mine, "user: start", "assistant: a", "user: token own")
	say(t, s, mine, "user: start", "assistant: token sibling")
	say(t, s, mine, "user: subagent", "assistant: token abandoned")
	say(t, s, mine, "user: subagent", "assistant: token session")
	say(t, s, Scope{Hash{1}, "p", "first"}, "user: token twice")
	say(t, s, mine, "user: token twice")
	say(t, s, Scope{Hash{1}, "p", ""}, "user: token project")
	say(t, s, Scope{Hash{2}, "p", "s"}, "user: token tenant")
	say(t, s, Scope{Hash{1}, "q", "s"}, "user: token elsewhere")
	must(s.Commit(t.Context(), Scope{Hash{3}, "p", "s"}, "user", "", "token committed"))(t)
	must(s.Commit(t.Context(), Scope{Project: "p", Session: "t"}, "user", "", "token filed"))(t)

	with := func(session, project bool) *Reach {
		return &Reach{Tenant: reach.Tenant, Root: reach.Root, Path: reach.Path, Session: session, Project: project}
	}
	for want, q := range map[string]Query{
		"own":                         {Session: "s", Reach: with(false, false)},
		"committed own session twice": {Session: "s", Reach: with(true, false)},
		"committed filed own project session twice":                                 {Session: "s", Reach: with(true, true)},
		"committed session sibling tenant twice":                                    {Session: "s"},
		"abandoned committed edited filed own project session sibling tenant twice": {},
	} {
		q.Text, q.Project, q.Limit = "token", "p", 20
		got := find(t, s, q)
		slices.Sort(got)
		equal(t, "found", strings.ReplaceAll(strings.Join(got, " "), "token ", ""), want)
	}
}

func TestAnOldChatOfALargeSessionIsFound(t *testing.T) {
	s, scope := newStore(t), Scope{Session: "s"}
	say(t, s, scope, "user: the heron nests here")
	for i := range 2 * mostChats {
		say(t, s, scope, fmt.Sprint("user: chat ", i))
	}
	equal(t, "hits", find(t, s, Query{Text: "heron", Session: "s", Reach: &Reach{Session: true}}), []string{"the heron nests here"})
}

func TestEarlierVersionsOfToolResults(t *testing.T) {
	s := newStore(t)
	chat := func(first, second, reply string) *Reach {
		return say(t, s, Scope{}, "user: go", "assistant: calls", "tool: "+first, "tool: "+second, "assistant: "+reply)
	}
	found := func(r *Reach) []string {
		r.Shrunk = true
		return slices.Sorted(slices.Values(find(t, s, Query{Text: "secret", Reach: r})))
	}
	chat("secret of the first chat", "secret shared", "one")
	equal(t, "not known to be shrunk", find(t, s, Query{Text: "secret", Reach: chat("-", "-", "one")}), nil)
	equal(t, "shrunk", found(chat("-", "-", "one")), []string{"secret of the first chat", "secret shared"})
	equal(t, "another chat with the same call ids", found(chat("x", "y", "two")), nil)
	equal(t, "another chat with one result in common", found(chat("z", "secret shared", "three")), []string{"secret shared"})
	equal(t, "grown", found(chat("a much longer result than any before it", "-", "one")), []string{"secret shared"})
}

// Whatever mix of segments, merges and tail holds the postings, a search finds exactly the passages that have
// the word, and ranks them as a store with no segments does.
func TestTheIndexAgreesWithAScan(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	s, unindexed := newStore(t), newStore(t)
	unindexed.stopIndexer()
	word := func() string { return fmt.Sprint("w", int(dice.ExpFloat64()*150)) }
	holders := map[string]int{}
	for round := range 14 {
		scope := Scope{Project: fmt.Sprint(round % 2)}
		var lines []string
		for i := range 40 + dice.IntN(160) {
			words := []string{word(), word(), word(), fmt.Sprint("r", round, "n", i)}
			lines = append(lines, "user: "+strings.Join(words, " "))
			for _, w := range slices.Compact(slices.Sorted(slices.Values(words))) {
				holders[scope.Project+w]++
			}
		}
		reach := say(t, s, scope, lines...)
		say(t, unindexed, scope, lines...)
		if round < 13 {
			check(t, s.index(t.Context()))
		}
		q := Query{Text: word(), Project: scope.Project, Limit: 1000}
		equal(t, "holders of "+q.Text, len(find(t, s, q)), holders[scope.Project+q.Text])
		q.Text, q.Limit = word()+" "+word()+" "+word(), 5
		for _, q.Reach = range []*Reach{nil, reach} {
			equal(t, q.Text, find(t, s, q), find(t, unindexed, q))
		}
	}
	var written, kept int
	check(t, s.readers.QueryRow("SELECT max(id), count(*) FROM segments").Scan(&written, &kept))
	if kept < 2 || written <= kept {
		t.Errorf("%d segments were written and %d kept; the test needs several, and a merge", written, kept)
	}
}

func TestSeedsAreTheBestByBM25(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		x := search{terms: []string{"a", "b", "c", "d"}, postings: map[string][]posting{}, found: map[string]int{}, total: 2000}
		sums := map[passageID]float32{}
		for i, term := range x.terms {
			for p := range passageID(x.total) {
				if dice.IntN(200>>(2*i)) == 0 {
					x.postings[term] = append(x.postings[term], posting{p, 1 + dice.Int32N(125)})
				}
			}
			x.found[term] = len(x.postings[term])
			for _, p := range x.postings[term] {
				sums[p.passage] += x.idf(term) * float32(p.value)
			}
		}
		var want []scored
		for p, sum := range sums {
			want = append(want, scored{p, sum})
		}
		slices.SortFunc(want, byScore)
		best := leaders{n: 5}
		x.offerMatches(&best)
		for i, got := range best.sorted() {
			equal(t, "passage", got.passage, want[i].passage)
		}
	}
}

func TestCloseIndexesWhatWasRecorded(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{})
	say(t, s, Scope{}, filler(200)...)
	check(t, s.Close())
	check(t, openAt(t, path, Options{}).read(t.Context(), func(c conn) error {
		equal(t, "indexed", indexed(must(c.segments())(t)), 200)
		return nil
	}))
}
