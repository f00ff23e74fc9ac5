package model

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Row sets v to row i of a block, in the working columns.
func (b *Basis) Row(v *gram.Vector, block *gram.Block, i int) {
	b.Sums.Row(v, block, i)
	b.FollowConstant(v)
}

// FollowConstant completes a row of scaled and shifted columns,
// in which the column that z₀ stands for may hold another value than it did in the fit.
func (b *Basis) FollowConstant(v *gram.Vector) {
	axes := b.Sums.Axes
	z := v.Values
	if !b.ConstantColumn() || z[b.Constant].Hi == 0 {
		return
	}
	v.Fill()
	// The caller's constant column has moved. That adds a multiple of the
	// working row of the point where every other column is 0.
	moved := z[b.Constant].Div(dd.Of(axes[b.Constant].Shift))
	z[gram.Ones] = z[gram.Ones].Add(moved)
	z[b.Constant] = dd.Num{}
	for j := 1; j < b.Y(); j++ {
		if j != b.Constant {
			z[j] = z[j].AddMul(moved, dd.Of(-axes[j].Shift))
		}
	}
	for _, j := range b.Model.CentredColumns() {
		for _, t := range b.lowers[j] {
			if t.Column == gram.Ones {
				z[j] = z[j].Add(moved.Mul(t.Coef).Ldexp(t.Exp))
			}
		}
	}
}

// ContrastRow returns the z for which Σ zⱼ·γⱼ, in the units of y and with its shift, is Σ weights[j]·cⱼ, where the cⱼ
// are the caller's coefficients. The weights are for the model's own columns.
func (b *Basis) ContrastRow(weights []float64) []dd.Num {
	z, unit := make([]dd.Num, b.Y()), make([]dd.Num, b.Y())
	for k := range z {
		clear(unit)
		if k != b.Constant || !b.HasConstant() || b.HasImpliedConstant() {
			unit[k] = dd.Of(1)
		}
		b.ToCaller(unit)
		for j, w := range weights {
			if w != 0 && unit[j+1].Hi != 0 {
				z[k] = z[k].Add(unit[j+1].Times(w).Ldexp(b.Exp(j+1) - b.YAxis().Exp))
			}
		}
	}
	return z
}

// CurveRow appends a curve's working row at x.
func (b *Basis) CurveRow(z []dd.Num, x dd.Num) []dd.Num {
	axes := b.Sums.Axes
	unit := axes[gram.LineX].Exp
	z = append(z, dd.Of(1), dd.Num{}) // z₀, and the constant that it stands for
	t := x.Ldexp(-unit).Plus(dd.Ldexp(-b.CurveCentre(), -unit))
	power := dd.Of(1)
	for j := gram.LineX; j < b.Y(); j++ {
		if h := b.Model.TermOf(j).Harmonic; h != nil {
			z = append(z, dd.Sum(dd.Ldexp(h.At(x), -axes[j].Exp), -axes[j].Shift))
			continue
		}
		power = power.Mul(t)
		z = append(z, power.Ldexp(b.Model.TermOf(j).Power*unit-axes[j].Exp).Plus(-axes[j].Shift))
	}
	return z
}

// CurveCentre is the point about which a curve's powers are taken.
func (b *Basis) CurveCentre() float64 {
	if b.Model.Origins == nil {
		return 0
	}
	return b.Model.Centres[gram.LineX]
}

// CurveMoments returns the weighted mean and standard deviation of a curve's x.
func (b *Basis) CurveMoments() (mean dd.Num, sd float64) {
	offset, sd, _ := b.Moments(gram.LineX)
	return offset.Plus(b.CurveCentre()), sd
}
