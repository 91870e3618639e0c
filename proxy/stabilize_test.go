package proxy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/chat"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
)

// shuffled returns request n of a client that spells everything anew each time.
func shuffled(t *testing.T, p *proxytest.Proxy, n int) *dialogue {
	either := func(a, b string) string { return [2]string{a + "," + b, b + "," + a}[n%2] }
	d := open(t, p, "Fix the tests.")
	d.Messages[0] = say("system", fmt.Sprintf("x-anthropic-billing-header: cc_version=2.1.7.%03d; cch=%05d;\nYou are terse.", n, n))
	d.Tools = json.RawMessage("[" + either(
		`{"type":"function","function":{"name":"edit","parameters":{"properties":{`+either(`"old":{}`, `"new":{}`)+`},"required":[`+either(`"old"`, `"new"`)+`]}}}`,
		`{"type":"function","function":{"name":"bash","parameters":{}}}`) + "]")
	for i := range n {
		id := fmt.Sprint(i)
		calls := []chat.Call{{ID: id, Name: "edit", Arguments: "{" + either(`"old":"a"`, `"new":"b"`) + "}"}}
		d.add(json.RawMessage(chat.Content{Role: chat.Assistant, Calls: calls}.Raw()), result(id, filler(i, 100)))
	}
	return d
}

func TestStabilizeKeepsTheCacheOfAClientThatShuffles(t *testing.T) {
	eachDialect(t, func(t *testing.T, in workload.Dialect) {
		p := start(t, func(o *proxytest.Options) { o.Config.Session.Stabilize = true })
		previous := shuffled(t, p, 0).sendIn(in)
		for n := 1; n < 6; n++ {
			if n == 3 {
				p.Restart()
			}
			turn := shuffled(t, p, n).sendIn(in)
			if *turn.Receipt.Reused < *previous.Receipt.Prompt {
				t.Errorf("request %d:\n%s", n, &turn.Receipt)
			}
			previous = turn
		}
		tools := gjson.GetBytes(previous.Forwarded, "tools").Raw
		equal(t, "the first order, not a sorted one", strings.Contains(tools, `{"old":{},"new":{}}`), true)

		d := shuffled(t, p, 1)
		equal(t, "passthrough", unchanged(p.ChatAt("/passthrough"+in.Route, d.body(in))), true)
		d.headers = []string{"X-Api-Key", "another"}
		holds(t, string(d.sendIn(in).Forwarded), `{"new":{},"old":{}}`, 1)
	})
}
