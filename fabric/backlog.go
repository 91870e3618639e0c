package fabric

import "context"

// Index indexes all that is waiting. A process that wrote faster than it could index leaves
// a backlog behind, which each search would otherwise have to read through.
func (s *Store) Index(ctx context.Context) error { return failed("index", s.index(ctx)) }
