package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
)

// This file turns estimates into tests and intervals. Wald's interval is a coefficient ± a critical value times its
// standard error. A fit may change it in these ways, which apply in this order:
//
//	its degrees of freedom, and a widening:  Widened, SmallSample.Widen, or each coefficient's own from a sandwich
//	its scale, and a bend in its profile:    Shaped, or the reach of a derived estimate
//	a second centre:                         WithFree
//	the values that are possible:            Within

// Widened returns e with tests and intervals that take each standard error times a factor, which may be +Inf.
func (e Estimates) Widened(factor float64) Estimates {
	e.widening = factor
	return e
}

// Shaped returns e with a shape for the interval of each coefficient, or with nil for none. It keeps the list.
func (e Estimates) Shaped(shapes []Shape) Estimates {
	e.shapes = shapes
	return e
}

// ShapedLater returns e with shapes whose bends are costly, and are not found until an interval or the saved form is
// asked for. later returns e with the true bends, and must be safe for concurrent use.
func (e Estimates) ShapedLater(later func() Estimates) Estimates {
	e.later = later
	return e
}

// shapeOf returns the shape of the interval of coefficient j.
func (e Estimates) shapeOf(j int) Shape {
	if e.shapes == nil {
		return Shape{}
	}
	return e.shapes[j]
}

// boundsOf returns the values between which coefficient j lies.
func (e Estimates) boundsOf(j int) (lower, upper float64) {
	if e.lower == nil {
		return math.Inf(-1), math.Inf(1)
	}
	return e.lower[j], e.upper[j]
}

// Within returns e with intervals that are cut off at these bounds, which it keeps. The truth
// lies within them, so an interval loses none of its coverage. A bound may be infinite.
func (e Estimates) Within(lower, upper []float64) Estimates {
	e.lower, e.upper = lower, upper
	return e
}

// WithFree returns e with the coefficients of the fit without its bounds, which may be nil. Each interval then spans
// one about the coefficient and one about the free coefficient, and each test agrees with that. It keeps the list.
func (e Estimates) WithFree(free []float64) Estimates {
	e.free = free
	return e
}

// span returns the lesser and the greater of coefficient j and of any free one, within the bounds.
func (e Estimates) span(j int) (least, most float64) {
	if e.free == nil {
		return e.coef[j], e.coef[j]
	}
	lower, upper := e.boundsOf(j)
	return max(min(e.coef[j], e.free[j]), lower), min(max(e.coef[j], e.free[j]), upper)
}

// dfOf returns the degrees of freedom for the test and the interval of coefficient j.
func (e Estimates) dfOf(j int) float64 {
	if e.eachDF == nil {
		return e.df
	}
	return e.eachDF[j]
}

func (e Estimates) isPositive(j int) bool { return e.shapeOf(j).Domain == Positive }

// TValues returns each coefficient over its standard error.
func (e Estimates) TValues() []float64 {
	t := e.Coef()
	for j, se := range e.stdErr {
		if e.free != nil {
			least, most := e.span(j)
			t[j] = max(least, min(0, most))
		}
		t[j] /= se * cmp.Or(e.widening, 1)
		if se == 0 && slices.ContainsFunc(e.stdErr, func(se float64) bool { return se > 0 }) {
			t[j] = math.NaN() // it was fixed, and not estimated
		}
		if e.isPositive(j) {
			t[j] = math.NaN()
		}
	}
	return t
}

// PValues returns the two-sided p-value for each coefficient being 0.
func (e Estimates) PValues() []float64 {
	p := e.TValues()
	for j, t := range p {
		p[j] = dist.TwoSided(t, e.dfOf(j))
	}
	return p
}

// CoefIntervals returns a confidence interval for each coefficient.
func (e Estimates) CoefIntervals(level float64) (lo, hi []float64) {
	if e.later != nil {
		return e.later().CoefIntervals(level)
	}
	lo, hi = e.Coef(), e.StdErr()
	critical := dist.Critical(level, e.df)
	for j := range e.coef {
		if e.eachDF != nil {
			critical = dist.Critical(level, e.eachDF[j])
		}
		lo[j], hi[j] = e.endAt(j, -critical), e.endAt(j, critical)
		if e.free != nil {
			least, most := e.span(j)
			lo[j], hi[j] = lo[j]+(least-e.coef[j]), hi[j]+(most-e.coef[j])
		}
		lower, upper := e.boundsOf(j)
		lo[j], hi[j] = max(lo[j], lower), min(hi[j], upper)
	}
	return lo, hi
}

// endAt returns the end of the interval of coefficient j at a critical value, which is negative for the lower end.
// It allows for the widening and the shape, but not for a free fit, and may be beyond the bounds.
func (e Estimates) endAt(j int, critical float64) float64 {
	switch {
	case e.reach.below != nil && critical < 0:
		return e.coef[j] - distanceAt(e.reach.below, -critical, e.df)
	case e.reach.above != nil && critical > 0:
		return e.coef[j] + distanceAt(e.reach.above, critical, e.df)
	}
	lower, upper := e.boundsOf(j)
	return e.shapeOf(j).end(e.coef[j], e.stdErr[j]*cmp.Or(e.widening, 1), critical, lower, upper)
}
