package metrics

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"sakur4/receipt"
)

const (
	maxSessions   = 64
	sessionExpiry = time.Hour
	maxLabelBytes = 64
)

var (
	sessionTokens    = sessionDesc("tokens_total", "A session's tokens: reused, prefilled, primed and background.", "kind")
	sessionTurns     = sessionDesc("turns_total", "A session's turns.")
	sessionCuts      = sessionDesc("cuts_total", "A session's cuts.")
	sessionReadAgain = sessionDesc("tokens_read_again_total", "A session's tokens that the server read again.", "cause")
	sessionPrompt    = sessionDesc("prompt_tokens", "A session's latest prompt, by category. An estimate where the server cannot count.", "category")
	sessionWindow    = sessionDesc("window_tokens", "A session's context window, when it is known.")
)

func sessionDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("sakur4_session_"+name, help, append([]string{"session"}, labels...), nil)
}

// sessions collects the series of the most recently used sessions. A new one
// takes the place of the longest idle, so a burst of one-off requests cannot
// keep a real chat out.
type sessions struct {
	mu      sync.Mutex
	byLabel map[string]*session
}

type session struct {
	seen                                  time.Time
	turns, cuts                           float64
	reused, prefilled, primed, background float64
	readAgain                             map[receipt.Cause]float64
	prompt                                receipt.Breakdown
	window                                int
}

func newSessions() *sessions {
	return &sessions{byLabel: map[string]*session{}}
}

func (c *sessions) turn(r *receipt.Receipt) {
	// A private turn leaves no name behind, and a refused caller may be anyone.
	if r.Session == "" || r.Mode == receipt.Private || r.Outcome == receipt.Refused {
		return
	}
	label := sessionLabel(r.Session)

	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.byLabel[label]
	if s == nil {
		c.makeRoom()
		s = &session{readAgain: map[receipt.Cause]float64{}}
		c.byLabel[label] = s
	}
	s.seen = time.Now()
	s.turns++
	s.reused += known(r.Reused)
	s.prefilled += known(r.Prefilled)
	s.primed += known(&r.Primed)
	s.background += known(&r.Background)
	if r.Cut != nil {
		s.cuts++
	}
	if r.Miss != nil {
		s.readAgain[r.Miss.Cause] += known(&r.Miss.Tokens)
	}
	if r.Breakdown.Total() > 0 {
		s.prompt = r.Breakdown
	}
	if r.Window > 0 {
		s.window = r.Window
	}
}

func (c *sessions) makeRoom() {
	if len(c.byLabel) < maxSessions {
		return
	}
	delete(c.byLabel, slices.MinFunc(slices.Collect(maps.Keys(c.byLabel)), func(a, b string) int {
		return c.byLabel[a].seen.Compare(c.byLabel[b].seen)
	}))
}

// Describe implements prometheus.Collector.
func (c *sessions) Describe(ch chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{sessionTokens, sessionTurns, sessionCuts, sessionReadAgain, sessionPrompt, sessionWindow} {
		ch <- d
	}
}

// Collect implements prometheus.Collector.
func (c *sessions) Collect(ch chan<- prometheus.Metric) {
	for label, s := range c.live() {
		counter := func(d *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value, append([]string{label}, labels...)...)
		}
		gauge := func(d *prometheus.Desc, value int, labels ...string) {
			ch <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), append([]string{label}, labels...)...)
		}
		counter(sessionTurns, s.turns)
		counter(sessionCuts, s.cuts)
		counter(sessionTokens, s.reused, "reused")
		counter(sessionTokens, s.prefilled, "prefilled")
		counter(sessionTokens, s.primed, "primed")
		counter(sessionTokens, s.background, "background")
		for _, cause := range receipt.Causes {
			counter(sessionReadAgain, s.readAgain[cause], string(cause))
		}
		if p := s.prompt; p.Total() > 0 {
			gauge(sessionPrompt, p.System, "system")
			gauge(sessionPrompt, p.Tools, "tools")
			gauge(sessionPrompt, p.Anchors, "anchors")
			gauge(sessionPrompt, p.Memory, "memory")
			gauge(sessionPrompt, p.Digests, "digests")
			gauge(sessionPrompt, p.History, "history")
		}
		if s.window > 0 {
			gauge(sessionWindow, s.window)
		}
	}
}

// live drops the expired sessions and copies the rest, so that a scrape never holds up a turn.
func (c *sessions) live() map[string]session {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byLabel, func(_ string, s *session) bool { return time.Since(s.seen) > sessionExpiry })
	live := make(map[string]session, len(c.byLabel))
	for label, s := range c.byLabel {
		copied := *s
		copied.readAgain = maps.Clone(s.readAgain)
		live[label] = copied
	}
	return live
}

// sessionLabel makes any name short, printable and safe between PromQL's
// quotes. A name that had to change ends in its digest, to stay apart from its likes.
func sessionLabel(name string) string {
	printable := func(s string) string {
		return strings.Map(func(r rune) rune {
			if r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(`"'\`, r) {
				return '_'
			}
			return r
		}, s)
	}
	if len(name) <= maxLabelBytes && printable(name) == name {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("~%x", digest[:4])
	return printable(name[:min(len(name), maxLabelBytes-len(suffix))]) + suffix
}
