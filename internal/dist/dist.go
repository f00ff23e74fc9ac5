// Package dist gives tail areas and quantiles of the normal, t, χ² and F
// distributions, to about 14 digits, down to areas of 1e-300.
//
// A small tail is computed directly, never as 1 − p, and its logarithm is
// carried in double-double: at 1e9 degrees of freedom the terms of that
// logarithm are near 1e10, and cancel.
//
// An argument that is out of range gives NaN.
package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// TwoSided returns P(|T| > |t|) for Student's t. With df = +Inf, T is normal.
func TwoSided(t, df float64) float64 {
	if p, ok := quickTwoSided(math.Abs(t), df); ok {
		return p
	}
	return upperTail(absT(df), df > 0, math.Abs(t))
}

// Beyond returns the c for which P(|T| > c) = p. With df = +Inf, T is normal.
func Beyond(p, df float64) float64 { return quantile(absT(df), df > 0, p, true, 1) }

// ChiSquareTail returns P(χ² > x).
func ChiSquareTail(x, df float64) float64 { return upperTail(chiSquare(df), df > 0, x) }

// ChiSquareBelow returns the x for which P(χ² ≤ x) = p.
func ChiSquareBelow(p, df float64) float64 { return quantile(chiSquare(df), df > 0, p, false, df) }

// ChiSquareAbove returns the x for which P(χ² > x) = p.
func ChiSquareAbove(p, df float64) float64 { return quantile(chiSquare(df), df > 0, p, true, df) }

// FTail returns P(F > f).
func FTail(f, df1, df2 float64) float64 {
	return upperTail(func(f float64) tails {
		return betaTails(df1/2, df2/2, dd.Of(df1).Div(dd.Of(df2)), f, 1)
	}, df1 > 0 && df2 > 0, f)
}

// tails describes the distribution of a positive variable at a point x.
type tails struct {
	log     dd.Num // ln of one tail's area, which is not near 1
	upper   bool   // which tail that is
	density dd.Num // ln of x times the density
}

// side returns ln of the upper or the lower tail's area.
func (t tails) side(upper bool) dd.Num {
	if upper == t.upper {
		return t.log
	}
	return dd.Of(math.Log1p(-t.log.Exp()))
}

type distribution func(x float64) tails

func absT(df float64) distribution {
	return func(t float64) (v tails) {
		if math.IsInf(df, 1) {
			t = min(t, 1e9)
			v = gammaTails(0.5, dd.Product(t, t).Scaled(0.5), dd.Of(t).Log().Scaled(2).Sub(dd.Ln2))
		} else {
			v = betaTails(0.5, df/2, dd.Of(1).Div(dd.Of(df)), t, 2)
		}
		v.density = v.density.Add(dd.Ln2) // of t, not of t²
		return v
	}
}

func chiSquare(df float64) distribution {
	return func(x float64) tails {
		x = min(x, 1e200) // long past the last area above 0, and 1/x keeps its digits
		return gammaTails(df/2, dd.Of(x/2), dd.Of(x).Log().Sub(dd.Ln2))
	}
}

func upperTail(d distribution, valid bool, x float64) float64 {
	switch {
	case !valid || math.IsNaN(x):
		return math.NaN()
	case x <= 0:
		return 1
	case math.IsInf(x, 1):
		return 0
	}
	return d(x).side(true).Exp()
}

// quantile finds the point at which one tail has the area p, by Newton's
// method on ln(area) against ln x. That curve is concave for every
// distribution here, so after the first step the points close in from one side.
func quantile(d distribution, valid bool, p float64, upper bool, x float64) float64 {
	if !valid || !(p > 0 && p < 1) {
		return math.NaN()
	}
	if p > 0.5 {
		p, upper = 1-p, !upper
	}
	target := dd.Of(p).Log()
	for range 200 {
		t := d(x)
		area := t.side(upper)
		step := target.Sub(area).Hi * area.Sub(t.density).Exp()
		if upper {
			// A light upper tail falls as e^−x or faster: there a step in x overshoots less.
			if step = -step; step > 1 && x < 100 {
				step = math.Log1p(step)
			}
		}
		next := x * math.Exp(max(-700, min(step, 700)))
		if math.Abs(step) < 1 {
			next = x + x*math.Expm1(step)
		}
		if next == 0 || math.IsInf(next, 0) || math.Abs(next-x) <= 4e-15*x {
			return next
		}
		x = next
	}
	return x
}
