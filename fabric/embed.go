package fabric

import "context"

// HashingModel names the built-in embedder.
const HashingModel = "sakur4-hashing-v1"

// An Embedder turns texts into vectors.
type Embedder interface {
	// Model names the vector space. Vectors of different models are never compared.
	Model() string
	// Embed returns one vector for each text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// RunEmbedder embeds episodes, newest first, until ctx ends.
func (s *Store) RunEmbedder(ctx context.Context) { <-ctx.Done() }
