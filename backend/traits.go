package backend

import (
	"context"
	"encoding/json/v2"
	"slices"
	"time"
)

// Kind is how a model's cache can be rewound.
type Kind string

// The kinds. The zero Kind is not known yet.
const (
	// Plain attention resumes anywhere, and can shift what follows a deletion.
	Plain Kind = "plain"
	// Windowed is sliding-window attention, or plain attention that cannot
	// shift. Only a prompt longer than the window could tell them apart.
	Windowed Kind = "windowed"
	// Recurrent, which includes hybrids, resumes only from a checkpoint.
	Recurrent Kind = "recurrent"
)

// Ring is the rule by which a server drops checkpoints.
type Ring string

// The rules. The zero Ring is not known yet.
const (
	FIFO    Ring = "fifo"    // the oldest goes
	Thinned Ring = "thinned" // those close to an earlier one go
)

// Traits are what was learned of a server and model by watching its cache.
type Traits struct {
	Kind Kind `json:"kind"`
	// Checkpoints is set when a prompt can resume just before its end.
	Checkpoints bool `json:"checkpoints"`
	Ring        Ring `json:"ring,omitempty"`
	// RAMCache is set when a slot can be copied to the server's RAM cache and brought back.
	RAMCache bool `json:"ram_cache"`
	// SharedPool is set when the slots draw on one window between them.
	SharedPool bool `json:"shared_pool"`
	// ShiftFails and FilesFail are set once a shift or a slot file was seen not to work.
	ShiftFails bool `json:"shift_fails,omitzero"`
	FilesFail  bool `json:"files_fail,omitzero"`
	// Files lists the heads in slot files, least recently used first.
	Files []headFile `json:"files,omitempty"`
}

// Shifts reports whether a cut that only deletes keeps the cache of what follows.
func (t Traits) Shifts() bool { return t.Kind == Plain && !t.ShiftFails }

// Resumes reports whether the server can go on from a prefix that a cut kept.
func (t Traits) Resumes() bool { return t.Kind == Plain || t.Checkpoints }

// Plants reports whether a cut needs a checkpoint at the head, and can have one.
func (t Traits) Plants() bool { return (t.Kind == Windowed || t.Kind == Recurrent) && t.Checkpoints }

// Traits returns what is known so far.
func (s *Server) Traits() Traits {
	if s.backend.config.Off {
		return Traits{}
	}
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return s.model.traits
}

func (s *Server) traitsKey(f Facts) string {
	return "traits " + s.backend.config.URL.String() + " " + f.identity
}

func (s *Server) storedTraits(ctx context.Context, f Facts) (t Traits) {
	if settings := s.backend.config.Settings; settings != nil && f.Llama {
		if data, err := settings.Setting(ctx, s.traitsKey(f)); err != nil || json.Unmarshal(data, &t) != nil {
			return Traits{}
		}
	}
	return t
}

// learn changes the traits and stores them.
func (s *Server) learn(change func(*Traits)) {
	m := s.model
	m.mu.Lock()
	if m.facts.identity != s.identity {
		m.mu.Unlock()
		return
	}
	m.traits.Files = slices.Clone(m.traits.Files)
	change(&m.traits)
	data, _ := json.Marshal(m.traits)
	m.mu.Unlock()
	if settings := s.backend.config.Settings; settings != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
		defer cancel()
		if err := settings.SetSetting(ctx, s.traitsKey(s.Facts), data); err != nil {
			s.backend.config.Log.Warn("could not store what was learned of the server", "error", err)
		}
	}
}
