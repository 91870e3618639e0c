package page_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"sakur4/metrics/internal/need"
)

// launch starts Chromium until the test ends.
func launch(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

type tab struct {
	*testing.T
	ctx context.Context
}

// open loads a page in a new tab. An exception or a breach of the page's policy fails the test.
func open(t *testing.T, browser context.Context, url string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	console, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range console {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("console: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		cancel()
		<-done
	})
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1360, 900), chromedp.Navigate(url))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// until waits for a JavaScript condition.
func (p tab) until(format string, args ...any) {
	p.Helper()
	condition := fmt.Sprintf(format, args...)
	if _, err := chromedp.Run(p.ctx, chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(20*time.Millisecond))); err != nil {
		text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		p.Fatalf("%s: %v; the page says:\n%.3000s", condition, err, strings.Join(strings.Fields(text), " "))
	}
}

// sees waits until an element is visible and holds each of texts.
func (p tab) sees(selector string, texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.until(`(e => e?.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(%q))(document.querySelector(%q))`, text, selector)
	}
}

func (p tab) counts(selector string, n int) {
	p.Helper()
	p.until(`document.querySelectorAll(%q).length === %d`, selector, n)
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}
