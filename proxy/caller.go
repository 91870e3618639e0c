package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sakur4/chat"
	"sakur4/internal/access"
	"sakur4/receipt"
	"sakur4/session"
)

const modeHeader = "X-Sakur4-Mode"

// clientSessionHeaders are the ids that coding agents send by themselves.
var clientSessionHeaders = []string{
	"X-Claude-Code-Session-Id", "X-Opencode-Session-Id", "X-Session-Id", "X-Session-Affinity", "Session-Id", "Thread-Id",
}

// identify reads who is calling, and returns the request without the part of the path that said so.
func (p *Proxy) identify(r *http.Request) (session.Caller, *http.Request, error) {
	project, modes, rest := splitBase(r.URL.EscapedPath())
	if rest != r.URL.EscapedPath() {
		r = withPath(r, rest)
	}
	c := session.Caller{
		Key:     access.Key(r.Header),
		Project: cmp.Or(project, r.Header.Get(access.ProjectHeader), p.Project),
		Session: r.Header.Get(access.SessionHeader),
	}
	for _, header := range clientSessionHeaders {
		c.Session = cmp.Or(c.Session, r.Header.Get(header))
	}
	for _, name := range []string{c.Project, c.Session} {
		if !access.ValidName(name) {
			return c, r, fmt.Errorf("a session's or project's name must be UTF-8, and at most %d bytes", access.LongestName)
		}
	}

	// A mistyped "private" must not end up in the store.
	for mode := range strings.SplitSeq(strings.ToLower(strings.Join(append(modes, r.Header.Values(modeHeader)...), ",")), ",") {
		switch receipt.Mode(strings.TrimSpace(mode)) {
		case receipt.Private:
			c.Private = true
		case receipt.Passthrough:
			c.Passthrough = true
		case receipt.Managed, "":
		default:
			return c, r, fmt.Errorf("unknown %s %q: use managed, passthrough or private", modeHeader, mode)
		}
	}
	c.Observed = p.ObserveOnly

	local := access.LocalHost(r.RemoteAddr)
	c.Remote = !local && (p.APIKey == "" || !access.Equal(c.Key, p.APIKey))
	// A website whose name was pointed at this machine looks same-origin, but its Host gives it away.
	c.Foreign = access.CrossSite(r) || local && r.Header.Get("Origin") != "" && !access.LocalHost(r.Host)
	return c, r, nil
}

// named gives a caller whose headers named no session the body's, or else the proxy's own.
func (p *Proxy) named(c session.Caller, r *chat.Request) session.Caller {
	c.Session = cmp.Or(c.Session, r.Session, p.Session)
	return c
}

// splitBase takes /p/NAME, /private and /passthrough, in any order, off the start of an escaped path.
func splitBase(path string) (project string, modes []string, rest string) {
	for {
		first, after, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		switch mode := receipt.Mode(strings.ToLower(first)); {
		case mode == receipt.Private || mode == receipt.Passthrough:
			modes = append(modes, first)
		case first == "p" && after != "":
			project, after, _ = strings.Cut(after, "/")
			project, _ = url.PathUnescape(project)
		default:
			return project, modes, path
		}
		path = "/" + after
	}
}

func withPath(r *http.Request, escaped string) *http.Request {
	u := *r.URL
	u.Path, _ = url.PathUnescape(escaped)
	u.RawPath = escaped
	r = r.WithContext(r.Context())
	r.URL = &u
	return r
}
