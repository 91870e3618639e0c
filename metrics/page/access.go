package page

import (
	"net/http"

	"sakur4/fabric"
	"sakur4/internal/access"
)

// refusal is an error that is the caller's to mend.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var (
	errHost      = refusal{http.StatusForbidden, "the proxy listens on loopback: open this page at localhost or 127.0.0.1"}
	errCrossSite = refusal{http.StatusForbidden, "another website may not read this"}
	errNoAPIKey  = refusal{http.StatusForbidden, "the proxy listens beyond loopback: set SAKUR4_API_KEY and restart it to use this page"}
	errKey       = refusal{http.StatusUnauthorized, "the proxy listens beyond loopback: send SAKUR4_API_KEY as the key"}
)

// admit makes the checks that do not depend on the caller's key.
func (c Config) admit(r *http.Request, crossSiteOK bool) error {
	switch {
	case c.Loopback && !access.LocalHost(r.Host):
		// A website that points its own name at 127.0.0.1 passes as same-origin, but not this.
		return errHost
	case !c.Loopback && c.APIKey == "":
		return errNoAPIKey
	case !crossSiteOK && access.CrossSite(r):
		return errCrossSite
	}
	return nil
}

// tenants returns whose turns the caller may see; nil is everyone's.
func (c Config) tenants(r *http.Request) ([]fabric.Hash, error) {
	if err := c.admit(r, false); err != nil {
		return nil, err
	}
	switch key := access.Key(r.Header); {
	case c.APIKey != "" && access.Equal(key, c.APIKey):
		return nil, nil
	case c.Loopback:
		return []fabric.Hash{c.Tenant(key)}, nil
	}
	return nil, errKey
}
