package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// spin shows on a terminal that work goes on, until the function that it returns is called.
func (g *Globals) spin(doing string) (stop func()) {
	if file, ok := g.errs.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(g.errs), progressbar.OptionSetDescription(doing),
		progressbar.OptionSetSpinnerChangeInterval(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func() { _ = bar.Finish() }
}
