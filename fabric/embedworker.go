package fabric

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"
)

// RunEmbedder embeds episodes until ctx ends: the newest first, and each new one as it is recorded.
// It outlasts a dead endpoint. The built-in embedder stores no vectors, so with it there is only the wait.
func (s *Store) RunEmbedder(ctx context.Context) {
	if s.embedder == nil {
		<-ctx.Done()
		return
	}
	w := embedWorker{Store: s}
	for retry := firstRetry; ctx.Err() == nil; {
		pause, wake := pollInterval, s.unembedded
		switch idle, err := w.step(ctx); {
		case err != nil && ctx.Err() == nil:
			s.log.Warn("embedding failed; keyword search is unaffected", "err", err, "retry_in", retry)
			pause, wake, retry = retry, nil, min(2*retry, lastRetry)
		case !idle:
			retry = firstRetry
			continue
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(pause):
		}
	}
}

// An embedWorker remembers where it has looked, so that finding work never rescans the store.
type embedWorker struct {
	*Store
	model    int64 // 0 until the endpoint has answered
	newest   passageID
	pending  []span // a stack: the newest is on top
	refusals int    // of the batch on top
}

// A span is the passages in (after, upto].
type span struct{ after, upto passageID }

// A job is a passage to embed.
type job struct {
	id            passageID
	text, project string
	output        bool
}

// step embeds one batch, and reports whether there was none. Passages matter more than words, and go first.
func (w *embedWorker) step(ctx context.Context) (idle bool, err error) {
	var jobs []job
	var words []int64
	var texts []string
	era, err := w.Era(ctx)
	if err != nil {
		return false, err
	}
	if w.model != 0 {
		err := w.snapshot(ctx, func(c conn) (err error) {
			if jobs, err = w.next(c); err == nil && len(w.pending) == 0 {
				words, texts, err = c.pendingWords(w.model)
			}
			return err
		})
		for _, j := range jobs {
			texts = append(texts, j.text)
		}
		if err != nil || len(texts) == 0 {
			return len(w.pending) == 0, err
		}
	}
	vectors, fingerprint, err := w.embed(ctx, texts...)
	if err != nil {
		return false, w.skipIfRefused(ctx, jobs, err)
	}
	var model int64
	err = w.write(During(ctx, era), func(c conn) (err error) {
		if model, err = c.findModel(w.embedder.Model(), fingerprint); err == nil && model == 0 {
			model, err = c.insert(`INSERT INTO models (name, probe) VALUES (?, ?)`, w.embedder.Model(), sealed(fingerprint))
		}
		if err != nil || model != w.model {
			return err
		}
		for i, id := range words {
			if err := c.exec(`UPDATE words SET pending = 0, value = ? WHERE id = ?`, sealed(vectors[i]), id); err != nil {
				return err
			}
		}
		return c.putVectors(model, jobs, vectors)
	})
	switch {
	case errors.Is(err, ErrForgotten):
		return false, nil
	case err != nil:
	case model != w.model:
		*w = embedWorker{Store: w.Store, model: model}
	case len(jobs) > 0:
		w.passed(jobs)
	}
	return false, err
}

func (c conn) putVectors(model int64, jobs []job, vectors []vector) error {
	sketches := map[string][]byte{}
	for i, j := range jobs {
		row, err := c.insert(`INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)`, model, j.id, sealed(vectors[i]))
		if err == nil && !j.output {
			err = c.queueWords(model, j.project, j.text)
		}
		if err != nil {
			return err
		}
		if row != 0 { // or another process was first
			sketches[j.project] = appendSketch(binary.LittleEndian.AppendUint64(sketches[j.project], uint64(j.id)), vectors[i])
		}
	}
	for project, records := range sketches {
		if err := c.putSketches(model, project, records); err != nil {
			return err
		}
	}
	return nil
}

// skipIfRefused moves past a batch that fails while the probe alone works, so that one text which the
// endpoint will never take does not hold up all older ones. The next start tries it again.
func (w *embedWorker) skipIfRefused(ctx context.Context, jobs []job, err error) error {
	if len(jobs) > 0 {
		if _, _, probeErr := w.embed(ctx); probeErr != nil {
			w.refusals = 0
		} else if w.refusals++; w.refusals == 3 {
			w.passed(jobs)
		}
	}
	return err
}

func (w *embedWorker) passed(jobs []job) {
	w.pending[len(w.pending)-1].upto, w.refusals = jobs[len(jobs)-1].id-1, 0
}

// next returns the newest passages that have no vector, or none if it only finished a span.
func (w *embedWorker) next(c conn) (jobs []job, err error) {
	var last EpisodeID
	if _, err := c.query(`SELECT coalesce(max(id), 0) FROM episodes`).one(&last); err != nil {
		return nil, err
	}
	if end := passageOf(last+1, 0) - 1; end > w.newest {
		w.pending, w.newest = append(w.pending, span{w.newest, end}), end
	}
	if len(w.pending) == 0 {
		return nil, nil
	}
	top := w.pending[len(w.pending)-1]
	// Passages are embedded last to first, so the first one's vector marks an episode as done.
	episodes, err := column[EpisodeID](c.query(`SELECT id FROM episodes WHERE id > ? AND id <= ? AND passages > 0
		AND NOT EXISTS (SELECT 1 FROM vectors WHERE model = ? AND passage = episodes.id << ?) ORDER BY id DESC LIMIT +?`,
		top.after.episode(), top.upto.episode(), w.model, passageBits, embedBatch))
	if err != nil {
		return nil, err
	}
	err = c.episodes(episodes, false, func(e Episode, project string) {
		for number, text := range e.passages() {
			if id := passageOf(e.ID, number); id <= top.upto {
				jobs = append(jobs, job{id, text, project, e.isOutput()})
			}
		}
	})
	if err == nil && len(jobs) == 0 {
		w.pending = w.pending[:len(w.pending)-1]
	}
	slices.Reverse(jobs)
	return jobs[:min(len(jobs), embedBatch)], err
}
