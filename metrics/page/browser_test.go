package page_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"sakur4/metrics/page"
	"sakur4/receipt"
)

func serve(t *testing.T, c page.Config) string {
	server := httptest.NewServer(page.New(c))
	t.Cleanup(server.Close)
	return server.URL + "/sakur4/"
}

func TestInChromium(t *testing.T) {
	browser := launch(t)

	t.Run("receipts arrive live", func(t *testing.T) {
		s := new(source)
		p := open(t, browser, serve(t, s.config()))
		p.sees("#empty", "No turns")

		s.add("", turn("other", 0, 1000))
		s.add("", turn("work", 0, 2000))
		cut := turn("work", 2500, 500)
		cut.Primed, cut.Simulated = 500, true
		cut.Cut = &receipt.Cut{Method: "checkpoint", Reason: "the window was full", Messages: 12, Tokens: 4000}
		cut.Miss = receipt.NewMiss(receipt.SystemChanged, "line 3 differs", 700)
		s.add("", cut)
		p.sees("#totals", "Tokens waited for 4,000 3,500 prefilled + 500 primed", "Reuse share 33.3%", "Cuts 1", "0.5 ms")
		p.sees("#badges", "Simulated")
		p.sees("#receipt", "Turn 3", "700 tokens read again: system-prompt-changed", "3 differs", cut.Miss.Remedy, "Cut 12 messages, 4,000 tokens")
		p.counts("#chart .turn", 3)
		p.counts("#chart .cut", 1)
		p.until(`(h => Math.round(h(".reused") / h(".primed")) === 4)(c => document.querySelector("#chart .current " + c).getBBox().height)`)

		p.click(`nav a[href$="=work"]`)
		p.sees("#totals", "Reuse share 40.0%")
		p.click("#chart .turn")
		p.sees("#receipt", "Turn 2")

		s.add("", receipt.Receipt{Session: "work", Project: "shop", Outcome: receipt.Failed, HTTPStatus: 502})
		p.sees("#turns tr", "unknown unknown failed")
		p.sees("#badges", "1 turn without figures")
		p.sees("#receipt", "Turn 2") // a chosen turn stays
		p.click("#pager button")
		p.sees("#receipt", "Turn 4", "Reused unknown", "status 502")
	})

	t.Run("estimates are labelled", func(t *testing.T) {
		s, r := new(source), turn("work", 900, 100)
		r.Mode, r.Shadow = receipt.Observed, &receipt.Shadow{Prefilled: 1400, Saved: -1300, WouldCut: true}
		s.add("", r)
		p := open(t, browser, serve(t, s.config()))
		p.sees("#totals", "Estimated saving -1,300")
		p.sees("#receipt", "Estimate: 1,300 tokens more")
		p.counts("#chart .cut.estimated", 1)
	})

	t.Run("chat text stays text", func(t *testing.T) {
		const markup = `<img src=x onerror="document.title='ran'"><b>bold</b>`
		s, r := new(source), turn(markup, 1, 1)
		r.Miss = receipt.NewMiss(receipt.HistoryEdited, markup, 1)
		s.add("", r,
			receipt.PromptMessage{Role: "user", Sent: "old " + markup, Evicted: true},
			receipt.PromptMessage{Role: "tool", Sent: "the whole log", Clipped: "the log's end"},
			receipt.PromptMessage{Role: "user", Sent: markup, Added: []receipt.Addition{{Kind: "memory", Text: markup}}})
		p := open(t, browser, serve(t, s.config()))
		p.sees("nav", markup)
		p.click("summary")
		p.sees("#prompts", "1 evicted message", "tool the whole log tool, shortened the log's end", "added memory "+markup)
		p.click(".fold")
		p.sees("#prompts", "old "+markup+" Evicted")
		p.counts("b, main img, nav img", 0)
		p.until(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`)
	})

	t.Run("the key", func(t *testing.T) {
		s := new(source)
		s.add("ann", turn("Ann's chat", 1, 1))
		c := s.config()
		c.Loopback, c.APIKey = false, "sésame"
		p := open(t, browser, serve(t, c))
		p.sees("#error", "SAKUR4_API_KEY")
		p.do(chromedp.SendKeys(chromedp.CSS("#key"), c.APIKey+kb.Enter))
		p.sees("nav", "Ann's chat")
		p.do(chromedp.Reload())
		p.sees("#receipt", "Ann's chat")
		p.until(`localStorage.length === 0 && !performance.getEntries().some(e => e.name.includes("same"))`)

		p.do(chromedp.SendKeys(chromedp.CSS("#key"), "x"+kb.Enter))
		p.sees("#error", "SAKUR4_API_KEY")
		p.until(`!document.body.innerText.includes("Ann")`)
	})

	t.Run("ten thousand turns", func(t *testing.T) {
		s := new(source)
		var messages []receipt.PromptMessage
		for i := range 20_000 {
			messages = append(messages, receipt.PromptMessage{Role: "user", Sent: fmt.Sprint("message ", i), Evicted: i < 19_900})
		}
		for i := 1; i <= 10_000; i++ {
			r := turn("long", 5000, 100)
			if i == 4321 {
				r = turn("long", 0, 5100)
			}
			s.add("", r, messages...)
		}
		p := open(t, browser, serve(t, s.config()))
		p.sees("#totals", "in the last 100 turns")
		p.click("#pager button:last-child")
		p.sees("#receipt", "Turn 9990")

		p.do(chromedp.SendKeys(chromedp.CSS("#limit"), kb.End))
		p.sees("#totals", "in 10,000 turns", "1,005,000")
		p.until(`document.querySelector("#chart").textContent.includes("Turn 4321, the costliest of")`)
		p.click("summary")
		p.sees("#prompts", "19,900 evicted messages", "96 unchanged messages", "message 19999")
		p.click(".fold.evicted")
		p.sees("#prompts", "message 49 ", "19,850 evicted messages")
		p.until(`document.querySelectorAll("*").length < 4000`)
	})
}
