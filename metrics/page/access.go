package page

import (
	"net/http"

	"sakur4/fabric"
)

// tenants returns whose turns the caller may see; nil is everyone's.
func (c Config) tenants(r *http.Request) ([]fabric.Hash, error) {
	key, err := c.Check(r)
	if err != nil || c.Owner(key) {
		return nil, err
	}
	return []fabric.Hash{c.Tenant(key)}, nil
}
