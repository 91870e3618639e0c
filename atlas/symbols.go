package atlas

import (
	"cmp"
	"context"

	"sakur4/cortex"
	"sakur4/fabric"
	"sakur4/ledger"
)

// SourceOf returns the hash that ties a summary to a symbol as it is now.
func SourceOf(s cortex.Symbol) fabric.Hash { return fabric.Sum([]byte(s.Hash)) }

// StaleSymbol is a summary whose symbol has changed.
type StaleSymbol struct {
	fabric.Summary
	Now *cortex.Symbol // nil if it is gone
}

// StaleSymbols checks the summaries of a project's symbols against the files as they are now.
func StaleSymbols(ctx context.Context, store *fabric.Store, project string) (stale []StaleSymbol, err error) {
	summaries, err := store.SymbolSummaries(ctx, project)
	if err != nil || len(summaries) == 0 {
		return nil, err
	}
	names := make([]string, len(summaries))
	for i, s := range summaries {
		names[i] = s.Name
	}
	current, err := cortex.Open(store, project).Current(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, s := range summaries {
		if now, exists := current[s.Name]; !exists {
			stale = append(stale, StaleSymbol{s, nil})
		} else if SourceOf(now) != s.Source {
			stale = append(stale, StaleSymbol{s, &now})
		}
	}
	return stale, nil
}

func (s StaleSymbol) entry() Entry {
	e := Entry{s.ID.String(), string(fabric.FactHit), s.Name, anchorDeleted, "the symbol is no longer in the code", "(the symbol is gone)"}
	if s.Now != nil {
		const longest = 800
		e.Reason, e.Detail = anchorChanged, "the symbol has changed in "+s.Now.File
		e.Current = ledger.Clip(cmp.Or(s.Now.Source, s.Now.Signature), longest)
	}
	return e
}

// A symbol is known by its name alone, so it has no fitted score. These put one whose name is the whole query
// ahead of the best passage, which scores about 10, and one with half of the query a little behind it.
const (
	symbolScore, coverageScore, exactScore = 4, 8, 1
	leastCoverage                          = 0.25
)

// addSymbols adds the code symbols that match, with their summaries. They may take half of the results.
func (report *Report) addSymbols(ctx context.Context, store *fabric.Store, q fabric.Query) error {
	limit := max(q.Limit/2, q.Limit-len(report.Results))
	hits, err := cortex.Open(store, q.Project).Search(ctx, q.Text, q.File, limit)
	if err != nil || len(hits) == 0 {
		return err
	}
	names := make([]string, len(hits))
	for i, h := range hits {
		names[i] = h.Name
	}
	summaries, err := store.SymbolSummaries(ctx, q.Project, names...)
	for _, h := range hits {
		if h.Coverage < leastCoverage && !h.Exact {
			continue
		}
		r := Result{
			Kind: fabric.FactHit, ID: h.ID, Score: symbolScore + coverageScore*h.Coverage, Retrievers: []string{"graph"},
			Text: h.String(), Reasons: reasons(h.Coverage, false), File: h.File,
		}
		if h.Exact {
			r.Score += exactScore
		}
		report.Results = append(report.Results, r)
		for _, s := range summaries {
			if s.Name != h.Name {
				continue
			}
			r.Kind, r.ID, r.Text, r.Score = fabric.SummaryHit, s.ID.String(), s.Text, r.Score-1
			if s.Source != SourceOf(h.Symbol) {
				e := StaleSymbol{s, &h.Symbol}.entry()
				r.outdate(e.Detail, e.Current)
			}
			report.Results = append(report.Results, r)
		}
	}
	return err
}
