package dream

import (
	"context"
	"errors"
	"slices"
	"time"

	"sakur4/fabric"
)

const (
	// leastSize is about 96 tokens. A shorter episode is its own summary.
	leastSize = 96 * 4
	// batch bounds how long a request can wait for the store's write lock.
	batch = 64
	// lookEvery is how often a pass asks the server again whether it is at work.
	lookEvery = 250 * time.Millisecond
)

type pass struct {
	*Dreamer
	Options
	Report
	looked time.Time
}

// proceed returns why the pass must stop, if it must.
func (p *pass) proceed(ctx context.Context) error {
	if ctx.Err() == nil && time.Since(p.looked) >= lookEvery {
		if p.generating(ctx) {
			return errGenerating
		}
		p.looked = time.Now()
	}
	return ctx.Err()
}

func (p *pass) run(ctx context.Context) error {
	if err := p.proceed(ctx); err != nil {
		return err
	}
	p.Ran = true
	era, err := p.store.Era(ctx)
	if err != nil {
		return err
	}
	ctx = fabric.During(ctx, era)
	after, upto, err := p.store.Unsettled(ctx)
	if err != nil {
		return err
	}
	if p.Force {
		after = 0
	}
	if err := p.regenerate(ctx, after); err != nil {
		return err
	}
	if err := p.promote(ctx, after, upto); err != nil {
		return err
	}
	if err := p.symbols(ctx); err != nil {
		return err
	}
	return p.embed(ctx)
}

// regenerate moves each stale summary to the episode that made it stale.
func (p *pass) regenerate(ctx context.Context, after fabric.EpisodeID) error {
	all, err := p.store.StaleSummaries(ctx, "", nil, after)
	if err != nil {
		return err
	}
	for stale := range slices.Chunk(all, batch) {
		var successors []fabric.EpisodeID
		var ids []fabric.SummaryID
		heirs := map[fabric.EpisodeID]fabric.SummaryID{}
		for _, s := range stale {
			successors, ids, heirs[s.By] = append(successors, s.By), append(ids, s.ID), s.ID
		}
		summaries, err := p.summarise(ctx, successors)
		if err != nil {
			return err
		}
		for i := range summaries {
			summaries[i].ID = heirs[summaries[i].Episode]
		}
		if err := p.replace(ctx, ids, summaries); err != nil {
			return err
		}
	}
	return nil
}

// replace removes stale summaries, and stores the new versions that some of them have.
func (p *pass) replace(ctx context.Context, stale []fabric.SummaryID, redone []fabric.Summary) error {
	stored, err := p.store.PutSummaries(ctx, redone, stale...)
	if err == nil {
		p.Regenerated, p.Archived = p.Regenerated+stored, p.Archived+len(stale)-stored
	}
	return err
}

// promote summarises the episodes in (after, upto], which can then be settled: whatever they made stale is redone.
func (p *pass) promote(ctx context.Context, after, upto fabric.EpisodeID) error {
	for done := after; done < upto; {
		episodes, err := p.store.Unsummarised(ctx, done, upto, leastSize, batch)
		if err != nil {
			return err
		}
		summaries, err := p.summarise(ctx, episodes)
		if err != nil {
			return err
		}
		stored, err := p.store.PutSummaries(ctx, summaries)
		if err != nil {
			return err
		}
		if p.Promoted, done = p.Promoted+stored, upto; len(episodes) == batch {
			done = episodes[batch-1]
		}
		if err := p.store.Settle(ctx, done); err != nil {
			return err
		}
		if p.Progress != nil {
			p.Progress(int(done-after), int(upto-after))
		}
	}
	return nil
}

func (p *pass) summarise(ctx context.Context, episodes []fabric.EpisodeID) (summaries []fabric.Summary, err error) {
	if err := p.proceed(ctx); err != nil {
		return nil, err
	}
	sources, err := p.store.Sources(ctx, episodes)
	for _, source := range sources {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// An episode can be long by its calls alone.
		if source.Text = extract(source.Body, source.Output); source.Text != "" {
			summaries = append(summaries, source.Summary)
		}
	}
	return summaries, err
}

// embed fails open: keyword search does not need the endpoint.
func (p *pass) embed(ctx context.Context) (err error) {
	p.Reembedded, err = p.store.EmbedRest(ctx, func() error { return p.proceed(ctx) })
	if err == nil || ctx.Err() != nil || errors.Is(err, errGenerating) {
		return err
	}
	p.Notes = append(p.Notes, "could not embed: "+err.Error())
	return nil
}
