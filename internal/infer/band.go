package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// This file has the confidence band of a straight line, and finds where the line and its edges reach a given value.

// invertLine returns the x at which a line has the value y, with Fieller's interval for a y that has the
// standard deviation sigma. If the slope may be 0, the interval is infinite both ways.
func (f *Fit) invertLine(y, level, sigma float64) (x, lo, hi float64, err error) {
	const mostSigma = 1e100 // in the units of the sums; the band's products of a larger one could overflow
	s := &f.solution
	nan := math.NaN()
	target := dd.Of(y)
	if s.Model.Form.LogY() {
		target = dd.Of(kernel.Log(y))
	}
	gap := f.lineGap(dd.Num{}, target)
	slope := s.Gamma[gram.LineX]
	z := gap.Neg().Div(slope) // the working abscissa of the crossing

	// place returns the caller's x at the working distance d from the crossing.
	place := func(d float64) float64 {
		v := dd.Of(d)
		if dd.Finite(d) {
			v = f.abscissaOf(z.Plus(d))
		}
		if s.Model.Form == model.PowerForm {
			return v.Exp()
		}
		return v.Hi + 0
	}
	switch {
	case slope.Hi == 0 && gap.Hi == 0:
		return nan, nan, nan, fmt.Errorf("%w: the curve is flat, and has the value %v at every x",
			check.ErrSingular, y)
	case !dd.Finite(z.Hi) || !dd.Finite(place(0)):
		return nan, nan, nan, noCrossing(y)
	}
	sigma = dd.Ldexp(sigma, -s.YAxis().Exp)
	b := f.bandAt(z, level, sigma)
	lo, hi = b.meets(0, slope.Hi)
	if slope.Hi*slope.Hi <= b.v2 || sigma > mostSigma {
		lo, hi = math.Inf(-1), math.Inf(1)
	}
	return place(0), place(lo), place(hi), nil
}

// lineGap returns a line's value at the working abscissa z, less a target, in the units of the sums.
func (f *Fit) lineGap(z, target dd.Num) dd.Num {
	s := &f.solution
	value := s.Gamma[gram.Ones].AddMul(s.Gamma[gram.LineX], z)
	return value.Sub(target.Ldexp(-s.YAxis().Exp).Plus(-s.YAxis().Shift))
}

// abscissaOf undoes the shift and the scale of a line's working abscissa z.
func (f *Fit) abscissaOf(z dd.Num) dd.Num {
	axis := f.solution.Sums.Axes[gram.LineX]
	return z.Plus(axis.Shift).Ldexp(axis.Exp).Plus(f.solution.CurveCentre())
}

// A band is the confidence band about a line. At the distance d from some point, its squared half-width is
//
//	v0 + 2·v1·d + v2·d²
type band struct {
	critical   float64 // the standard errors in a half-width
	v0, v1, v2 float64
	det        float64 // v0·v2 − v1², computed in double-double because it cancels
}

// bandAt returns the band of a line, with distances measured from the working abscissa z. It is the band of a
// new observation with the standard deviation sigma, or of the mean if sigma is 0.
func (f *Fit) bandAt(z dd.Num, level, sigma float64) band {
	u := f.uncertainty()
	df := u.df // which the slope may set, as the band reaches beyond z
	if f.hasOwnDF() {
		row := make([]dd.Num, f.solution.Y())
		row[gram.Ones], row[gram.LineX] = dd.Of(1), z
		df = min(df, f.dfAt(&gram.Vector{Values: row}))
	}
	critical := dist.Critical(level, df)
	width := u.scale.Ldexp(u.exp).Times(critical)
	factor := width.Mul(width)
	if u.hidesSome() {
		factor = dd.Of(math.NaN())
	}
	g := u.inverse.Matrix()
	g00 := g[0].Mul(factor).Plus(sigma * critical * sigma * critical)
	g01 := g[gram.LineX].Mul(factor)
	g11 := g[gram.LineX*f.solution.Y()+gram.LineX].Mul(factor)
	v1 := g01.AddMul(g11, z)
	return band{
		critical: critical,
		v0:       g00.AddMul(g01.Add(v1), z).Hi,
		v1:       v1.Hi,
		v2:       g11.Hi,
		det:      g00.Mul(g11).Sub(g01.Mul(g01)).Hi,
	}
}

// squareAt returns the squared half-width at the distance d, as two parts that cannot cancel.
func (b band) squareAt(d float64) float64 {
	fromNarrowest := d + b.v1/b.v2
	return b.det/b.v2 + b.v2*fromNarrowest*fromNarrowest
}

// meets returns the two distances d, in order, at which an edge of the band about the line gap + slope·d is
// 0. They are NaN if no edge ever is.
func (b band) meets(gap, slope float64) (first, second float64) {
	// (gap + slope·d)² = v0 + 2·v1·d + v2·d² is the quadratic a·d² + 2·half·d + c = 0.
	a := slope*slope - b.v2
	half := gap*slope - b.v1
	c := gap*gap - b.v0
	discriminant := slope*slope*b.v0 - 2*gap*slope*b.v1 + gap*gap*b.v2 - b.det // without the parts that cancel
	q := -(half + math.Copysign(math.Sqrt(discriminant), half))
	if q == 0 {
		return 0, 0
	}
	return min(q/a, c/q), max(q/a, c/q)
}
