package fabric

import (
	"fmt"
	"strings"
	"testing"
)

// round returns an agent's call and its result, as the proxy records them after the episode at node.
func round(node Hash, id, tool, arguments, result string) []Episode {
	call := Episode{Role: "assistant", Node: Sum(node[:], []byte(id)), Parts: []Part{{Kind: PartCall, ID: id, Name: tool, Text: arguments}}}
	output := Episode{Role: "tool", Tool: tool, CallID: id, Node: Sum(call.Node[:]), Version: Sum([]byte(result)), Parts: []Part{{Text: result}}}
	return []Episode{call, output}
}

// currentValues returns what has taken the place of each stale hit.
func currentValues(t *testing.T, s *Store, text string) (values []string) {
	found := must(s.Search(t.Context(), Query{Text: text}))(t)
	check(t, s.Revise(t.Context(), found, found.Hits))
	for _, hit := range found.Hits {
		if hit.Stale != nil {
			values = append(values, hit.Stale.Now())
		}
	}
	return values
}

func TestResultFindsItsCallAmongSeveral(t *testing.T) {
	s := newStore(t)
	a, b := round(Hash{1}, "a", "read", `{"path":"a"}`, "colour red"), round(Hash{2}, "b", "bash", `{"command":"cat b"}`, "shade red")
	a[0].Parts = append(a[0].Parts, b[0].Parts...)
	path := append(append(a, b[1]), round(Hash{3}, "c", "read", `{"path":"./b"}`, "shade blue")...)
	must(s.Record(t.Context(), Scope{}, 0, path))(t)
	equal(t, "stale", currentValues(t, s, "red"), []string{"shade blue"})
}

func TestOutputInAUsersMessageIsAReading(t *testing.T) {
	s := newStore(t)
	const call = "assistant: Look.\n```bash\ncat a.py\n```"
	path := script(Scope{}, call, "user: <returncode>0</returncode>\n<output>\nx = 'red'\n</output>", call, "user: <returncode>0</returncode>\n<output>\nx = 2\n</output>")
	path[1].Output, path[3].Output = true, true
	must(s.Record(t.Context(), Scope{}, 0, path))(t)
	equal(t, "stale", currentValues(t, s, "red"), []string{"x = 2"})
}

func TestShrunkResultIsNoLaterReading(t *testing.T) {
	s, contents := newStore(t), "colour red\nshade red\nhue red\n"
	for _, version := range []string{contents, "colour red\n…", "[Old tool result content cleared]"} {
		path := append(round(Hash{1}, "a", "read", `{"path":"a"}`, contents), round(Hash{2}, "b", "read", `{"path":"a"}`, version)...)
		must(s.Record(t.Context(), Scope{}, 0, path))(t)
	}
	equal(t, "stale", currentValues(t, s, "hue"), nil)
}

// BenchmarkLedger measures what noting facts and readings adds to recording a round, against a result of the
// same size from a tool that reads nothing, and what checking a search's hits costs.
func BenchmarkLedger(b *testing.B) {
	c := newCorpus(1)
	var listing, object strings.Builder
	for i := range 100 {
		fmt.Fprintf(&listing, "%d\t%s\n", i+1, c.text(6))
		fmt.Fprintf(&object, `,"%s":%q`, c.text(1), c.text(5))
	}
	for _, kind := range [][4]string{
		{"other", "edit", `{"path":"a"}`, c.text(700)},
		{"command", "bash", `{"command":"make"}`, c.text(700)},
		{"read", "read", `{"path":"a"}`, listing.String()},
		{"json", "fetch", `{}`, "{" + object.String()[1:] + "}"},
	} {
		b.Run("record/"+kind[0], func(b *testing.B) {
			s := openAt(b, tempPath(b), Options{})
			s.stopIndexer()
			var leaf EpisodeID
			for b.Loop() {
				leaf = must(s.Record(b.Context(), Scope{}, leaf, round(Hash{}, leaf.String(), kind[1], kind[2], kind[3])))(b)[1]
			}
		})
	}
	b.Run("revise", func(b *testing.B) {
		s := openAt(b, tempPath(b), Options{})
		path := append(round(Hash{}, "a", "read", `{"path":"a"}`, listing.String()+"101\tred"), round(Hash{}, "b", "read", `{"path":"a"}`, listing.String())...)
		must(s.Record(b.Context(), Scope{}, 0, path))(b)
		found := must(s.Search(b.Context(), Query{Text: "red"}))(b)
		for b.Loop() {
			check(b, s.Revise(b.Context(), found, found.Hits))
		}
	})
}
