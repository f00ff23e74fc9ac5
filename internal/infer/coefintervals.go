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
//	its degrees of freedom, and a widening:  SmallSample.Widen, or each coefficient's own from a sandwich
//	the scale on which it is symmetric:      Positive, Shares, or a Skew
//	a lower end that reaches further:        ReachingDown
//	a second centre:                         WithFree
//	the values that are possible:            Within

// Positive returns e with some coefficients marked as always above 0. Their intervals are made on the log
// scale, and they have no test of being 0.
func (e Estimates) Positive(which []bool) Estimates {
	e.positive = which
	return e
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
	least, most = min(e.coef[j], e.free[j]), max(e.coef[j], e.free[j])
	if e.lower != nil {
		least, most = max(least, e.lower[j]), min(most, e.upper[j])
	}
	return least, most
}

// Shares returns e, which has bounds, with some coefficients marked as lying strictly between theirs, as a
// probability does. Their intervals are made on the scale of the log odds of that share of the way.
func (e Estimates) Shares(which []bool) Estimates {
	e.share = which
	return e
}

// ReachingDown returns e with the lower end of each interval moved that many times as many standard errors from its
// coefficient. It is for an error that the standard error leaves out, and that can only have raised the estimate.
func (e Estimates) ReachingDown(times []float64) Estimates {
	e.down = times
	return e
}

// interval returns the interval of coefficient j on its own scale, for a critical value, whatever its bounds.
func (e Estimates) interval(j int, critical float64) (lo, hi float64) {
	coef, se := e.coef[j], e.stdErr[j]*cmp.Or(e.widening, 1)
	switch {
	case e.share != nil && e.share[j]:
		return e.shareInterval(j, critical*se)
	case e.isPositive(j):
		var bend float64 // of the logarithm
		if e.skews != nil {
			bend = e.skews[j].Bend
		}
		return coef / math.Exp(stretch(critical, -bend)*(se/coef)), coef * math.Exp(stretch(critical, bend)*(se/coef))
	case e.skews != nil && e.skews[j] != Skew{}:
		return e.skews[j].end(coef, se, -critical), e.skews[j].end(coef, se, critical)
	}
	half := float64(critical * se)
	return coef - half, coef + half
}

// shareInterval returns the interval of coefficient j on the scale of the log odds, for that half-width on its own.
func (e Estimates) shareInterval(j int, half float64) (lo, hi float64) {
	below, above := e.coef[j]-e.lower[j], e.upper[j]-e.coef[j]
	factor := math.Exp(half/below + half/above)
	return e.lower[j] + (below+above)/(1+above/below*factor), e.upper[j] - (below+above)/(1+below/above*factor)
}

// dfOf returns the degrees of freedom for the test and the interval of coefficient j.
func (e Estimates) dfOf(j int) float64 {
	if e.eachDF == nil {
		return e.df
	}
	return e.eachDF[j]
}

func (e Estimates) isPositive(j int) bool { return e.positive != nil && e.positive[j] }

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
	lo, hi = e.Coef(), e.StdErr()
	critical := dist.Critical(level, e.df)
	for j := range e.coef {
		if e.eachDF != nil {
			critical = dist.Critical(level, e.eachDF[j])
		}
		lo[j], hi[j] = e.interval(j, critical)
		if e.down != nil {
			lo[j], _ = e.interval(j, critical*e.down[j])
		}
		if e.free != nil {
			least, most := e.span(j)
			lo[j], hi[j] = lo[j]+(least-e.coef[j]), hi[j]+(most-e.coef[j])
		}
		if e.lower != nil {
			lo[j], hi[j] = max(lo[j], e.lower[j]), min(hi[j], e.upper[j])
		}
	}
	return lo, hi
}
