package page_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"sakur4/backend/embedded"
	"sakur4/internal/daemon"
	"sakur4/internal/proxytest"
	"sakur4/internal/workload"
	"sakur4/session"
)

var screenshots = flag.String("screenshots", "", "save light.png and dark.png in this `directory`")

func TestThePageOfAWholeProxy(t *testing.T) {
	browser := launch(t)
	const window = 16384
	proxy := proxytest.Start(t, proxytest.Options{
		Server: embedded.Config{Kind: embedded.Hybrid, Window: window},
		Config: daemon.Config{Project: "shop", Session: session.Config{RecallBudget: 1200}},
	})
	// chat returns the turns that were cut.
	chat := func(name string, c workload.Conversation) (cuts []int64) {
		for k := range c.Batches {
			r := proxy.Chat(proxytest.Request{Messages: c.Messages(1, k), Tools: c.Tools}, "X-Sakur4-Session", name).Receipt
			if r.Cut != nil {
				cuts = append(cuts, r.ID)
			}
		}
		return cuts
	}
	chat("plan-the-trip", workload.Chat(1, 6))
	chat("update-the-build", workload.Shell(2, 9))
	cuts := chat("fix-checkout", workload.Agent(1, 70).Capped(window))
	if len(cuts) == 0 {
		t.Fatal("the chat was never cut")
	}

	p := open(t, browser, proxy.URL+"/sakur4")
	p.click(`nav a[href$="fix-checkout"]`)
	p.sees("#totals", "in 70 turns")
	p.sees("#badges", "Simulated")
	p.counts("#chart .cut", len(cuts))
	p.click("#chart .turn:has(.cut)")
	p.sees("#receipt", fmt.Sprint("Turn ", cuts[0]), "Cut ", "Digests")
	p.click("summary")
	p.sees("#prompts", "evicted messages", "added digest")
	if *screenshots != "" {
		p.click("summary")
		p.photograph(*screenshots)
	}
}

func (p tab) photograph(dir string) {
	p.do(chromedp.EmulateViewport(1360, 1010), chromedp.MouseEvent("mouseMoved", 0, 0), chromedp.Evaluate[chromedp.Void]("scrollTo(0, 0)"))
	for _, scheme := range []string{"light", "dark"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media); err != nil {
			p.Fatal(err)
		}
		png, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		if err != nil {
			p.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, scheme+".png"), png, 0o644); err != nil {
			p.Fatal(err)
		}
	}
}
