package evict

import (
	"fmt"
	"go/build"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type turn struct {
	role Role
	Message
}

// script is a Chat of four bytes a token, and four tokens more for each message.
type script struct {
	head  int
	turns []turn
	// looks counts the planner's questions, which stand for its time.
	looks int
}

func chatOf(turns ...[]turn) *script { return &script{turns: slices.Concat(turns...)} }

func (s *script) Len() int                { return len(s.turns) }
func (s *script) Role(i int) Role         { s.looks++; return s.turns[i].role }
func (s *script) Message(i int) Message   { s.looks++; return s.turns[i].Message }
func (s *script) Measure(text string) int { return (len(text) + 3) / 4 }

func (s *script) Tokens(span Span, clips []Clip) (n int) {
	if s.looks++; span.From == 0 {
		n = s.head
	}
	for i := span.From; i < span.To; i++ {
		n += 4 + s.Measure(s.text(i, clips))
	}
	return n
}

func (s *script) text(i int, clips []Clip) string {
	for _, clip := range clips {
		if clip.At == i {
			return clip.Apply(s.turns[i].Text)
		}
	}
	return s.turns[i].Text
}

// prompt returns the text of each message that p shows, with its notes.
func (s *script) prompt(p Plan) (texts []string) {
	for _, span := range p.Runs(s.Len()) {
		for i := span.From; i < span.To; i++ {
			text := s.text(i, p.Clips)
			for _, n := range p.Notes {
				if n.At == i {
					text += n.Text
				}
			}
			texts = append(texts, text)
		}
	}
	return texts
}

func (s *script) says(p Plan, text string) bool {
	return strings.Contains(strings.Join(s.prompt(p), "\n"), text)
}

// play sends the chat a turn at a time and cuts when due. It returns the last plan and every report.
func (s *script) play(t *testing.T, l Limits, shift bool) (p Plan, reports []Report) {
	t.Helper()
	for n := 1; n <= s.Len(); n++ {
		sent := &script{head: s.head, turns: s.turns[:n]}
		if s.Role(n-1) == Assistant || !startsRound(s, n) || Due(sent, p, l, p.Tokens(sent, l.Window), shift) == "" {
			continue
		}
		var report Report
		p, report = cut(t, sent, p, l, shift)
		reports = append(reports, report)
	}
	return p, reports
}

func cut(t *testing.T, c *script, prev Plan, l Limits, shift bool) (Plan, Report) {
	t.Helper()
	p, report, err := Cut(c, prev, l, shift)
	if err != nil {
		t.Fatal(err)
	}
	if size := p.Tokens(c, l.Window); size >= l.Window {
		t.Fatalf("the cut left %d tokens for a window of %d", size, l.Window)
	}
	return p, report
}

func window(tokens int) Limits { return Adaptive.Limits(tokens, Pace{}, 0, 0) }

func user(text string) []turn  { return []turn{{User, Message{Text: text}}} }
func reply(text string) []turn { return []turn{{Assistant, Message{Text: text}}} }

// use is a round that calls a tool once for each result.
func use(name, arg, value string, results ...string) []turn {
	round := reply("")
	for i, result := range results {
		id := fmt.Sprint("call", i)
		round[0].Calls = append(round[0].Calls, Call{id, name, map[string]string{arg: value}})
		round = append(round, turn{Tool, Message{Text: result, CallID: id}})
	}
	return round
}

func times(n int, round func(i int) []turn) (turns []turn) {
	for i := range n {
		turns = append(turns, round(i)...)
	}
	return turns
}

// logOf returns a program's output of about that many tokens.
func logOf(tokens int) string { return strings.Repeat("x[1]=0;\n", tokens/2) }

func toolRounds(n, tokens int) []turn {
	return times(n, func(i int) []turn { return use("bash", "command", fmt.Sprint("make step", i), logOf(tokens)) })
}

// roles makes a chat from the roles' first letters.
func roles(letters string) *script {
	return chatOf(times(len(letters), func(i int) []turn {
		return []turn{{role: map[byte]Role{'u': User, 'a': Assistant, 't': Tool}[letters[i]]}}
	}))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestImportsKeepThePlannerPure(t *testing.T) {
	pure := []string{"cmp", "fmt", "iter", "maps", "math", "sakur4/internal/lazy", "slices", "strings", "unicode", "unicode/utf8"}
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if !slices.Contains(pure, path) {
			t.Errorf("evict imports %s: a plan must not depend on I/O, clocks, chance or a wire format", path)
		}
	}
}

func TestRounds(t *testing.T) {
	for letters, want := range map[string][]Span{
		"uattau":      {{0, 1}, {1, 4}, {4, 6}},
		"auaatua":     {{0, 2}, {2, 6}, {6, 7}},
		"uuuuuuuuuua": {{0, 8}, {8, 9}, {9, 10}, {10, 11}},
		"":            nil,
	} {
		c := roles(letters)
		equal(t, letters, Rounds(c, Span{0, c.Len()}), want)
		for _, round := range want {
			equal(t, letters, RoundAt(c, round.To-1), round)
		}
	}
}

func TestAsks(t *testing.T) {
	for letters, want := range map[string][]Span{
		"uatauat": {{0, 1}, {3, 5}},
		"uatuuat": {{0, 1}, {3, 5}},
		"atatuau": {{4, 5}, {5, 7}},
		"uatutat": {{0, 1}, {1, 5}},
		"atat":    nil,
	} {
		equal(t, letters, asks(roles(letters)), want)
	}
}
