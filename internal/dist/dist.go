// Package dist gives tail areas and quantiles of the normal, t, χ² and F
// distributions, to about 14 digits, down to areas of 1e-300.
//
// Each distribution is a case of the incomplete gamma or beta function, which a
// series or a continued fraction evaluates. Quantiles invert those by Newton's
// method. For likelihoods of censored values, the package also gives the
// logarithms of both tails, and ln Γ.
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
	if !(df > 0) {
		return math.NaN()
	}
	return absT(df).upperTail(math.Abs(t))
}

// Beyond returns the c for which P(|T| > c) = p, for Student's t. With df = +Inf, T is normal.
func Beyond(p, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	return absT(df).quantile(p, upper, 1)
}

// ChiSquareTail returns P(χ² > x).
func ChiSquareTail(x, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	return chiSquare(df).upperTail(x)
}

// ChiSquareBelow returns the x for which P(χ² ≤ x) = p.
func ChiSquareBelow(p, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	return chiSquare(df).quantile(p, lower, df)
}

// ChiSquareAbove returns the x for which P(χ² > x) = p.
func ChiSquareAbove(p, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	return chiSquare(df).quantile(p, upper, df)
}

// FTail returns P(F > f), for df1 degrees of freedom in the numerator and df2 in the denominator.
func FTail(f, df1, df2 float64) float64 {
	if !(df1 > 0 && df2 > 0) {
		return math.NaN()
	}
	return fisher(df1, df2).upperTail(f)
}

// A side is one of the two tails at a point.
type side bool

const (
	lower side = false
	upper side = true
)

func (s side) other() side { return !s }

// tails describes the distribution of a positive variable at a point x.
type tails struct {
	log     dd.Num // ln of one tail's area, which is not near 1
	side    side   // the tail that log describes
	density dd.Num // ln of x times the density
}

// logArea returns ln of the area of either tail.
func (t tails) logArea(s side) dd.Num {
	if s == t.side {
		return t.log
	}
	return dd.Of(math.Log1p(-t.log.Exp()))
}

// A distribution of a positive variable gives its tails at any positive, finite x.
type distribution func(x float64) tails

// absT returns the distribution of |T|, for Student's t. T²/df is the odds of a
// beta(½, df/2) variable, and for df = +Inf, T²/2 is a gamma(½) variable.
func absT(df float64) distribution {
	return func(t float64) (v tails) {
		if math.IsInf(df, 1) {
			t = min(t, 1e9) // the area there is long since 0, and t² cannot overflow
			halfSquare := dd.Product(t, t).Scaled(0.5)
			logHalfSquare := dd.Of(t).Log().Scaled(2).Sub(dd.Ln2)
			v = gammaTails(0.5, halfSquare, logHalfSquare)
		} else {
			v = betaTails(0.5, df/2, dd.Of(1).Div(dd.Of(df)), t, 2)
		}
		v.density = v.density.Add(dd.Ln2) // of t, not of t²
		return v
	}
}

// chiSquare returns the χ² distribution, half of which is a gamma(df/2) variable.
func chiSquare(df float64) distribution {
	return func(x float64) tails {
		x = min(x, 1e200) // long past the last area above 0, and 1/x keeps its digits
		return gammaTails(df/2, dd.Of(x/2), dd.Of(x).Log().Sub(dd.Ln2))
	}
}

// fisher returns the F distribution. F·df1/df2 is the odds of a beta(df1/2, df2/2) variable.
func fisher(df1, df2 float64) distribution {
	return func(f float64) tails {
		return betaTails(df1/2, df2/2, dd.Of(df1).Div(dd.Of(df2)), f, 1)
	}
}

// upperTail returns the area above any x.
func (d distribution) upperTail(x float64) float64 {
	switch {
	case math.IsNaN(x):
		return math.NaN()
	case x <= 0:
		return 1
	case math.IsInf(x, 1):
		return 0
	}
	return d(x).logArea(upper).Exp()
}

// quantile finds the point at which one tail has the area p, by Newton's
// method on ln(area) against ln x. That curve is concave for every
// distribution here, so after the first step the points close in from one side.
func (d distribution) quantile(p float64, s side, start float64) float64 {
	const (
		maxSteps    = 200
		longestStep = 700   // in ln x, so that its exponential is finite
		tolerance   = 4e-15 // the relative change in x at which to stop: a few dozen roundings
	)
	if !(p > 0 && p < 1) {
		return math.NaN()
	}
	if p > 0.5 { // solve for the smaller tail
		p = 1 - p
		s = s.other()
	}
	target := dd.Of(p).Log()
	x := start
	for range maxSteps {
		// The slope of ln(area) against ln x is ±x·density/area.
		t := d(x)
		logArea := t.logArea(s)
		step := target.Sub(logArea).Hi * logArea.Sub(t.density).Exp()
		if s == upper {
			step = -step
			// A light upper tail falls as e^−x or faster: there a step in x overshoots less.
			if step > 1 && x < 100 {
				step = math.Log1p(step)
			}
		}
		next := x * math.Exp(max(-longestStep, min(step, longestStep)))
		if math.Abs(step) < 1 {
			next = x + x*math.Expm1(step) // which keeps the digits of a small step
		}
		if next == 0 || math.IsInf(next, 0) || math.Abs(next-x) <= tolerance*x {
			return next
		}
		x = next
	}
	return x
}
