package workload

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func roles(batch []json.RawMessage) string {
	var all []string
	for _, m := range batch {
		all = append(all, Role(m))
	}
	return strings.Join(all, " ")
}

func TestGenerators(t *testing.T) {
	for _, generate := range []func(uint64, int) Conversation{Agent, Shell, Chat} {
		for seed := range uint64(3) {
			c := generate(seed, 120)
			if len(c.Batches) != 120 || roles(c.Batches[0]) != "system user" {
				t.Fatalf("%s: %d batches, head %q", c.Name, len(c.Batches), roles(c.Batches[0]))
			}
			for k, batch := range c.Batches[1:] {
				if Role(batch[0]) != "assistant" || Role(batch[len(batch)-1]) == "assistant" {
					t.Errorf("%s: batch %d is %q", c.Name, k+1, roles(batch))
				}
			}
			if got := string(plainContent(c.Batches[RuleBatch][2])); got != c.Rule || got == "" {
				t.Errorf("%s: stated %q, want the rule %q", c.Name, got, c.Rule)
			}
			if !reflect.DeepEqual(generate(seed, 40), c.First(40)) {
				t.Errorf("%s: the longer conversation does not begin with the shorter", c.Name)
			}
			if reflect.DeepEqual(generate(seed+1, 40), c.First(40)) {
				t.Errorf("%s: the seed changes nothing", c.Name)
			}
		}
	}
}

func TestAgentEditsOnlyWhatItHasSeen(t *testing.T) {
	var seen string
	edits := 0
	for _, m := range Agent(1, 200).Messages(1, 199) {
		args := gjson.Parse(gjson.GetBytes(m, "tool_calls.0.function.arguments").Str)
		if old := args.Get("old_string"); old.Exists() {
			edits++
			for line := range strings.SplitSeq(old.Str, "\n") {
				if !strings.Contains(seen, line) {
					t.Errorf("edit of a line that was never shown: %q", line)
				}
			}
		}
		seen += string(plainContent(m)) + args.Get("new_string").Str
	}
	if edits < 30 {
		t.Errorf("%d edits in 200 turns", edits)
	}
}

func TestCapped(t *testing.T) {
	c := Conversation{Batches: [][]json.RawMessage{
		{say("user", strings.Repeat("h", 2000))},
		{say("assistant", strings.Repeat("a", 400)), say("user", strings.Repeat("é", 1000))},
	}}
	var lengths []int
	for _, m := range slices.Concat(c.Capped(1000).Messages(1, 1), c.Batches[1]) {
		lengths = append(lengths, len(plainContent(m)))
	}
	if want := []int{2000, 400, 500, 400, 1000}; !slices.Equal(lengths, want) {
		t.Errorf("lengths, capped and then original = %v, want %v", lengths, want)
	}
}

func TestLoad(t *testing.T) {
	load := func(text string) (Conversation, error) {
		path := filepath.Join(t.TempDir(), "trace.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(path)
	}
	c, err := load(`{"tools": [], "messages": [{"role": "user"}, {"role": "assistant"}, {"role": "assistant"},
		{"role": "tool"}, {"role": "user"}, {"role": "assistant"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if c.Name != "trace" || c.Tools != nil || c.Rule != "" || len(c.Batches) != 2 ||
		roles(c.Batches[0]) != "system user" || roles(c.Batches[1]) != "assistant assistant tool user" {
		t.Errorf("loaded %s", encode(c))
	}
	for _, text := range []string{"", "[]", "{}", `{"messages": [1]}`} {
		if _, err := load(text); err == nil {
			t.Errorf("%q loaded", text)
		}
	}
}

func TestPolicies(t *testing.T) {
	want := map[string][]int{
		"sliding":    {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 4, 5},
		"hold-75-55": {1, 1, 1, 1, 1, 1, 1, 4, 4, 4, 7, 7},
		"hold-70-30": {1, 1, 1, 1, 1, 1, 1, 6, 6, 6, 6, 6},
	}
	for _, p := range Policies {
		var got []int
		for k := range 12 {
			got = append(got, p.First(slices.Repeat([]int{100}, k+1), 1000))
		}
		if !slices.Equal(got, want[p.Name]) {
			t.Errorf("%s keeps from %v, want %v", p.Name, got, want[p.Name])
		}
	}
	if got := Sliding.First([]int{100, 100, 5000}, 1000); got != 2 {
		t.Errorf("an oversized newest batch: keeps from %d, want 2", got)
	}
}
