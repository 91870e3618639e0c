package session

import (
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"sakur4/fabric"
)

// knownSizes are the token counts of the latest episodes that a server was asked about. They are stored because a
// host may start a process for each plan, which would otherwise ask about the whole chat again, one episode at a time.
type knownSizes struct {
	Server string                   `json:"server"`
	Tokens map[fabric.EpisodeID]int `json:"tokens"`
}

const mostKnownSizes = 2048

// useKnownSizes takes over the stored counts, and returns a function that stores the new ones.
// They are only a cache, so a failure of either is ignored.
func (s *stored) useKnownSizes() (keep func()) {
	if !s.server.Counts() {
		return func() {}
	}
	var known knownSizes
	data, _ := s.store.Setting(s.ctx, fabric.SizesSetting)
	if json.Unmarshal(data, &known) != nil || known.Server != s.server.Identity() || known.Tokens == nil {
		known = knownSizes{s.server.Identity(), map[fabric.EpisodeID]int{}}
	}
	for i, e := range s.episodes {
		if n, ok := known.Tokens[e.ID]; ok {
			s.sizes[i] = n
		}
	}
	return func() {
		before := len(known.Tokens)
		for _, e := range s.episodes {
			if _, ok := known.Tokens[e.ID]; ok {
				continue
			}
			if n, counted := s.counts[xxh3.HashString(display(e, nil))]; counted {
				known.Tokens[e.ID] = n
			}
		}
		if len(known.Tokens) == before {
			return
		}
		ids := slices.Sorted(maps.Keys(known.Tokens))
		for _, id := range ids[:max(0, len(ids)-mostKnownSizes)] {
			delete(known.Tokens, id)
		}
		data, _ := json.Marshal(known)
		ctx, cancel := reading(s.ctx)
		defer cancel()
		_ = s.store.SetSetting(ctx, fabric.SizesSetting, data)
	}
}
