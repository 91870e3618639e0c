package atlas

import (
	"context"

	"sakur4/cortex"
	"sakur4/fabric"
)

// Staleness counts a project's stale summaries, and lists the first of them.
type Staleness struct {
	Total int `json:"total"`
	// Stale counts them all, however few are listed.
	Stale   int     `json:"stale"`
	Rate    float64 `json:"stale_rate"`
	Deleted int     `json:"deleted_anchors"`
	Entries []Entry `json:"entries"`
}

// Entry is a stale summary. Its anchor is what it summarises.
type Entry struct {
	ID         string `json:"atlas_id"`
	AnchorType string `json:"anchor_type"`
	AnchorID   string `json:"anchor_id"`
	Reason     string `json:"reason"`
	Detail     string `json:"detail"`
	Current    string `json:"current_value"`
}

const (
	anchorChanged = "anchorchanged"
	anchorDeleted = "anchordeleted"
)

// Stale checks the summaries that tenants may read against their sources. Nil is every tenant.
func Stale(ctx context.Context, store *fabric.Store, project string, tenants []fabric.Hash, limit int) (s Staleness, err error) {
	if s.Total, err = store.CountSummaries(ctx, project, tenants); err != nil || s.Total == 0 {
		return s, err
	}
	if s.Entries, err = staleEntries(ctx, store, project, tenants); err != nil {
		return s, err
	}
	for _, e := range s.Entries {
		if e.Reason == anchorDeleted {
			s.Deleted++
		}
	}
	s.Stale = len(s.Entries)
	s.Rate, s.Entries = float64(s.Stale)/float64(s.Total), s.Entries[:min(s.Stale, limit)]
	return s, nil
}

func staleEntries(ctx context.Context, store *fabric.Store, project string, tenants []fabric.Hash) (entries []Entry, err error) {
	settled, _, err := store.Unsettled(ctx)
	if err != nil {
		return nil, err
	}
	stale, err := store.StaleSummaries(ctx, project, tenants, settled)
	if err != nil {
		return nil, err
	}
	for _, s := range stale {
		e := Entry{s.ID.String(), "episodic_stream", s.Episode.String(), anchorChanged, explain(s.Revision), s.Now()}
		if s.Cause == fabric.Deleted {
			e.Reason = anchorDeleted
		}
		entries = append(entries, e)
	}
	symbols, err := StaleSymbols(ctx, store, project)
	for _, s := range symbols {
		entries = append(entries, s.entry())
	}
	return entries, err
}

// Counts is the size of the memory. Its facts include the code symbols.
type Counts struct {
	fabric.MemoryInfo
	Stale int // of the project's summaries
}

// Count sizes up the store, and one project in it.
func Count(ctx context.Context, store *fabric.Store, project string) (c Counts, err error) {
	if c.MemoryInfo, err = store.Memory(ctx, project); err != nil {
		return c, err
	}
	indexed, err := cortex.Indexed(ctx, store)
	for _, index := range indexed {
		c.Facts += index.Symbols
	}
	if c.ProjectFacts += indexed[project].Symbols; err != nil || c.ProjectSummaries == 0 {
		return c, err
	}
	entries, err := staleEntries(ctx, store, project, nil)
	c.Stale = len(entries)
	return c, err
}
