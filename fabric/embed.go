package fabric

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// An Embedder turns texts into vectors.
type Embedder interface {
	// Model names the vector space. Vectors of different models are never compared.
	Model() string
	// Embed returns one vector for each text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

const (
	// A query queues behind the batch that the endpoint is working on, so batches are small.
	embedBatch    = 8
	queryDeadline = 300 * time.Millisecond
	longestQuery  = 1000 // bytes

	firstRetry, lastRetry = time.Second, time.Minute
	pollInterval          = time.Minute // for episodes that another process recorded

	// probe goes with every call. llama-server answers to any model name, so only its vector for a known
	// text shows that another model has been loaded.
	probe     = "fabric 42"
	sameModel = 0.99
)

// embed returns the vectors of texts, and the model's vector for the probe.
func (s *Store) embed(ctx context.Context, texts ...string) (vectors []vector, fingerprint vector, err error) {
	raw, err := s.embedder.Embed(ctx, append([]string{probe}, texts...))
	if err != nil {
		return nil, nil, err
	}
	if len(raw) != len(texts)+1 {
		return nil, nil, fmt.Errorf("got %d vectors for %d texts", len(raw), len(texts)+1)
	}
	for _, v := range raw {
		if len(v) == 0 || len(v) != len(raw[0]) {
			return nil, nil, fmt.Errorf("got vectors of %d and %d dimensions", len(raw[0]), len(v))
		}
		vectors = append(vectors, quantize(v))
	}
	return vectors[1:], vectors[0], nil
}

// findModel returns the id of the model with this name and fingerprint, or 0.
func (c conn) findModel(name string, fingerprint vector) (model int64, err error) {
	var id int64
	var known sealed
	err = c.query(`SELECT id, probe FROM models WHERE name = ? ORDER BY id DESC`, name).each(func() error {
		if fingerprint.cosine(vector(known)) >= sameModel {
			model = id
		}
		return nil
	}, &id, &known)
	return model, err
}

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

// step embeds one batch, and reports whether there was none.
func (w *embedWorker) step(ctx context.Context) (idle bool, err error) {
	var ids []passageID
	var texts []string
	if w.model != 0 {
		err := w.snapshot(ctx, func(c conn) (err error) {
			ids, texts, err = w.next(c)
			return err
		})
		if err != nil || len(ids) == 0 {
			return len(w.pending) == 0, err
		}
	}
	vectors, fingerprint, err := w.embed(ctx, texts...)
	if err != nil {
		return false, w.skipIfRefused(ctx, ids, err)
	}
	var model int64
	err = w.write(ctx, func(c conn) (err error) {
		if model, err = c.findModel(w.embedder.Model(), fingerprint); err == nil && model == 0 {
			model, err = c.insert(`INSERT INTO models (name, probe) VALUES (?, ?)`, w.embedder.Model(), sealed(fingerprint))
		}
		for i, v := range vectors {
			if err == nil {
				err = c.exec(`INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)`, model, ids[i], sealed(v))
			}
		}
		return err
	})
	if err != nil {
		return false, err
	}
	if model != w.model {
		*w = embedWorker{Store: w.Store, model: model}
	} else {
		w.passed(ids)
	}
	return false, nil
}

// skipIfRefused moves past a batch that fails while the probe alone works, so that one text which the
// endpoint will never take does not hold up all older ones. The next start tries it again.
func (w *embedWorker) skipIfRefused(ctx context.Context, ids []passageID, err error) error {
	if len(ids) > 0 {
		if _, _, probeErr := w.embed(ctx); probeErr != nil {
			w.refusals = 0
		} else if w.refusals++; w.refusals == 3 {
			w.passed(ids)
		}
	}
	return err
}

func (w *embedWorker) passed(ids []passageID) {
	w.pending[len(w.pending)-1].upto, w.refusals = ids[len(ids)-1]-1, 0
}

// next returns the newest passages that have no vector, or none if it only finished a span.
func (w *embedWorker) next(c conn) (ids []passageID, texts []string, err error) {
	var last EpisodeID
	if _, err := c.query(`SELECT coalesce(max(id), 0) FROM episodes`).one(&last); err != nil {
		return nil, nil, err
	}
	if end := passageOf(last+1, 0) - 1; end > w.newest {
		w.pending, w.newest = append(w.pending, span{w.newest, end}), end
	}
	if len(w.pending) == 0 {
		return nil, nil, nil
	}
	top := w.pending[len(w.pending)-1]
	// Passages are embedded last to first, so the first one's vector marks an episode as done.
	episodes, err := column[EpisodeID](c.query(`SELECT id FROM episodes WHERE id > ? AND id <= ? AND passages > 0
		AND NOT EXISTS (SELECT 1 FROM vectors WHERE model = ? AND passage = episodes.id << ?) ORDER BY id DESC LIMIT ?`,
		top.after.episode(), top.upto.episode(), w.model, passageBits, embedBatch))
	if err != nil {
		return nil, nil, err
	}
	err = c.episodes(episodes, false, func(e Episode, _ string) {
		for number, text := range e.passages() {
			if id := passageOf(e.ID, number); id <= top.upto {
				ids, texts = append(ids, id), append(texts, text)
			}
		}
	})
	if err == nil && len(ids) == 0 {
		w.pending = w.pending[:len(w.pending)-1]
	}
	slices.Reverse(ids)
	slices.Reverse(texts)
	n := min(len(ids), embedBatch)
	return ids[:n], texts[:n], err
}
