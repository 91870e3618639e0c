package fabric

import (
	"context"
	"fmt"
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
	queryDeadline = 400 * time.Millisecond
	scanDeadline  = 300 * time.Millisecond // for comparing the vectors
	longestQuery  = 1000                   // bytes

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
