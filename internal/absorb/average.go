package absorb

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// An Averager fills in some of a factor's levels, from blocks in which the rows of each level follow each other.
type Averager struct {
	factor *Factor

	// What it has seen of the columns.
	magnitudes []int     // for each dense column, about log₂ of its largest value
	roundings  []float64 // and its gram.Column.Rounding
	longest    int       // the most rows in a level

	// The level in hand.
	level  int
	rows   int
	sparse gram.Vector // Σ w·x for the sparse columns

	room    []gram.Entry // for the shares of the levels to come
	columns []gram.Column
	arena   gram.Arena
}

// Reset begins afresh, on the levels of f.
func (v *Averager) Reset(f *Factor) {
	v.factor = f
	v.magnitudes = gram.Zeroed(v.magnitudes, len(f.dense))
	for k := range v.magnitudes {
		v.magnitudes[k] = dd.NoExponent
	}
	v.roundings = gram.Zeroed(v.roundings, len(f.dense))
	v.longest = 0
	v.rows = 0
	v.room = nil
	v.sparse.Reset(f.dense[len(f.dense)-1])
}

// Merge ends the work of o, which has had other levels of the same factor, and takes in what it has seen of the columns.
func (v *Averager) Merge(o *Averager) {
	o.endLevel()
	o.factor, o.room = nil, nil // as o may outlive the fit
	for k := range v.magnitudes {
		v.magnitudes[k] = max(v.magnitudes[k], o.magnitudes[k])
		v.roundings[k] = max(v.roundings[k], o.roundings[k])
	}
	v.longest = max(v.longest, o.longest)
}

// Exps returns a scale for each dense column that keeps its means in range. It is 0 unless the values are extreme.
func (v *Averager) Exps() []int {
	const extreme = 200 // log₂ of a value
	exps := make([]int, len(v.magnitudes))
	for k, magnitude := range v.magnitudes {
		if max(magnitude, -magnitude) > extreme {
			exps[k] = gram.RoomyExp(magnitude)
		}
	}
	return exps
}

// AddBlock adds b's rows, which have these levels. Its only error is gram.ErrNotFinite.
func (v *Averager) AddBlock(b *gram.Block, levels []int32) error {
	v.arena.Reset()
	v.columns = v.columns[:0]
	for k, j := range v.factor.dense {
		c := b.Columns[j]
		scan := gram.Shift(v.arena.Strip(), c.Hi, 0, 0)
		if !dd.Finite(scan.Squares) && !dd.Finite(gram.Largest(c.Hi)) {
			return gram.ErrNotFinite
		}
		v.magnitudes[k] = max(v.magnitudes[k], c.Exp+dd.Exponent(scan.Max))
		v.roundings[k] = max(v.roundings[k], c.Rounding)
		v.columns = append(v.columns, rescaled(c, v.factor.exps[k], &v.arena))
	}
	for i, level := range levels {
		if int(level) != v.level {
			v.endLevel()
			v.level = int(level)
		}
		v.addRow(b, i)
	}
	clear(v.columns)
	return nil
}

// addRow adds row i to the level in hand. Until the level ends, each offset holds Σ w·(x − origin).
func (v *Averager) addRow(b *gram.Block, i int) {
	const heavier = 10 // log₂ of the ratio of weights at which a row takes over as the origin
	level, means := &v.factor.levels[v.level], v.factor.meansOf(v.level)
	w, exp := dd.Of(1), 0
	if b.Weights != nil {
		w = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}
		exp = b.WeightExp + dd.Exponent(w.Hi)
	}
	if v.rows == 0 || exp > level.exp+heavier {
		v.moveOrigins(i, exp)
	}
	if b.Weights != nil {
		w = w.Ldexp(b.WeightExp - level.exp)
	}
	v.rows++
	gram.Accumulate(&level.weight, w.Hi, w.Lo)
	for k := range means {
		m, c := &means[k], &v.columns[k]
		d := dd.Sum(c.Hi[i], -m.origin)
		if c.Lo != nil {
			d = d.Plus(c.Lo[i])
		}
		if b.Weights != nil {
			d = d.Mul(w)
		}
		gram.Accumulate(&m.offset, d.Hi, d.Lo)
	}
	for f := range b.Factors {
		if j := int(b.Factors[f].Columns[i]); j != gram.Ones {
			v.sparse.Add(j, b.Factors[f].At(i, 0).Mul(w))
		}
	}
}

// moveOrigins makes row i the origin of the level in hand, and 2^exp the unit of its weights.
func (v *Averager) moveOrigins(i, exp int) {
	level, means := &v.factor.levels[v.level], v.factor.meansOf(v.level)
	by := level.exp - exp
	for k := range means {
		m, x := &means[k], v.columns[k].Hi[i]
		if v.rows > 0 {
			m.offset = m.offset.AddMul(level.weight, dd.Sum(m.origin, -x)).Ldexp(by)
		}
		m.origin = x
	}
	v.sparse.Scale(by)
	level.weight = level.weight.Ldexp(by)
	level.exp = exp
}

// endLevel turns the sums of the level in hand into means.
func (v *Averager) endLevel() {
	if v.rows == 0 {
		return
	}
	f := v.factor
	weight, means := f.levels[v.level].weight, f.meansOf(v.level)
	for k := range means {
		means[k].offset = means[k].offset.Div(weight)
	}

	n := len(v.sparse.Support)
	if len(v.room) < n { // one allocation serves many levels
		v.room = make([]gram.Entry, min(16*n+len(f.levels), n+1<<13))
	}
	shares := v.room[:n:n]
	v.room = v.room[n:]
	slices.Sort(v.sparse.Support)
	for k, j := range v.sparse.Support {
		shares[k] = gram.Entry{Column: j, Value: v.sparse.Values[j].Div(weight)}
	}
	f.shares[v.level] = shares

	v.sparse.Reset(len(v.sparse.Values))
	v.longest = max(v.longest, v.rows)
	v.rows = 0
}
