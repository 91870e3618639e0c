package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sakur4/internal/access"
)

func TestHTTPAccess(t *testing.T) {
	loopback, wide := access.Guard{Loopback: true}, access.Guard{APIKey: "owner"}
	for name, tc := range map[string]struct {
		guard        access.Guard
		host, header string
		body         string
		want         int
	}{
		"loopback":                {guard: loopback, want: 200},
		"IPv6 loopback":           {guard: loopback, host: "[::1]:8765", want: 200},
		"any key on loopback":     {guard: loopback, header: "Authorization: Bearer mine", want: 200},
		"its own origin":          {guard: loopback, header: "Origin: http://localhost:8765", want: 200},
		"another name":            {guard: loopback, host: "site.example:8765", want: 403},
		"another origin":          {guard: loopback, header: "Origin: https://site.example", want: 403},
		"another port's page":     {guard: loopback, header: "Origin: http://localhost:3000", want: 403},
		"a sandboxed page":        {guard: loopback, header: "Origin: null", want: 403},
		"a cross-site fetch":      {guard: loopback, header: "Sec-Fetch-Site: cross-site", want: 403},
		"wide, with no key set":   {want: 403},
		"wide, with no key sent":  {guard: wide, want: 401},
		"wide, with a wrong key":  {guard: wide, header: "Authorization: Bearer other", want: 401},
		"wide, with the key":      {guard: wide, host: "box.example", header: "Authorization: bearer owner", want: 200},
		"wide, in another header": {guard: wide, header: "X-Api-Key: owner", want: 200},
		"a long name":             {guard: loopback, header: "X-Sakur4-Session: " + strings.Repeat("s", 257), want: 400},
		"a body past the limit":   {guard: loopback, body: strings.Repeat(" ", 17<<20), want: 413},
	} {
		t.Run(name, func(t *testing.T) {
			server := standalone(t, down(t))
			server.Guard = tc.guard
			r := httptest.NewRequest(http.MethodPost, "http://localhost:8765/", strings.NewReader(tc.body+callLine(1, "memory.pin", `{"content":"a rule"}`)))
			r.Header.Set("Content-Type", "application/json")
			r.Header.Set("Accept", "application/json, text/event-stream")
			if name, value, ok := strings.Cut(tc.header, ": "); ok {
				r.Header.Set(name, value)
			}
			if tc.host != "" {
				r.Host = tc.host
			}
			w := httptest.NewRecorder()
			server.Handler().ServeHTTP(w, r)
			pins, err := server.Store.AllAnchors(t.Context())
			check(t, err)
			if w.Code != tc.want || (len(pins) == 1) != (tc.want == http.StatusOK) {
				t.Errorf("status %d and %d pins, want %d: %s", w.Code, len(pins), tc.want, w.Body)
			}
		})
	}
}
