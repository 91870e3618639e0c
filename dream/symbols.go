package dream

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sakur4/atlas"
	"sakur4/cortex"
	"sakur4/fabric"
)

// mostSymbols is how many of a project's most used symbols get summaries. Each is checked against its file
// whenever stale ones are counted.
const mostSymbols = 500

func (p *pass) symbols(ctx context.Context) error {
	indexed, err := cortex.Indexed(ctx, p.store)
	for _, project := range slices.Sorted(maps.Keys(indexed)) {
		if err == nil {
			err = p.proceed(ctx)
		}
		if err == nil {
			err = p.regenerateSymbols(ctx, project)
		}
		if err == nil {
			err = p.promoteSymbols(ctx, project)
		}
	}
	return err
}

func (p *pass) regenerateSymbols(ctx context.Context, project string) error {
	stale, err := atlas.StaleSymbols(ctx, p.store, project)
	if err != nil {
		return err
	}
	var summaries []fabric.Summary
	var ids []fabric.SummaryID
	for _, s := range stale {
		if ids = append(ids, s.ID); s.Now != nil {
			summaries = append(summaries, summaryOf(s.ID, project, *s.Now))
		}
	}
	return p.replace(ctx, ids, summaries)
}

func (p *pass) promoteSymbols(ctx context.Context, project string) error {
	known, err := p.store.SymbolSummaries(ctx, project)
	if err != nil {
		return err
	}
	central, err := cortex.Open(p.store, project).Central(ctx, mostSymbols)
	if err != nil {
		return err
	}
	central = slices.DeleteFunc(central, func(s cortex.Symbol) bool {
		return s.Source == "" || slices.ContainsFunc(known, func(k fabric.Summary) bool { return k.Name == s.Name })
	})
	for symbols := range slices.Chunk(central, batch) {
		if err := p.proceed(ctx); err != nil {
			return err
		}
		var summaries []fabric.Summary
		for _, s := range symbols {
			summaries = append(summaries, summaryOf(0, project, s))
		}
		stored, err := p.store.PutSummaries(ctx, summaries)
		if err != nil {
			return err
		}
		p.Promoted += stored
	}
	return nil
}

func summaryOf(id fabric.SummaryID, project string, s cortex.Symbol) fabric.Summary {
	text := strings.TrimSpace(extract(s.Doc, false) + "\n" + extract(s.Source, true))
	return fabric.Summary{ID: id, Project: project, Name: s.Name, Source: atlas.SourceOf(s), Text: text}
}
