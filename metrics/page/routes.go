package page

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sakur4/fabric"
	"sakur4/internal/access"
	"sakur4/receipt"
)

const (
	defaultLimit = 100
	maxLimit     = 10_000
)

// A route answers a caller who may see tenants.
type route func(r *http.Request, tenants []fabric.Hash) (any, error)

// json checks access, runs a route, and writes its answer or its error.
func (c Config) json(serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body any
		tenants, err := c.tenants(r)
		if err == nil {
			body, err = serve(r, tenants)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			w.WriteHeader(status(w, err))
			body = map[string]string{"error": err.Error()}
		}
		// Chat text and session names are stored verbatim, whatever their bytes.
		if err := json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
			panic(http.ErrAbortHandler) // half an answer must not pass for a whole one
		}
	}
}

func status(w http.ResponseWriter, err error) int {
	if errors.Is(err, fabric.ErrNotFound) {
		return http.StatusNotFound
	}
	return access.Status(w, err)
}

type session struct {
	Session string    `json:"session"`
	Project string    `json:"project"`
	Turns   int       `json:"turns"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	// Query selects the session in /sakur4/receipts, also when its name is not UTF-8.
	Query string `json:"query"`
}

// sessions never shows a tenant, which is a digest of a key. So it joins the
// tenants that use one name, as the receipts of that name do.
func (c Config) sessions(r *http.Request, tenants []fabric.Hash) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	infos, err := c.Source.Sessions(r.Context(), tenants, limit)
	if err != nil {
		return nil, err
	}
	var list []*session
	byQuery := map[string]*session{}
	for _, info := range infos {
		query := url.Values{"project": {info.Scope.Project}, "session": {info.Scope.Session}}.Encode()
		s := byQuery[query]
		if s == nil {
			s = &session{Session: info.Scope.Session, Project: info.Scope.Project, First: info.First, Last: info.Last, Query: query}
			byQuery[query], list = s, append(list, s)
		}
		s.Turns += info.Turns
		if info.First.Before(s.First) {
			s.First = info.First
		}
	}
	return map[string]any{"sessions": list}, nil
}

type receipts struct {
	Receipts   []receipt.Receipt `json:"receipts"`
	Totals     receipt.Totals    `json:"totals"`
	ReuseShare *float64          `json:"reuse_share"`
	More       bool              `json:"more"` // the limit left older turns out
}

func (c Config) receipts(r *http.Request, tenants []fabric.Hash) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	after, err := number("after", r.FormValue("after"), 0, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	list, err := c.Source.Receipts(r.Context(), fabric.TurnFilter{
		After: after, Session: r.FormValue("session"), Project: r.FormValue("project"), Tenants: tenants, Limit: limit + 1,
	})
	if err != nil {
		return nil, err
	}
	answer := receipts{Receipts: list[:min(len(list), limit)], More: len(list) > limit}
	answer.Totals = receipt.Sum(answer.Receipts)
	if share, ok := answer.Totals.ReuseShare(); ok {
		answer.ReuseShare = &share
	}
	return answer, nil
}

func (c Config) prompts(r *http.Request, tenants []fabric.Hash) (any, error) {
	turn, err := number("the turn", r.PathValue("turn"), 1, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return c.Source.Prompts(r.Context(), turn, tenants)
}

func (c Config) health(r *http.Request, _ []fabric.Hash) (any, error) {
	return c.Health(r.Context()), nil
}

func limitOf(r *http.Request) (int, error) {
	text := r.FormValue("limit")
	if text == "" {
		return defaultLimit, nil
	}
	limit, err := number("limit", text, 1, maxLimit)
	return int(limit), err
}

// number reads a parameter, which is least when it is left out.
func number(name, text string, least, most int64) (int64, error) {
	if text == "" {
		return least, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, &access.Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf("%s must be a whole number from %d to %d", name, least, most)}
	}
	return n, nil
}
