package fabric

import (
	"context"
	"errors"
)

// An Era lasts from one [Store.Forget] to the next, in every process. What was read in an earlier era may
// be gone, so it must not be used or written back.
type Era int64

// ErrForgotten is returned by a write whose context is from an earlier era; see [During].
var ErrForgotten = errors.New("something was forgotten in the meantime")

// Era returns the present era.
func (s *Store) Era(ctx context.Context) (era Era, err error) {
	err = s.read(ctx, func(c conn) (err error) { era, err = c.era(); return err })
	return era, failed("read the store's era", err)
}

func (c conn) era() (era Era, err error) {
	_, err = c.query(`SELECT era FROM vault`).one(&era)
	return era, err
}

type eraKey struct{}

// During returns a context under which the store refuses every write once era is over.
func During(ctx context.Context, era Era) context.Context {
	return context.WithValue(ctx, eraKey{}, era)
}

func (c conn) checkEra(ctx context.Context) error {
	then, bound := ctx.Value(eraKey{}).(Era)
	if !bound {
		return nil
	}
	now, err := c.era()
	if err == nil && now != then {
		return ErrForgotten
	}
	return err
}
