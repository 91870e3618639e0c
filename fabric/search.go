package fabric

import (
	"context"
	"time"
)

// Query is a search. Without Session it covers the whole project, whatever the tenant.
type Query struct {
	Text    string // any text; it has no syntax
	Project string
	Session string // only this session's chats and committed episodes
	Limit   int    // the most hits to return; 8 if unset
}

// Results is what a search found.
type Results struct {
	Hits     []Hit // best first
	Degraded error // why the embedder took no part, if one is set; the hits are still valid
}

// Hit is a passage of an episode.
type Hit struct {
	Episode    EpisodeID
	Passage    int // its number within the episode, from 0
	Text       string
	Role, Tool string
	Session    string
	At         time.Time
	Score      float64
	Retrievers []string // what found it: "bm25", "vector" or "neighbour"
}

// Search returns the passages that best match q.
func (s *Store) Search(ctx context.Context, q Query) (Results, error) { return Results{}, nil }

func (s *Store) recorded() {}
