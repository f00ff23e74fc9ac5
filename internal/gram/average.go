package gram

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// An Averager finds the means of some levels, from blocks in which the rows of each level follow each other.
type Averager struct {
	Magnitudes []int     // for each dense column, about log₂ of its largest value
	Roundings  []float64 // and its Rounding
	Longest    int       // the most rows in a level

	level, rows int
	sparse      Vector
	shares      []Share // room for them
	columns     []Column
	arena       Arena
}

// Reset begins afresh.
func (v *Averager) Reset(a *Absorbed) {
	v.Magnitudes, v.Roundings = Zeroed(v.Magnitudes, len(a.Dense)), Zeroed(v.Roundings, len(a.Dense))
	for k := range v.Magnitudes {
		v.Magnitudes[k] = dd.NoExponent
	}
	v.Longest, v.rows, v.shares = 0, 0, nil
	v.sparse.Reset(a.Dense[len(a.Dense)-1])
}

// Absorb takes in what o has seen of the columns.
func (v *Averager) Absorb(o *Averager) {
	for k := range v.Magnitudes {
		v.Magnitudes[k], v.Roundings[k] = max(v.Magnitudes[k], o.Magnitudes[k]), max(v.Roundings[k], o.Roundings[k])
	}
	v.Longest = max(v.Longest, o.Longest)
}

// Exps returns the scales that keep the means in range.
func (v *Averager) Exps() []int {
	exps := make([]int, len(v.Magnitudes))
	for k, magnitude := range v.Magnitudes {
		if max(magnitude, -magnitude) > 200 {
			exps[k] = roomyExp(magnitude)
		}
	}
	return exps
}

// rescaled returns c with that Exp.
func (a *Arena) rescaled(c Column, exp int) Column {
	for _, part := range [...]*[]float64{&c.Hi, &c.Lo, &c.Tail} {
		if *part != nil && c.Exp != exp {
			*part = Load(&a.Strip().Hi, *part, c.Exp-exp)
		}
	}
	c.Exp = exp
	return c
}

// AddBlock adds b's rows to their levels. It returns false if a value is not finite.
func (v *Averager) AddBlock(a *Absorbed, b *Block) bool {
	v.arena.Reset()
	v.columns = v.columns[:0]
	for k, j := range a.Dense {
		c := b.Columns[j]
		scan := Shift(v.arena.Strip(), c.Hi, 0, 0)
		if !dd.Finite(scan.Squares) && !dd.Finite(Largest(c.Hi)) {
			return false
		}
		v.Magnitudes[k], v.Roundings[k] = max(v.Magnitudes[k], c.Exp+dd.Exponent(scan.Max)), max(v.Roundings[k], c.Rounding)
		v.columns = append(v.columns, v.arena.rescaled(c, a.Exps[k]))
	}
	for i, code := range b.Levels {
		if int(code) != v.level {
			v.Finish(a)
			v.level = int(code)
		}
		v.addRow(a, b, i)
	}
	clear(v.columns)
	return true
}

// addRow sums w·(x − origin) in the place of each offset.
func (v *Averager) addRow(a *Absorbed, b *Block, i int) {
	const heavier = 10 // log₂ of the ratio of weights at which a row takes over as the origin
	level, means, w := &a.Levels[v.level], a.MeansOf(v.level), dd.Of(1)
	exp := 0
	if b.Weights != nil {
		w = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}
		exp = b.WeightExp + dd.Exponent(w.Hi)
	}
	if v.rows == 0 || exp > level.Exp+heavier {
		for k := range means {
			m, x := &means[k], v.columns[k].Hi[i]
			if v.rows > 0 {
				m.Offset = m.Offset.AddMul(level.Weight, dd.Sum(m.Origin, -x)).Ldexp(level.Exp - exp)
			}
			m.Origin = x
		}
		v.sparse.Scale(level.Exp - exp)
		level.Weight, level.Exp = level.Weight.Ldexp(level.Exp-exp), exp
	}
	if b.Weights != nil {
		w = w.Ldexp(b.WeightExp - level.Exp)
	}
	v.rows++
	accumulate(&level.Weight, w.Hi, w.Lo)
	for k := range means {
		m, c := &means[k], &v.columns[k]
		d := dd.Sum(c.Hi[i], -m.Origin)
		if c.Lo != nil {
			d = d.Plus(c.Lo[i])
		}
		if b.Weights != nil {
			d = d.Mul(w)
		}
		accumulate(&m.Offset, d.Hi, d.Lo)
	}
	for f := range b.Factors {
		if j := int(b.Factors[f].Columns[i]); j != Ones {
			v.sparse.Add(j, b.Factors[f].At(i, 0).Mul(w))
		}
	}
}

// Finish ends the latest level.
func (v *Averager) Finish(a *Absorbed) {
	if v.rows == 0 {
		return
	}
	level, means, n := &a.Levels[v.level], a.MeansOf(v.level), len(v.sparse.Support)
	for k := range means {
		means[k].Offset = means[k].Offset.Div(level.Weight)
	}
	if len(v.shares) < n {
		v.shares = make([]Share, min(16*n+len(a.Levels), n+1<<13))
	}
	level.Shares, v.shares = v.shares[:n:n], v.shares[n:]
	slices.Sort(v.sparse.Support)
	for k, j := range v.sparse.Support {
		level.Shares[k] = Share{j, v.sparse.Values[j].Div(level.Weight)}
	}
	v.sparse.Reset(len(v.sparse.Values))
	v.Longest, v.rows = max(v.Longest, v.rows), 0
}
