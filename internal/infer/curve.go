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
)

// These methods evaluate a fit of y against one x.

// At returns the value of the curve at x, in the units of y.
func (f *Fit) At(x float64) float64 {
	t := f.Abscissa(x)
	if f == None || math.IsNaN(t.Hi) {
		return math.NaN()
	}
	var few [8]dd.Num
	v := f.fitted(&gram.Vector{Values: f.solution.CurveRow(few[:0], t)}, dd.Num{})
	if !dd.Finite(v.Hi) { // far out the leading term decides, as plain arithmetic finds
		v = dd.Num{}
		for _, a := range slices.Backward(f.solution.Own()) {
			if v.Hi != 0 {
				v.Hi *= t.Hi
			}
			v.Hi += a
		}
	}
	return f.ordinate(v)
}

// Abscissa leads from x to the scale of the fit.
func (f *Fit) Abscissa(x float64) dd.Num {
	if f.solution.Model.Form == model.PowerForm {
		x = kernel.Log(x)
	}
	return dd.Of(x)
}

// ordinate leads from the scale of the fit to y.
func (f *Fit) ordinate(v dd.Num) float64 {
	if f.solution.Model.Form.LogY() {
		return v.Exp()
	}
	return v.Hi + 0
}

// fitted returns the value of the fit at the working row z, in a level with that mean y. A value that is
// lost in the rounding of its own terms, 12u² for the sum and 4u² for z, is 0.
func (f *Fit) fitted(row *gram.Vector, level dd.Num) dd.Num {
	y := f.solution.YAxis()
	z, sum, terms := row.Values, level.Plus(y.Shift), 0.0
	for j, g := range f.solution.Gamma {
		if g.Hi != 0 && z[j].Hi != 0 {
			sum, terms = sum.AddMul(g, z[j]), terms+math.Abs(g.Hi*z[j].Hi)
		}
	}
	if math.Abs(sum.Hi) < 16*dd.U2*terms {
		return dd.Num{}
	}
	return sum.Ldexp(y.Exp)
}

// MeanInterval returns the interval for the mean at the abscissa t, or NaN if there is none.
func (f *Fit) MeanInterval(t dd.Num, level float64) (lo, hi float64) {
	return f.interval(t, level, nil)
}

// PredictionInterval returns that for a new observation.
func (f *Fit) PredictionInterval(t dd.Num, level float64, choice *rows.Choice) (lo, hi float64) {
	scatter, err := NewScatter(choice, 1, f.solution.KnownScale, f.solution.SkipsMissing, f.Score().Sigma())
	if err != nil {
		return math.NaN(), math.NaN()
	}
	return f.interval(t, level, scatter)
}

// interval keeps the fitted value in two parts, since an exponential magnifies its rounding.
func (f *Fit) interval(t dd.Num, level float64, scatter Scatter) (lo, hi float64) {
	if f == None || !dd.Finite(t.Hi) {
		return math.NaN(), math.NaN()
	}
	var few [2][8]dd.Num
	u, z, work := f.uncertainty(), gram.Vector{Values: f.solution.CurveRow(few[0][:0], t)}, few[1][:0]
	if u.Breaks(&z, &work) != model.NoColumn {
		return math.NaN(), math.NaN()
	}
	v, sd := f.fitted(&z, dd.Num{}), u.fittedError(&f.solution, &z, dd.Num{}, &work)
	if scatter != nil {
		sd = math.Hypot(sd, scatter(0))
	}
	half := float64(dist.Critical(level, u.df) * sd)
	if math.IsInf(half, 0) {
		return f.ordinate(dd.Of(-half)), half
	}
	return f.ordinate(v.Plus(-half)), f.ordinate(v.Plus(half))
}
