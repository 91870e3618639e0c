package main

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"sakur4/fabric"
	"sakur4/gateway"
	"sakur4/session"
)

// lookAgain is how often auto looks for a real server while the simulation stands in.
const lookAgain = 2 * time.Second

// engines resolves the backend when a tool first needs it. A host often starts serve
// before llama-server is up, so the simulation that auto falls back to is not for good.
type engines struct {
	g       *Globals
	store   *fabric.Store
	connect func(store *fabric.Store, model string) (*connection, error)

	mu      sync.Mutex
	current *gateway.Engine
	standIn bool
	looked  time.Time
	closers []func()
}

func (e *engines) get(context.Context) (*gateway.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current != nil && (!e.standIn || time.Since(e.looked) < lookAgain) {
		return e.current, nil
	}
	c, err := e.connect(e.store, "")
	if err != nil {
		return nil, err
	}
	simulated := strings.HasPrefix(c.name, embeddedBackend)
	if e.looked = time.Now(); e.standIn && simulated {
		c.close()
		return e.current, nil
	}
	e.standIn = simulated && strings.EqualFold(strings.TrimSpace(e.g.Backend), autoBackend)
	sessions := session.New(session.Config{Profile: e.g.Profile, Log: e.g.log()}, e.store, c.Backend())
	e.current = &gateway.Engine{Name: c.name, Backend: c.Backend(), Sessions: sessions}
	e.closers = append(e.closers, sessions.Close, c.close)
	return e.current, nil
}

func (e *engines) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, close := range slices.Backward(e.closers) {
		close()
	}
}
