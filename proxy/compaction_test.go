package proxy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAClientsOwnCompactionKeepsSessionAndMemory(t *testing.T) {
	t.Parallel()
	named := []string{"X-Session-Id", "one"}
	cases := map[string]struct {
		headers       []string
		opening, tail bool // what the client keeps
	}{
		"a summary and the tail":         {tail: true},
		"the opening and the tail":       {opening: true, tail: true},
		"a summary alone":                {headers: named},
		"the opening and a summary only": {headers: named, opening: true},
	}
	for name, how := range cases {
		t.Run(name, func(t *testing.T) {
			c := startCoder(t, how.headers...)
			session := c.last.Receipt.Session
			for round := range 2 {
				for range 3 {
					c.work()
				}
				old := c.Messages
				c.Messages = []json.RawMessage{old[0], say("user", fmt.Sprintf("Summary %d: %s", round, summary))}
				if how.opening {
					c.Messages = slices.Concat(old[:2], []json.RawMessage{say("assistant", "Noted."), c.Messages[1]})
				}
				if how.tail {
					c.add(old[len(old)-2:]...).add(c.reply(), say("user", "continue"))
				}
				c.Messages[len(c.Messages)-1] = say("user", gjson.GetBytes(c.Messages[len(c.Messages)-1], "content").Str+"\n"+filler(round, 100))
				if r := c.send().Receipt; r.Session != session || r.Miss == nil || !strings.Contains(r.Miss.Detail, "compacted") {
					t.Fatalf("compaction %d:\n%s", round, &r)
				}
			}
			c.proxy.Restart()
			turn := c.ask(question)
			equal(t, "session", turn.Receipt.Session, session)
			holds(t, newest(turn), secret, 1)
		})
	}
}

func TestOnlyACompactionInheritsMemory(t *testing.T) {
	t.Parallel()
	c := startCoder(t)
	tail := slices.Clone(c.Messages[len(c.Messages)-2:])
	for name, d := range map[string]*dialogue{
		"a pasted reply":  open(t, c.proxy, "Explain this: "+summary),
		"the same result": open(t, c.proxy, "Build it.").add(tail...),
		"another key":     open(t, c.proxy, "Go on.", "Authorization", "Bearer other").add(tail...).add(c.reply(), say("user", "continue")),
	} {
		d.Tools = c.Tools
		d.send()
		turn := d.ask(question)
		equal(t, name+" shares the session", turn.Receipt.Session == c.last.Receipt.Session, false)
		holds(t, turn.Prompt(), secret, 0)
	}
}
