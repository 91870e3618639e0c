package fabric

import "context"

// Info describes a store.
type Info struct {
	Path          string
	SchemaVersion int
	VectorBackend string // "exact scan", or "sqlite-vec" and its version
	Embedder      string

	Episodes, Turns, Sessions, Anchors, Plans int
	Vectors                                   int // of every model
	PendingWords                              int // that are yet to be embedded, after the passages
}

// Info counts what the store holds.
func (s *Store) Info(ctx context.Context) (Info, error) {
	info := Info{Path: s.path, SchemaVersion: schemaVersion, VectorBackend: "exact scan", Embedder: HashingModel}
	if s.embedder != nil {
		info.Embedder = s.embedder.Model()
	}
	err := s.read(ctx, func(c conn) error {
		if s.vec {
			if _, err := c.query(`SELECT 'sqlite-vec ' || vec_version()`).one(&info.VectorBackend); err != nil {
				return err
			}
		}
		_, err := c.query(`SELECT (SELECT count(*) FROM episodes), (SELECT count(*) FROM turns),
			(SELECT count(*) FROM (SELECT DISTINCT project, session, tenant FROM chats)),
			(SELECT count(*) FROM anchors), (SELECT count(*) FROM plans), (SELECT count(*) FROM vectors),
			(SELECT count(*) FROM words WHERE pending)`).
			one(&info.Episodes, &info.Turns, &info.Sessions, &info.Anchors, &info.Plans, &info.Vectors, &info.PendingWords)
		return err
	})
	return info, failed("describe the store", err)
}
