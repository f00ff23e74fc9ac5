package model

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Basis ties the caller's columns to the working columns z, in which a fit is
// solved and evaluated. z₀ is the hidden ones. Each other zⱼ is column j of the
// model, about its centres if it has any, and then scaled and shifted by its
// axis. The working coefficients are called γ.
type Basis struct {
	Equations // normalised

	// Constant is the column that z₀ stands for, or NoColumn. Its shift is its value, so
	// its own z is all zeros, and a fit solves for z₀ in its place.
	Constant int

	*Conversion // nil if undoing the shifts is all that ToCaller does
}

// Unshifted returns a copy of b, which must have no origins, whose working columns are only scaled.
func (b *Basis) Unshifted() *Basis {
	plain := new(Basis)
	plain.Set(&b.Equations)
	for j := 1; j <= plain.Y(); j++ {
		plain.Sums.SetShift(j, 0)
	}
	return plain
}

// Y is the column that holds y.
func (b *Basis) Y() int { return b.Sums.Y() }

// YAxis says how y is stored.
func (b *Basis) YAxis() gram.Axis { return b.Sums.Axes[b.Y()] }

// Unit is the exponent that turns a length in the units of the sums into the caller's.
func (b *Basis) Unit() int { return b.YAxis().Exp + b.Sums.WeightExp/2 }

// HasConstant reports whether z₀ takes part in the fit, and so can take up the shifts.
func (b *Basis) HasConstant() bool { return b.Constant != NoColumn }

// HasImpliedConstant reports whether z₀ stands for a factor's level that is not constant itself.
func (b *Basis) HasImpliedConstant() bool {
	return b.HasConstant() && b.Model.TermOf(b.Constant).Kind == Factor && b.Sums.Square(b.Constant) != 0
}

// ConstantColumn reports whether z₀ stands for a column that never varies.
func (b *Basis) ConstantColumn() bool { return b.HasConstant() && !b.HasImpliedConstant() }

// TotalSquares returns the variation in y: about its mean if the statistics have a constant, and otherwise about 0.
func (b *Basis) TotalSquares() dd.Num {
	s, y := &b.Sums, b.Y()
	squares := s.At(y, y)
	if _, between, ok := b.betweenLevels(y); ok {
		return squares.Add(between)
	}
	sum := s.At(y, gram.Ones)
	weight := s.At(gram.Ones, gram.Ones)
	switch {
	case b.HasImpliedConstant():
		shift := b.YAxis().Shift
		return squares.Add(sum.Scaled(2).Add(weight.Times(shift)).Times(shift))
	case b.HasConstant():
		return squares.AddMul(sum.Neg(), sum.Div(weight))
	}
	return squares
}
