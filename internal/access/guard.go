package access

import (
	"errors"
	"net/http"
)

// Guard holds the rules for the daemon's own routes: the page, and MCP.
type Guard struct {
	// APIKey is SAKUR4_API_KEY, which sees every tenant. It may be empty.
	APIKey string
	// Loopback says that the daemon listens on loopback only.
	Loopback bool
}

// Refusal is an error that is the caller's to mend.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Status returns the status to answer err with, and sets the header that goes with it.
func Status(w http.ResponseWriter, err error) int {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return http.StatusInternalServerError
	}
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return refusal.Status
}

// Admit makes the checks that do not depend on the caller's key.
func (g Guard) Admit(r *http.Request, crossSiteOK bool) error {
	switch {
	case g.Loopback && !LocalHost(r.Host):
		// A website that points its own name at 127.0.0.1 passes as same-origin, but not this.
		return &Refusal{http.StatusForbidden, "sakur4d listens on loopback: reach it as localhost or 127.0.0.1"}
	case !g.Loopback && g.APIKey == "":
		return &Refusal{http.StatusForbidden, "sakur4d listens beyond loopback: set SAKUR4_API_KEY and restart it to use this route"}
	case !crossSiteOK && CrossSite(r):
		return &Refusal{http.StatusForbidden, "another website may not read this"}
	}
	return nil
}

// Check admits a request and returns its key. On loopback any key will do, and sees only what it made.
func (g Guard) Check(r *http.Request) (key string, err error) {
	key = Key(r.Header)
	if err = g.Admit(r, false); err == nil && !g.Loopback && !g.Owner(key) {
		err = &Refusal{http.StatusUnauthorized, "sakur4d listens beyond loopback: send SAKUR4_API_KEY as the key"}
	}
	return key, err
}

// Owner reports whether key is the one that sees every tenant.
func (g Guard) Owner(key string) bool { return g.APIKey != "" && Equal(key, g.APIKey) }
