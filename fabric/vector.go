package fabric

import (
	"errors"
	"math"
	"slices"
	"time"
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

// dot is 0 for vectors of different sizes.
func (v vector) dot(w vector) float32 {
	if len(v) != len(w) {
		return 0
	}
	sum := 0
	for ; len(v) >= 4 && len(w) >= 4; v, w = v[4:], w[4:] {
		sum += int(int8(v[0]))*int(int8(w[0])) + int(int8(v[1]))*int(int8(w[1])) + int(int8(v[2]))*int(int8(w[2])) + int(int8(v[3]))*int(int8(w[3]))
	}
	for i := range v {
		sum += int(int8(v[i])) * int(int8(w[i]))
	}
	return float32(sum)
}

// norm is at least 1, so that it can divide.
func (v vector) norm() float32 { return max(sqrt(v.dot(v)), 1) }

func (v vector) cosine(w vector) float32 { return v.dot(w) / v.norm() / w.norm() }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// standardize turns values into standard scores. Differences well below least do not count for much.
func standardize(values []float32, least float32) {
	var mean, variance float32
	for _, x := range values {
		mean += x / float32(len(values))
	}
	for _, x := range values {
		variance += (x - mean) * (x - mean) / float32(len(values))
	}
	for i, x := range values {
		values[i] = (x - mean) / max(sqrt(variance), least)
	}
}

// A meaning is a query's vector, and the model that it belongs to. Model 0 has no vectors to compare.
type meaning struct {
	vector
	model int64
	inSQL bool         // sqlite-vec does the comparing
	words []wordVector // the query's words, each alone
	until time.Time    // when scanning must stop
}

// errSlowScan ends a scan of vectors, and leaves the search to keywords.
var errSlowScan = errors.New("comparing vectors took too long")

func (m meaning) overdue() error {
	if time.Now().After(m.until) {
		return errSlowScan
	}
	return nil
}

// A scored is a passage with a similarity or a score.
type scored struct {
	passage passageID
	score   float32
}

// similarities compares m with every passage of episodes that has a vector.
func (c conn) similarities(m meaning, episodes []EpisodeID) ([]scored, error) {
	return c.compare(m, `passage BETWEEN j.value << ?4 AND ((j.value + 1) << ?4) - 1`, jsonInts(episodes), passageBits)
}

// compare compares m with the vectors that a condition finds for each value j of a list.
func (c conn) compare(m meaning, condition, list string, more ...any) (all []scored, err error) {
	from := ` FROM json_each(?1) j CROSS JOIN vectors ON model = ?2 AND ` + condition
	args := append([]any{list, m.model, []byte(m.vector)}, more...)
	var row scored
	if m.inSQL {
		err = c.query(`SELECT passage, coalesce(1 - vec_distance_cosine(vec_int8(vector), vec_int8(?3)), 0.0)`+from, args...).
			each(func() error { all = append(all, row); return m.overdue() }, &row.passage, &row.score)
		return all, err
	}
	var v sealed
	norm := m.norm()
	err = c.query(`SELECT passage, vector`+from+` WHERE ?3 NOTNULL`, args...).each(func() error {
		all = append(all, scored{row.passage, m.dot(vector(v)) / norm / vector(v).norm()})
		return m.overdue()
	}, &row.passage, &v)
	return all, err
}
