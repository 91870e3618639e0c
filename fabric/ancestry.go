package fabric

import "context"

// Ancestry returns the episodes that lead to heads, oldest first and each once. A head that was forgotten gives none.
func (s *Store) Ancestry(ctx context.Context, heads []EpisodeID) (ids []EpisodeID, err error) {
	err = s.read(ctx, func(c conn) error {
		strands, err := c.branches(heads)
		for _, strand := range strands {
			for _, l := range strand {
				ids = append(ids, l.id)
			}
		}
		return err
	})
	return ids, failed("read a chat's earlier history", err)
}
