package backend

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"
)

// llama-swap starts a llama-server for each model, and serves its routes under
// /upstream/MODEL. Any call there loads the model and may unload another, and
// no flag forbids that. So the proxy first asks which models are running.

// running returns llama-swap's list of its processes. ok is false for any other server.
func (s *Server) running(ctx context.Context) (list gjson.Result, ok bool) {
	body, err := s.backend.call(ctx, s.key, "/running", nil, nil)
	list = gjson.GetBytes(body, "running")
	return list, err == nil && list.IsArray()
}

// swappedIn reports whether llama-swap has the model ready, under its name or an alias.
func (s *Server) swappedIn(ctx context.Context) bool {
	list, _ := s.running(ctx)
	ready := func(id string) bool {
		return slices.ContainsFunc(list.Array(), func(process gjson.Result) bool {
			return process.Get("model").Str == id && process.Get("state").Str == "ready"
		})
	}
	if ready(s.model.name) {
		return true
	}
	listed, _ := s.listedModel(ctx, "")
	return ready(cmp.Or(listed.Get("meta.llamaswap.modelID").Str, listed.Get("id").Str))
}

// SwappedOut reports whether a call about the model would make llama-swap load it.
func (s *Server) SwappedOut(ctx context.Context) bool { return s.behind == swap && !s.swappedIn(ctx) }
