package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file evaluates a curve: a fit of y against one x.

// stackColumns is the length of a curve's working row that needs no allocation.
const stackColumns = 8

// At is [Fit.At], which a [Quick] can answer without becoming a fit, unless the value overflows. It also goes straight
// to the parabola that a fit has found, as the calls on the way would take as long as the arithmetic.
func (h *Handle) At(x float64, pool *solve.Pool) float64 {
	var p parabola
	switch {
	case h == nil:
	case h.quick != nil:
		p = h.quick.parabola()
	case h.fit != nil:
		if found := h.fit.short.Load(); found != nil {
			p = *found
		}
	}
	if p.gamma != nil {
		t := dd.Sum(abscissa(p.form, x), -p.shiftX)
		if v := parabolaAt(p.gamma, p.shiftY, t); dd.Finite(v.Hi) {
			return ordinate(p.form, v)
		}
	}
	return h.Values(pool).At(x)
}

// At returns the value of the curve at x, in the units of y.
func (f *Fit) At(x float64) float64 {
	t := f.Abscissa(x)
	if f == None || math.IsNaN(t.Hi) {
		return math.NaN()
	}
	v := f.value(t)
	if !dd.Finite(v.Hi) {
		// Double-double has overflowed. So far out the leading term decides, and float64 gets its sign right.
		v = dd.Num{Hi: horner(f.solution.OwnCoef(), t.Hi)}
	}
	return f.ordinate(v)
}

// value returns the curve at the abscissa t, on the scale that it was fitted on.
func (f *Fit) value(t dd.Num) dd.Num {
	if p := f.parabola(); p.gamma != nil {
		if v := p.at(t); dd.Finite(v.Hi) {
			return v
		}
	}
	var room [stackColumns]dd.Num
	return f.fitted(&gram.Vector{Values: f.solution.CurveRow(room[:0], t)}, dd.Num{})
}

// horner returns Σ coef[k]·xᵏ in float64. Leading zeros are skipped, so x may be infinite.
func horner(coef []float64, x float64) (sum float64) {
	for _, a := range slices.Backward(coef) {
		if sum != 0 {
			sum *= x
		}
		sum += a
	}
	return sum
}

// Abscissa returns x on the scale that the curve was fitted on: ln x for a power law, and otherwise x.
func (f *Fit) Abscissa(x float64) dd.Num { return dd.Of(abscissa(f.solution.Model.Form, x)) }

func abscissa(form model.Form, x float64) float64 {
	if form == model.PowerForm {
		return kernel.Log(x)
	}
	return x
}

// ordinate returns the y for a value on the scale that the curve was fitted on, which may be ln y.
func (f *Fit) ordinate(v dd.Num) float64 { return ordinate(f.solution.Model.Form, v) }

func ordinate(form model.Form, v dd.Num) float64 {
	if form.LogY() {
		return v.Exp()
	}
	return v.Hi + 0 // adding 0 turns −0 into 0
}

// valueRounding is the share of its terms below which a value is lost in their rounding error: 12u² for the sum, and
// 4u² for the row.
const valueRounding = 16 * dd.U2

// fitted returns the value of the fit at a working row, plus a constant that is in the units of the sums. A
// value that is lost in the rounding error of its own terms is 0.
func (f *Fit) fitted(row *gram.Vector, constant dd.Num) dd.Num {
	return fittedAt(&f.solution.Basis, f.solution.Gamma, row, constant)
}

// fittedAt is [Fit.fitted] for any working coefficients gamma. It reads only the filled entries of the row.
//
// The sum is in float64, with a second one beside it for what each step loses and for the low parts. The two are joined
// only at the end, so that no step waits for the rounding error of the one before.
func fittedAt(basis *model.Basis, gamma []dd.Num, row *gram.Vector, constant dd.Num) dd.Num {
	y := basis.YAxis()
	z := row.Values
	sum := constant.Plus(y.Shift)
	terms := 0.0
	for _, j := range row.Filled() {
		if g := gamma[j]; g.Hi != 0 {
			product := dd.Product(g.Hi, z[j].Hi)
			lows := float64(g.Lo*z[j].Hi) + float64(g.Hi*z[j].Lo)
			next := dd.Sum(sum.Hi, product.Hi)
			sum = dd.Num{Hi: next.Hi, Lo: sum.Lo + (next.Lo + (product.Lo + lows))}
			terms += math.Abs(product.Hi)
		}
	}
	sum = dd.Sum(sum.Hi, sum.Lo)
	if math.Abs(sum.Hi) < valueRounding*terms {
		return dd.Num{}
	}
	return sum.Ldexp(y.Exp)
}

// MeanInterval returns the interval for the mean at the abscissa t, or NaN if there is none.
func (f *Fit) MeanInterval(t dd.Num, level float64) (lo, hi float64) {
	return f.interval(t, level, nil)
}

// PredictionInterval returns the interval for a new observation at the abscissa t, or NaN if there is none.
// The choice holds the observation's weight or sigma, if it has one.
func (f *Fit) PredictionInterval(t dd.Num, level float64, choice *rows.Choice) (lo, hi float64) {
	scatter, err := NewScatter(choice, 1, f.solution.KnownScale, f.solution.SkipsMissing, f.noiseSigma())
	if err != nil {
		return math.NaN(), math.NaN()
	}
	return f.interval(t, level, scatter)
}

// interval returns the interval at the abscissa t: for a new observation with the given scatter, or for the
// mean if the scatter is nil. The fitted value stays in double-double, since an exponential magnifies its
// rounding error.
func (f *Fit) interval(t dd.Num, level float64, scatter Scatter) (lo, hi float64) {
	if f == None || !dd.Finite(t.Hi) {
		return math.NaN(), math.NaN()
	}
	if f.free() != nil {
		return f.freeInterval(t, level, scatter)
	}
	var room [2][stackColumns]dd.Num
	z := gram.Vector{Values: f.solution.CurveRow(room[0][:0], t)}
	work := room[1][:0]
	u := f.uncertainty()
	if u.inverse.Breaks(&z, &work) != model.NoColumn {
		return math.NaN(), math.NaN()
	}
	v := f.fitted(&z, dd.Num{})
	sd := f.widenedStdErr(&z, dd.Num{}, level, &work)
	if scatter != nil {
		sd = f.newSampleSD(&z, sd, scatter(0), &work)
	}
	half := float64(dist.Critical(level, u.usualDF) * sd)
	if math.IsInf(half, 0) {
		return f.ordinate(dd.Of(-half)), half
	}
	return f.ordinate(v.Plus(-half)), f.ordinate(v.Plus(half))
}
