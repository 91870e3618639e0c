package fabric

import "context"

// EmbedRest embeds what has no vector yet, and returns how many passages that were. It calls proceed before
// each batch, and does not touch the endpoint if every episode has been embedded under the model's name.
func (s *Store) EmbedRest(ctx context.Context, proceed func() error) (embedded int, err error) {
	if s.embedder == nil {
		return 0, nil
	}
	var wanted bool
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT EXISTS (SELECT 1 FROM episodes e WHERE passages > 0 AND NOT EXISTS (SELECT 1 FROM models m
			CROSS JOIN vectors v ON v.model = m.id AND v.passage = e.id << ? WHERE m.name = ?))`, passageBits, s.embedder.Model()).one(&wanted)
		return err
	})
	if err != nil || !wanted {
		return 0, failed("find episodes to embed", err)
	}
	before, err := s.Info(ctx)
	for w, idle := (embedWorker{Store: s}), false; err == nil && !idle; {
		if err = proceed(); err == nil {
			idle, err = w.step(ctx)
		}
	}
	if after, countErr := s.Info(context.WithoutCancel(ctx)); countErr == nil {
		embedded = max(0, after.Vectors-before.Vectors)
	}
	return embedded, err
}
