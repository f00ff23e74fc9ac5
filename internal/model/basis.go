package model

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Basis ties the caller's columns to the working columns z, in which a fit is
// solved and evaluated. z₀ is the hidden ones. Each other zⱼ is column j of the
// model, centred if it is part of a polynomial, and then scaled and shifted by
// its axis. The working coefficients are called γ.
type Basis struct {
	Equations     // normalised
	Constant  int // the column that z₀ stands for, or NoColumn
}

// Y is the column that holds y.
func (b *Basis) Y() int { return b.Sums.Y() }

// YAxis says how y is stored.
func (b *Basis) YAxis() gram.Axis { return b.Sums.Axes[b.Y()] }

// Unit is the exponent that turns a length in the units of the sums into the caller's.
func (b *Basis) Unit() int { return b.YAxis().Exp + b.Sums.WeightExp/2 }

// HasConstant reports whether z₀ takes part in the fit, and so can take up the shifts.
func (b *Basis) HasConstant() bool { return b.Constant != NoColumn }

// Implied reports whether z₀ stands for a factor's level that is not constant itself.
func (b *Basis) Implied() bool {
	return b.HasConstant() && b.Model.TermOf(b.Constant).Kind == Factor && b.Sums.Square(b.Constant) != 0
}

// Constants is 1 if the statistics take the model to have a constant, and otherwise 0. As in R, an implied one does not count.
func (b *Basis) Constants() int {
	if !b.HasConstant() || b.Implied() {
		return 0
	}
	return 1
}

// scaleOf returns the exponent of a unit in which p's x and centre are about 1 or less.
func (b *Basis) scaleOf(p *Polynomial) int {
	return max(dd.Exponent(p.Centre), b.Sums.Axes[p.Powers[0]].Exp)
}

// ToCaller rewrites the combination Σ v[j]·zⱼ in the caller's columns, in place:
// v[j]·2^Exp(j) then multiplies column j.
func (b *Basis) ToCaller(v []dd.Num) { b.toCaller(v, false) }

// ErrorsToCaller is ToCaller for bounds on errors, so nothing cancels.
func (b *Basis) ErrorsToCaller(v []dd.Num) { b.toCaller(v, true) }

// CoefToCaller is ToCaller for a fit's γ, which are those of y less its shift.
func (b *Basis) CoefToCaller(v []dd.Num) {
	if b.HasConstant() {
		v[gram.Ones] = v[gram.Ones].Plus(b.YAxis().Shift)
	}
	b.ToCaller(v)
}

func (b *Basis) toCaller(v []dd.Num, magnitudes bool) {
	if !b.HasConstant() {
		return
	}
	negated := func(x float64) dd.Num {
		if magnitudes {
			return dd.Of(math.Abs(x))
		}
		return dd.Of(-x)
	}
	axes, constant := b.Sums.Axes, &v[gram.Ones]
	for j := 1; j < len(v); j++ {
		if axes[j].Shift != 0 && v[j].Hi != 0 {
			*constant = constant.AddMul(v[j], negated(axes[j].Shift))
		}
	}
	for i := range b.Model.Polynomials {
		p := &b.Model.Polynomials[i]
		unit := b.scaleOf(p)
		for k, j := range p.Powers {
			v[j] = v[j].Ldexp((k+1)*unit - axes[j].Exp)
		}
		// Horner's rule, repeated, expands the powers of x − centre.
		minus := negated(dd.Ldexp(p.Centre, -unit))
		for sweep := range p.Powers {
			for k := len(p.Powers) - 1; k >= sweep; k-- {
				lower, term := p.Base, v[p.Powers[k]]
				if k > 0 {
					lower = p.Powers[k-1]
				} else {
					term = term.Ldexp(axes[lower].Exp)
				}
				v[lower] = v[lower].AddMul(minus, term)
			}
		}
	}
	if b.Implied() {
		for j, to := b.Model.WholeFactor(); j < to; j++ {
			v[j] = v[j].Add(constant.Ldexp(axes[j].Exp))
		}
	} else {
		if value := axes[b.Constant].Shift; value != 1 {
			*constant = constant.Div(negated(-value))
		}
		v[b.Constant] = v[b.Constant].Add(*constant)
	}
	*constant = dd.Num{}
}

// Exp returns the power of two that turns entry j of ToCaller into a coefficient.
func (b *Basis) Exp(j int) int {
	for i := range b.Model.Polynomials {
		p := &b.Model.Polynomials[i]
		for k, column := range p.Powers {
			if column == j {
				return b.YAxis().Exp - (k+1)*b.scaleOf(p)
			}
		}
	}
	return b.YAxis().Exp - b.Sums.Axes[j].Exp
}

// Headroom is the exponent by which standard errors are held down while they change
// basis. Far from a polynomial's centre they grow as its coefficients do.
const Headroom = 400

// CovarianceToCaller returns B·C·Bᵀ·4^−Headroom in old's memory, for C by rows and B the map of ToCaller.
func (b *Basis) CovarianceToCaller(old, covariance []dd.Num) []dd.Num {
	n, c := b.Y(), gram.Zeroed(old, len(covariance))
	for k, v := range covariance {
		c[k] = v.Ldexp(-2 * Headroom)
	}
	for range 2 {
		for i := range n {
			b.ToCaller(c[i*n : i*n+n])
		}
		for i := range n {
			for j := range i {
				c[i*n+j], c[j*n+i] = c[j*n+i], c[i*n+j]
			}
		}
	}
	return c
}

// Lengths sets least and most to bounds on the lengths of the caller's columns, in the units of ToCaller.
func (b *Basis) Lengths(least, most []float64) {
	s := &b.Sums
	for j := 1; j < b.Y(); j++ {
		least[j] = math.Sqrt(s.Uncentred(j))
		most[j] = least[j]
	}
	for i := range b.Model.Polynomials {
		p := &b.Model.Polynomials[i]
		_, _, weight := p.Moments(s)
		unit, root := b.scaleOf(p), math.Sqrt(max(weight, 0x1p-1000))
		centre := math.Abs(dd.Ldexp(p.Centre, -unit))
		for k, j := range p.Powers {
			// In the norm of order 2k, ‖x‖ is within ‖t‖ of the centre (Minkowski). It is also at least
			// √(mean² + sd²), which is above 0.85·centre while the centre is within sd/2 of the mean.
			power := float64(k + 1)
			t := math.Exp2((math.Log2(least[j]/root)+float64(s.Axes[j].Exp))/power - float64(unit))
			least[j] = root * math.Pow(max(0.85*centre, t-centre), power)
			most[j] = root * math.Pow(centre+t, power)
		}
	}
}

// Row returns row i of a block in the working columns, in z's memory.
func (b *Basis) Row(z []dd.Num, block *gram.Block, i int) []dd.Num {
	axes := b.Sums.Axes
	z = append(z[:0], dd.Of(1))
	for j := 1; j < b.Y(); j++ {
		z = append(z, block.Columns[j].At(i, axes[j]))
	}
	if b.Constants() == 0 || z[b.Constant].Hi == 0 {
		return z
	}
	// The caller's constant column has moved. That adds a multiple of the
	// working row of the point where every other column is 0.
	moved := z[b.Constant].Div(dd.Of(axes[b.Constant].Shift))
	z[gram.Ones], z[b.Constant] = z[gram.Ones].Add(moved), dd.Num{}
	for j := 1; j < b.Y(); j++ {
		if j != b.Constant {
			z[j] = z[j].AddMul(moved, dd.Of(-axes[j].Shift))
		}
	}
	for _, p := range b.Model.Polynomials {
		if p.Base != gram.Ones {
			continue
		}
		unit, power := axes[p.Powers[0]].Exp, moved
		for k, j := range p.Powers {
			power = power.Times(dd.Ldexp(-p.Centre, -unit))
			z[j] = z[j].Add(power.Ldexp((k+1)*unit - axes[j].Exp))
		}
	}
	return z
}

// CurveRow appends a curve's working row at x.
func (b *Basis) CurveRow(z []dd.Num, x dd.Num) []dd.Num {
	axes, unit := b.Sums.Axes, b.Sums.Axes[gram.LineX].Exp
	z = append(z, dd.Of(1), dd.Num{})
	t, power := x.Ldexp(-unit).Plus(dd.Ldexp(-b.curveCentre(), -unit)), dd.Of(1)
	for j := gram.LineX; j < b.Y(); j++ {
		power = power.Mul(t)
		z = append(z, power.Ldexp(b.Model.TermOf(j).Power*unit-axes[j].Exp).Plus(-axes[j].Shift))
	}
	return z
}

func (b *Basis) curveCentre() float64 {
	if len(b.Model.Polynomials) == 0 {
		return 0
	}
	return b.Model.Polynomials[0].Centre
}

// CurveMoments returns the weighted mean and standard deviation of a curve's x.
func (b *Basis) CurveMoments() (mean, sd float64) {
	offset, sd, _ := Polynomial{Powers: []int{gram.LineX}}.Moments(&b.Sums)
	return offset.Plus(b.curveCentre()).Hi, sd
}
