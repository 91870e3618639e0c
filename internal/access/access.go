// Package access reads who is calling from an HTTP request.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Key returns the caller's API key, from either header that llama-server reads.
func Key(h http.Header) string {
	auth := strings.TrimSpace(h.Get("Authorization"))
	if scheme, token, _ := strings.Cut(auth, " "); strings.EqualFold(scheme, "Bearer") {
		auth = strings.TrimSpace(token)
	}
	return Meant(cmp.Or(auth, h.Get("X-Api-Key")))
}

// Meant returns key, or nothing for [NoKey].
func Meant(key string) string {
	if key == NoKey {
		return ""
	}
	return key
}

// Equal compares two keys in constant time.
func Equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// LocalHost reports whether a host, with or without a port, can only mean this machine.
func LocalHost(hostport string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostport}).Hostname()), ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// CrossSite reports whether a browser sent the request for a page of another origin.
// Unlike http.CrossOriginProtection it covers GET, since reading is the danger here.
func CrossSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin, err := url.Parse(r.Header.Get("Origin"))
		return r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host))
	default:
		return true
	}
}
