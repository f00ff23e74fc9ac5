package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// This file holds what the package knows of an absorbed factor. With one, the sums are those within its levels.
// The methods here speak of the whole columns, whether or not there is one, so that their callers need not ask.

// Absorbs reports whether a factor is absorbed. Its levels take up the centres
// of the columns as a constant does, though the hidden ones have no part in the fit.
func (e *Equations) Absorbs() bool { return e.Absorbed != nil }

// takesUpShifts reports whether the fit has something to take up the shifts and centres of its columns: a constant, or
// the levels of an absorbed factor.
func (b *Basis) takesUpShifts() bool { return b.HasConstant() || b.Absorbs() }

// ColumnMean returns the weighted mean of working column j.
func (e *Equations) ColumnMean(j int) float64 {
	if mean, _, ok := e.betweenLevels(j); ok {
		return mean.Hi
	}
	return e.Sums.Mean(j)
}

// ColumnCentred returns the sum of squares of working column j about its mean.
func (e *Equations) ColumnCentred(j int) float64 {
	if _, between, ok := e.betweenLevels(j); ok {
		return e.Sums.Square(j) + between.Hi
	}
	return e.Sums.Centred(j)
}

// ColumnUncentred returns the sum of squares of working column j without its shift.
func (e *Equations) ColumnUncentred(j int) float64 {
	if e.Absorbed == nil || j == gram.Ones {
		return e.Sums.Uncentred(j)
	}
	return e.Absorbed.Uncentred(&e.Sums, j)
}

// Whole returns the equations that there would be if no factor were absorbed.
// That is e itself if none is, and otherwise a copy.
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

// betweenLevels returns what working column j has lost to the absorbed factor: its mean, and the sum of squares of the
// levels' means about that. It reports false if the column has lost nothing.
func (e *Equations) betweenLevels(j int) (mean, squares dd.Num, ok bool) {
	if e.Absorbed == nil || j == gram.Ones {
		return mean, squares, false
	}
	mean, squares = e.Absorbed.Between(&e.Sums, j)
	return mean, squares, true
}

// LevelOffsets returns what a block needs for the residuals of the working coefficients gamma: see
// absorb.Factor.Offsets. It is nil unless there are both an absorbed factor and sparse columns.
func (e *Equations) LevelOffsets(gamma []dd.Num) []dd.Num {
	if e.Absorbed == nil {
		return nil
	}
	return e.Absorbed.Offsets(&e.Sums, gamma)
}

// codeAbsorbed describes the saved form of the absorbed factor, if the model has one.
func (e *Equations) codeAbsorbed(c *wire.Codec) {
	if e.Model.AbsorbedLevels == 0 || !c.OK() {
		return
	}
	if c.Reading() {
		e.Absorbed = new(absorb.Factor)
	}
	e.Absorbed.Code(c, &e.Sums, e.Model.AbsorbedLevels)
}

// Effects returns the constant of each level of the absorbed factor: its mean y, less the fitted value of its mean row
// in the caller's columns.
func (b *Basis) Effects(gamma []dd.Num) []float64 {
	// An effect below this share of the sizes of its terms is the rounding error of the means, and is given as 0.
	const roundingOfMeans = 1e-28
	weights := b.effectWeights(gamma)
	var means gram.Vector
	effects := make([]float64, b.Model.AbsorbedLevels)
	for level := range effects {
		b.Absorbed.Means(&b.Sums, level, &means)
		v := means.Dot(weights).Add(weights[gram.Ones])
		size := math.Abs(weights[gram.Ones].Hi)
		for _, j := range means.Support {
			size += math.Abs(means.Values[j].Hi * weights[j].Hi)
		}
		if math.Abs(v.Hi) > roundingOfMeans*size {
			effects[level] = -dd.Ldexp(v.Hi, b.YAxis().Exp)
		}
	}
	return effects
}

// effectWeights returns the weights, with y's last, that turn a level's means of the working columns into its effect,
// negated.
func (b *Basis) effectWeights(gamma []dd.Num) []dd.Num {
	weights := append(slices.Clone(gamma), dd.Of(-1))
	if b.Conversion == nil {
		return weights
	}
	b.ToCaller(weights[:b.Y()])
	// Each of the caller's columns is its working one, and some lower ones. A route has made that differ from γ.
	coef := slices.Clone(weights)
	axes := b.Sums.Axes
	for _, j := range b.Model.CentredColumns() {
		weights[j] = weights[j].Ldexp(axes[j].Exp - b.units[j])
		for _, t := range b.Model.fromCentred(nil, j) {
			part := coef[j].Mul(t.Coef).Ldexp(t.Exp + axes[t.Column].Exp - b.units[j])
			weights[t.Column] = weights[t.Column].Add(part)
		}
	}
	return weights
}

// Absorbed returns the term of the absorbed factor, or −1.
func (terms Terms) Absorbed() int {
	for t := range terms {
		if terms[t].Kind == Absorbed {
			return t
		}
	}
	return -1
}

// absorbedLevels returns how many levels the absorbed factor has, or 0 if there is none.
func (terms Terms) absorbedLevels() int {
	if t := terms.Absorbed(); t >= 0 {
		return len(terms[t].Levels)
	}
	return 0
}

// SupplyConstant reports whether the terms have a constant, or an absorbed factor whose levels do the work of one.
func (terms Terms) SupplyConstant() bool { return terms.Has(Constant) || terms.Has(Absorbed) }

// allHaveColumns reports whether the columns say all that the terms do, as none is absorbed.
func (terms Terms) allHaveColumns() bool { return !terms.Has(Absorbed) }

// secondAbsorbed reports whether term t is an absorbed factor that comes after another, which no design can have.
func (terms Terms) secondAbsorbed(t int) bool {
	return terms[t].Kind == Absorbed && terms.Absorbed() != t
}

// Constants is 1 if the statistics take the model to have a constant, and otherwise 0.
// As in R, an implied one does not count.
func (b *Basis) Constants() int {
	if b.ConstantColumn() || b.Absorbs() {
		return 1
	}
	return 0
}
