package fabric

// matchContrast compares the query with the candidates once more, without what they all have in common.
// They share its topic, so what is left is what it asks about that topic.
func (r *ranking) matchContrast(c conn, candidates []candidate) error {
	ids := make([]passageID, len(candidates))
	for n, c := range candidates {
		ids[n] = passageOf(c.Episode, c.Passage)
	}
	var n int
	var v sealed
	var units [][]float32
	var owners []int
	err := c.query(`SELECT j.key, vector FROM json_each(?) j CROSS JOIN vectors ON model = ? AND passage = j.value`, jsonInts(ids), r.meaning.model).
		each(func() error { units, owners = append(units, vector(v).unit()), append(owners, n); return nil }, &n, &v)
	query, mean := r.meaning.unit(), make([]float32, len(r.meaning.vector))
	for _, unit := range units {
		for d, x := range unit {
			mean[d] += x / float32(len(units))
		}
	}
	contrast := make([]float32, len(units))
	for i, unit := range units {
		var dot, square float32
		for d, x := range unit {
			dot, square = dot+(x-mean[d])*(query[d]-mean[d]), square+(x-mean[d])*(x-mean[d])
		}
		contrast[i] = dot / max(sqrt(square), 1e-3)
	}
	standardize(contrast, 0.02)
	for i, n := range owners {
		candidates[n].Score += float64(r.w.contrast * contrast[i])
	}
	return err
}

func (v vector) unit() []float32 {
	unit, norm := make([]float32, len(v)), v.norm()
	for i, x := range v {
		unit[i] = float32(int8(x)) / norm
	}
	return unit
}
