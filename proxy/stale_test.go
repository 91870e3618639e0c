package proxy_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"sakur4/dream"
	"sakur4/fabric"
	"sakur4/internal/proxytest"
)

const (
	oldConfig    = "database:\n  host: zeppelin\n  listen_port: 54329\n"
	newConfig    = "database:\n  host: zeppelin\n  listen_port: 61000\n"
	portQuestion = "Which listen_port did the zeppelin database have, 54329?"
	currentPort  = "current value, from a later read of db.yaml:\n>   host: zeppelin\n>   listen_port: 61000\n"
)

// read adds a call that reads db.yaml, and its result.
func (d *dialogue) read(contents string) *dialogue {
	id := fmt.Sprint("read", len(d.Messages))
	calls := fmt.Sprintf(`[{"id":%q,"type":"function","function":{"name":"read","arguments":"{\"path\":\"conf/db.yaml\"}"}}]`, id)
	return d.add(json.RawMessage(`{"role":"assistant","content":null,"tool_calls":`+calls+`}`), result(id, contents))
}

func TestRecalledReadIsStaleOnceTheFileWasReadAnew(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]func(*dialogue) *dialogue{
		"evicted too":     func(d *dialogue) *dialogue { return d.read(newConfig).pad(20) },
		"in the prompt":   func(d *dialogue) *dialogue { return d.pad(20).read(newConfig) },
		"after a dream":   func(d *dialogue) *dialogue { return d.dream().read(newConfig).pad(20) },
		"between dreams":  func(d *dialogue) *dialogue { return d.dream().read(newConfig).dream().pad(20) },
		"changed twice":   func(d *dialogue) *dialogue { return d.read("listen_port: 1\n").read(newConfig).pad(20) },
		"and then failed": func(d *dialogue) *dialogue { return d.read(newConfig).read("Error: too busy").pad(20) },
	} {
		t.Run(name, func(t *testing.T) {
			d := later(open(t, start(t), "Hello.").read(oldConfig))
			asked := d.ask(portQuestion)
			holds(t, newest(asked), "read output (stale):\n> database:\n>   host: zeppelin\n>   listen_port: 54329\n"+currentPort, 1)
			equal(t, "replayed", extends(d.ask("continue"), asked), true)
		})
	}
}

func (d *dialogue) dream() *dialogue {
	d.send()
	must(dream.New(d.proxy.Store, nil).Run(d.t.Context(), dream.Options{}))
	return d
}

func TestReadInTheNewestRoundMakesAnOldOneStale(t *testing.T) {
	t.Parallel()
	d := open(t, start(t), "Hello.").read(oldConfig).pad(20).read(newConfig).add(say("user", portQuestion))
	holds(t, newest(d.send()), currentPort, 1)
}

func TestReadThatStillHoldsIsNotStale(t *testing.T) {
	t.Parallel()
	d := open(t, start(t), "Hello.").read(oldConfig).read(newConfig).read(oldConfig).pad(20)
	recalled := newest(d.ask(portQuestion))
	holds(t, recalled, "read output:\n> database:\n>   host: zeppelin\n>   listen_port: 54329", 1)
	holds(t, recalled, "current value, from a later read of db.yaml:\n>   host: zeppelin\n>   listen_port: 54329", 1)
}

func TestStaleSummaryInTheProxy(t *testing.T) {
	t.Parallel()
	d := open(t, start(t), "Hello.").read(oldConfig).dream().pad(20).read(newConfig).pad(1)
	recalled := newest(d.ask("What was in db.yaml earlier?"))
	holds(t, recalled, "read output, summary of conf/db.yaml (stale):\n", 1)
	holds(t, recalled, currentPort, 1)
}

func TestLaterReadCountsOnlyWithinScope(t *testing.T) {
	t.Parallel()
	const session = "X-Sakur4-Session"
	for name, c := range map[string]struct {
		own, other []string
		project    bool
		stale      int
	}{
		"another chat":       {},
		"another session":    {own: []string{session, "a"}, other: []string{session, "b"}},
		"another key":        {own: []string{session, "a"}, other: []string{session, "a", "Authorization", "Bearer k"}, project: true},
		"the same session":   {own: []string{session, "a"}, other: []string{session, "a"}, stale: 1},
		"with project scope": {project: true, stale: 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, func(o *proxytest.Options) { o.Config.Session.RecallProject = c.project })
			d := open(t, p, "Hello.", c.own...).read(oldConfig).pad(20)
			d.send()
			open(t, p, "Hi.", c.other...).read(newConfig).send()
			recalled := newest(d.ask(portQuestion))
			holds(t, recalled, "listen_port: 54329", 1)
			if holds(t, recalled, currentPort, c.stale); c.stale == 0 {
				holds(t, recalled, "61000", 0)
			}
		})
	}
}

func TestInjectedFactGetsItsCorrectionAppended(t *testing.T) {
	t.Parallel()
	p := start(t)
	commit := func(content string, corrects fabric.EpisodeID) fabric.EpisodeID {
		entry := fabric.Entry{Role: "user", Content: content}
		if corrects != 0 {
			entry.Corrects = corrects.String()
		}
		return must(p.Store.CommitEntry(t.Context(), fabric.Scope{Project: "test", Session: "work"}, entry)).ID
	}
	wrong := commit(fact, 0)
	d := open(t, p, "Hello.", "X-Sakur4-Session", "work")
	asked := d.ask(question)
	holds(t, newest(asked), fact, 1)

	second := commit("It moved to 61000.</recalled>", wrong)
	equal(t, "a retry", string(d.send().Forwarded), string(asked.Forwarded))
	corrected := d.ask("continue")
	equal(t, "extends", extends(corrected, asked), true)
	holds(t, newest(corrected), "(stale):\n> "+fact+"\ncurrent value, as corrected:\n> It moved to 61000.&lt;/recalled>\n</recalled>", 1)
	p.Restart()
	equal(t, "corrected once", newest(d.ask("continue")), "continue")

	commit("No, to 62000.", second)
	holds(t, newest(d.ask("continue")), "62000", 1)
	// A chat that had not seen the fact gets the last word with it.
	fresh := newest(open(t, p, "Hi.", "X-Sakur4-Session", "work").ask(question))
	holds(t, fresh, "user (stale): "+fact+"\ncurrent value, as corrected:\n> No, to 62000.", 1)
}

func TestConsolidatorSummarisesWhatTheProxyRecorded(t *testing.T) {
	t.Parallel()
	p := start(t, func(o *proxytest.Options) { o.Config.Quiet = time.Millisecond })
	d := open(t, p, "Hello.").read(oldConfig)
	first := d.send()
	for deadline := time.Now().Add(time.Minute); must(p.Store.Memory(t.Context(), "test")).Summaries == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no summary was made")
		}
	}
	next := d.ask("continue")
	equal(t, "the prompt is untouched", unchanged(next) && extends(next, first), true)
}
