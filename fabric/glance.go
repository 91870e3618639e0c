package fabric

import "context"

// A Glance is what a turn must know of other processes' writes. It spares most turns two more reads.
type Glance struct {
	Era Era
	// NoAnchors and NoOrders are set when the whole store has none.
	NoAnchors, NoOrders bool
}

// Glance returns the zero Glance with any error.
func (s *Store) Glance(ctx context.Context) (g Glance, err error) {
	err = s.read(ctx, func(c conn) error {
		_, err := c.query(`SELECT era, NOT EXISTS (SELECT 1 FROM anchors),
			NOT EXISTS (SELECT 1 FROM folds) AND NOT EXISTS (SELECT 1 FROM applied) FROM vault`).one(&g.Era, &g.NoAnchors, &g.NoOrders)
		return err
	})
	if err != nil {
		return Glance{}, failed("glance at the store", err)
	}
	return g, nil
}
