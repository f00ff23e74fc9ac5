package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// With an absorbed factor the sums are those within its levels. The methods in this file speak of the whole columns,
// whether or not there is one, so that their callers need not ask.

// Absorbs reports whether a factor is absorbed. Its levels take up the centres
// of the columns as a constant does, though the hidden ones have no part in the fit.
func (e *Equations) Absorbs() bool { return e.Absorbed != nil }

// ColumnMean returns the weighted mean of working column j.
func (e *Equations) ColumnMean(j int) float64 {
	if e.Absorbed == nil || j == gram.Ones {
		return e.Sums.Mean(j)
	}
	mean, _ := e.Absorbed.Between(&e.Sums, j)
	return mean.Hi
}

// ColumnCentred returns the sum of squares of working column j about its mean.
func (e *Equations) ColumnCentred(j int) float64 {
	if e.Absorbed == nil || j == gram.Ones {
		return e.Sums.Centred(j)
	}
	_, between := e.Absorbed.Between(&e.Sums, j)
	return e.Sums.Square(j) + between.Hi
}

// ColumnUncentred returns the sum of squares of working column j without its shift.
func (e *Equations) ColumnUncentred(j int) float64 {
	if e.Absorbed == nil || j == gram.Ones {
		return e.Sums.Uncentred(j)
	}
	return e.Absorbed.Uncentred(&e.Sums, j)
}

// Whole returns the equations that there would be if no factor were absorbed: e itself if none is, and otherwise a copy.
func (e *Equations) Whole() *Equations {
	if e.Absorbed == nil {
		return e
	}
	whole := new(Equations)
	whole.Set(e)
	whole.Absorbed = nil
	e.Absorbed.Restore(&whole.Sums)
	return whole
}

// LevelOffsets returns what a block needs for the residuals of the working coefficients gamma: see
// absorb.Factor.Offsets. It is nil unless there are both an absorbed factor and sparse columns.
func (e *Equations) LevelOffsets(gamma []dd.Num) []dd.Num {
	if e.Absorbed == nil {
		return nil
	}
	return e.Absorbed.Offsets(&e.Sums, gamma)
}

// TotalSquares is the variation in y: about its mean if the statistics have a constant, and otherwise about 0.
func (b *Basis) TotalSquares() dd.Num {
	s, y := &b.Sums, b.Y()
	squares, sum, weight := s.At(y, y), s.At(y, gram.Ones), s.At(gram.Ones, gram.Ones)
	switch {
	case b.Absorbs():
		_, between := b.Absorbed.Between(s, y)
		return squares.Add(between)
	case b.Implied():
		shift := b.YAxis().Shift
		return squares.Add(sum.Scaled(2).Add(weight.Times(shift)).Times(shift))
	case b.HasConstant():
		return squares.AddMul(sum.Neg(), sum.Div(weight))
	}
	return squares
}

// codeAbsorbed describes the saved form of the absorbed factor, if the model has one.
func (e *Equations) codeAbsorbed(c *wire.Codec) {
	if e.Model.Effects == 0 || !c.OK() {
		return
	}
	if c.Reading() {
		e.Absorbed = new(absorb.Factor)
	}
	e.Absorbed.Code(c, &e.Sums, e.Model.Effects)
}

// Effects returns the constant of each level of the absorbed factor: its mean y, less the fitted value of its mean row in the caller's columns.
func (b *Basis) Effects(gamma []dd.Num) []float64 {
	weights := append(slices.Clone(gamma), dd.Of(-1)) // of the working columns' means
	if b.Conversion != nil {
		b.ToCaller(weights[:b.Y()])
		// Each of the caller's columns is its working one, and some lower ones. A route has made that differ from γ.
		coef := slices.Clone(weights)
		for _, j := range b.Model.CentredColumns() {
			weights[j] = weights[j].Ldexp(b.Sums.Axes[j].Exp - b.units[j])
			for _, t := range b.Model.fromCentred(nil, j) {
				weights[t.Column] = weights[t.Column].Add(coef[j].Mul(t.Coef).Ldexp(t.Exp + b.Sums.Axes[t.Column].Exp - b.units[j]))
			}
		}
	}
	var means gram.Vector
	effects := make([]float64, b.Model.Effects)
	for level := range effects {
		b.Absorbed.Means(&b.Sums, level, &means)
		v, terms := means.Dot(weights).Add(weights[gram.Ones]), math.Abs(weights[gram.Ones].Hi)
		for _, j := range means.Support {
			terms += math.Abs(means.Values[j].Hi * weights[j].Hi)
		}
		if math.Abs(v.Hi) > 1e-28*terms { // below which it is the rounding of the means
			effects[level] = -dd.Ldexp(v.Hi, b.YAxis().Exp)
		}
	}
	return effects
}
