package main

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"sakur4/backend"
	"sakur4/backend/embedded"
	"sakur4/fabric"
)

// The words that --backend takes beside an address.
const (
	autoBackend     = "auto"
	embeddedBackend = "embedded"
	noBackend       = "none"
)

// backendConfig resolves the server's address: upstream, --backend, SAKUR4_LLAMA_URL or the default.
// word is empty if --backend is an address.
func (g *Globals) backendConfig(upstream string) (config backend.Config, word string, err error) {
	address := strings.TrimSpace(g.Backend)
	switch word = strings.ToLower(address); {
	case word == autoBackend || word == embeddedBackend || word == noBackend:
		address = ""
	case strings.ContainsAny(word, ".:"):
		word = ""
	default:
		return config, "", fmt.Errorf("unknown backend %q: use auto, embedded, none, or an address such as %s", g.Backend, backend.DefaultURL)
	}
	config = backend.Config{APIKey: variable("SAKUR4_LLAMA_API_KEY"), Window: g.ContextWindow, Off: word == noBackend, Log: g.log()}
	config.URL, err = backend.ParseURL(cmp.Or(upstream, address, variable("SAKUR4_LLAMA_URL"), backend.DefaultURL))
	return config, word, err
}

// simulate points config at a simulated server, which runs until stop.
func simulate(config *backend.Config, server embedded.Config) (stop func()) {
	config.URL = &url.URL{Scheme: "http", Host: "embedded"}
	config.Dial, stop = embedded.New(server).Listen()
	return stop
}

// connection is the server as a one-shot command sees it.
type connection struct {
	*backend.Server
	// name is the backend that was resolved, and err why it cannot be used.
	name  string
	err   error
	close func()
}

// connect resolves the backend. When nothing listens at the default address, auto means embedded.
func (g *Globals) connect(store *fabric.Store, model string) (*connection, error) {
	config, word, err := g.backendConfig("")
	if err != nil {
		return nil, err
	}
	config.Settings, config.Brief = store, true
	open := func(name string, stop func()) (*connection, error) {
		b, err := backend.New(config)
		if err != nil {
			return nil, err
		}
		c := &connection{name: name, close: func() { b.Close(); stop() }}
		c.Server, c.err = b.Server(g.ctx, model, "")
		return c, nil
	}
	name := "embedded (simulated)"
	if word != embeddedBackend {
		c, err := open(config.URL.String(), func() {})
		if err != nil || word != autoBackend || variable("SAKUR4_LLAMA_URL") != "" || c.err == nil || backend.Answered(c.err) {
			return c, err
		}
		c.close()
		name += ", because nothing listens at " + config.URL.String()
	}
	return open(name, simulate(&config, embedded.Config{Window: g.ContextWindow, SlotFiles: true}))
}
