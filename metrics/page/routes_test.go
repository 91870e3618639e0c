package page_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sakur4/metrics/page"
	"sakur4/receipt"
)

// get sends a request with headers given as pairs of name and value.
func get(c page.Config, path string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest("GET", "http://localhost:8090"+path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	w := httptest.NewRecorder()
	page.New(c).ServeHTTP(w, r)
	return w
}

func TestJSONRoutes(t *testing.T) {
	s := new(source)
	s.add("", turn("a", 0, 1000))
	primed := turn("a", 1000, 100)
	primed.Primed = 160
	s.add("", primed, said("bad \xff byte"))
	s.add("", receipt.Receipt{Session: "b\xff&", Project: "blog"})

	for _, tc := range []struct {
		path       string
		status     int
		pick, want string
	}{
		{"receipts", 200, "[receipts.#.id,more]", "[[3,2,1],false]"},
		{"receipts", 200, "[totals.tokens_prefilled,totals.turns_unknown,reuse_share]", "[1100,1,0.4]"},
		{"receipts?limit=2", 200, "[receipts.#.id,more,totals.turns]", "[[3,2],true,2]"},
		{"receipts?after=1&session=a", 200, "receipts.#.id", "[2]"},
		{"receipts?project=blog", 200, "[receipts.0.tokens_reused,reuse_share]", "[null,null]"},
		{"receipts?session=none", 200, "receipts", "[]"},
		{"sessions", 200, "sessions.#.[turns,query]", `[[1,"project=blog&session=b%FF%26"],[2,"project=shop&session=a"]]`},
		{"receipts?project=blog&session=b%FF%26", 200, "receipts.#.id", "[3]"},
		{"sessions?limit=1", 200, "sessions.#", "1"},
		{"prompts/2", 200, "messages.0.sent", "\"bad \uFFFD byte\""},
		{"health", 200, "ok", "true"},
		{"prompts/9", 404, "error", `"not found"`},
		{"prompts/0", 400, "error", `"the turn must be a whole number from 1 to 9223372036854775807"`},
		{"receipts?limit=10001", 400, "error", `"limit must be a whole number from 1 to 10000"`},
		{"sessions?limit=0", 400, "error", `"limit must be a whole number from 1 to 10000"`},
		{"receipts?after=x", 400, "error", `"after must be a whole number from 0 to 9223372036854775807"`},
	} {
		w := get(s.config(), "/sakur4/"+tc.path)
		if got := gjson.Get(w.Body.String(), tc.pick).Raw; w.Code != tc.status || got != tc.want {
			t.Errorf("%s: %d %s, want %d %s", tc.path, w.Code, got, tc.status, tc.want)
		}
	}

	s.err = errors.New("disk full")
	if w := get(s.config(), "/sakur4/receipts"); w.Code != 500 || w.Body.String() != `{"error":"disk full"}` {
		t.Errorf("with a broken store: %d %s", w.Code, w.Body)
	}
}

func TestFiles(t *testing.T) {
	c := new(source).config()
	if w := get(c, "/sakur4"); w.Header().Get("Location") != "/sakur4/" {
		t.Errorf("/sakur4: %d %v", w.Code, w.Header())
	}
	if w := get(c, "/sakur4/"); w.Code != 200 || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none';") {
		t.Errorf("the page: %d %v", w.Code, w.Header())
	}
	for _, path := range []string{"/sakur4/other", "/sakur4/static/other.js", "/sakur4/static/..%2Fpage.go"} {
		if w := get(c, path); w.Code != 404 && w.Code != 400 {
			t.Errorf("%s: %d", path, w.Code)
		}
	}
}

func TestAKeySeesItsOwnTurns(t *testing.T) {
	s := new(source)
	s.add("", turn("chat", 0, 1), said("keyless"))
	s.add("ann", turn("chat", 0, 1), said("Ann's"))
	s.add("bob", turn("chat", 0, 1), said("Bob's"))

	for _, tc := range []struct {
		apiKey, key, ids string
		annsPrompts      int
	}{
		{"", "", "[1]", 404},
		{"admin", "", "[1]", 404},
		{"admin", "ann", "[2]", 200},
		{"admin", "bob", "[3]", 404},
		{"admin", "nobody", "[]", 404},
		{"admin", "admin", "[3,2,1]", 200},
	} {
		c := s.config()
		c.APIKey = tc.apiKey
		as := func(path string) *httptest.ResponseRecorder { return get(c, "/sakur4/"+path, "X-Api-Key", tc.key) }

		ids := gjson.Get(as("receipts").Body.String(), "receipts.#.id")
		sessions := as("sessions").Body.String()
		turns := int(gjson.Get(sessions, "sessions.0.turns").Int())
		if prompts := as("prompts/2").Code; ids.Raw != tc.ids || turns != len(ids.Array()) || prompts != tc.annsPrompts {
			t.Errorf("%+v: receipts %s, a session of %d turns, prompts %d", tc, ids.Raw, turns, prompts)
		}
		if strings.Contains(sessions, tenant("ann").String()) {
			t.Errorf("%+v: a key's digest is shown", tc)
		}
	}
}

func TestAccess(t *testing.T) {
	s := new(source)
	s.add("", turn("chat", 0, 1), said("secret"))
	s.add("ann", turn("chat", 0, 1))
	const ok, forbidden, unauthorized = http.StatusOK, http.StatusForbidden, http.StatusUnauthorized

	for name, tc := range map[string]struct {
		wide       bool
		apiKey     string
		headers    []string
		page, json int
		says       string
	}{
		"localhost":      {page: ok, json: ok},
		"IPv6 loopback":  {headers: []string{"Host", "[::1]:8090"}, page: ok, json: ok},
		"own origin":     {headers: []string{"Origin", "http://localhost:8090"}, page: ok, json: ok},
		"rebound name":   {headers: []string{"Host", "site.example", "Sec-Fetch-Site", "same-origin"}, page: forbidden, json: forbidden, says: "localhost"},
		"another origin": {headers: []string{"Origin", "http://localhost:3000"}, page: forbidden, json: forbidden, says: "another website"},
		"a script":       {headers: []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "no-cors"}, page: forbidden, json: forbidden},
		"a link":         {headers: []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, page: ok, json: forbidden},

		"wide, no key set":     {wide: true, page: forbidden, json: forbidden, says: "set SAKUR4_API_KEY"},
		"wide, no key sent":    {wide: true, apiKey: "admin", page: ok, json: unauthorized, says: "SAKUR4_API_KEY"},
		"wide, a client's key": {wide: true, apiKey: "admin", headers: []string{"Authorization", "Bearer ann"}, page: ok, json: unauthorized},
		"wide, the key":        {wide: true, apiKey: "admin", headers: []string{"Host", "box.example", "Authorization", "Bearer admin"}, page: ok, json: ok},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.config()
			c.Loopback, c.APIKey = !tc.wide, tc.apiKey
			for path, want := range map[string]int{
				"": tc.page, "static/app.js": tc.page,
				"receipts": tc.json, "sessions": tc.json, "prompts/1": tc.json, "health": tc.json,
			} {
				w := get(c, "/sakur4/"+path, tc.headers...)
				if w.Code != want || want != ok && !strings.Contains(w.Body.String(), tc.says) {
					t.Errorf("/sakur4/%s: %d %.80s, want %d", path, w.Code, w.Body, want)
				}
			}
		})
	}
}
