package fabric

import (
	"math"
	"slices"
)

// A vector has one signed byte for each dimension. Its scale is lost, which a cosine does not need.
type vector []byte

func quantize(v []float32) vector {
	scale := 127 / max(slices.Max(v), -slices.Min(v), 1e-30)
	q := make(vector, len(v))
	for i, x := range v {
		q[i] = byte(int8(math.Round(float64(x * scale))))
	}
	return q
}

// cosine is 0 for vectors of different sizes.
func (v vector) cosine(w vector) float32 {
	if len(v) != len(w) {
		return 0
	}
	var vw, vv, ww int
	for i := range v {
		x, y := int(int8(v[i])), int(int8(w[i]))
		vw, vv, ww = vw+x*y, vv+x*x, ww+y*y
	}
	return float32(float64(vw) / max(math.Sqrt(float64(vv)*float64(ww)), 1))
}

// A meaning is a query's vector, and the model that it belongs to. Model 0 has no vectors to compare.
type meaning struct {
	vector
	model int64
	inSQL bool // sqlite-vec does the comparing
}

// A scored is a passage with a similarity or a score.
type scored struct {
	passage passageID
	score   float32
}

// similarities compares m with every passage of the episodes that a subquery selects.
func (c conn) similarities(m meaning, fn func(scored), episodes string, arg any) error {
	if m.model == 0 {
		return nil
	}
	from := ` FROM (` + episodes + `) e CROSS JOIN vectors
		ON model = ?2 AND passage BETWEEN e.id << ?3 AND ((e.id + 1) << ?3) - 1`
	var row scored
	if m.inSQL {
		return c.query(`SELECT passage, coalesce(1 - vec_distance_cosine(vec_int8(vector), vec_int8(?4)), 0.0)`+from, arg, m.model, passageBits, []byte(m.vector)).
			each(func() error { fn(row); return nil }, &row.passage, &row.score)
	}
	var v sealed
	return c.query(`SELECT passage, vector`+from, arg, m.model, passageBits).
		each(func() error { fn(scored{row.passage, m.cosine(vector(v))}); return nil }, &row.passage, &v)
}
