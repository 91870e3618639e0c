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

// MemoryInfo counts what the whole store remembers, and what one project does.
type MemoryInfo struct {
	Episodes, Facts, Summaries                      int
	ProjectEpisodes, ProjectFacts, ProjectSummaries int
	OtherProjects                                   bool
}

// Memory counts episodes, the facts in them, and summaries.
func (s *Store) Memory(ctx context.Context, project string) (m MemoryInfo, err error) {
	err = s.snapshot(ctx, func(c conn) error {
		_, err := c.query(`SELECT (SELECT count(*) FROM episodes), coalesce(sum(facts), 0), (SELECT count(*) FROM summaries),
			EXISTS (SELECT 1 FROM chats WHERE project < ?1 OR project > ?1), coalesce(sum(facts) FILTER (WHERE project = ?1), 0),
			(SELECT count(*) FROM summaries WHERE project = ?1) FROM ledger`, project).
			one(&m.Episodes, &m.Facts, &m.Summaries, &m.OtherProjects, &m.ProjectFacts, &m.ProjectSummaries)
		if m.ProjectEpisodes = m.Episodes; err == nil && m.OtherProjects {
			_, err = c.query(`SELECT count(*) FROM episodes WHERE root IN (SELECT root FROM chats WHERE project = ?)`, project).one(&m.ProjectEpisodes)
		}
		return err
	})
	return m, failed("count the memory", err)
}
