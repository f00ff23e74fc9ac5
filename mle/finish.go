package mle

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/report"
)

// finish drives the gradient to 0, and checks that the point is an isolated maximum. It returns the
// covariance by rows and in units of the spans, which is 0 for a parameter that is fixed or at a bound.
func (c *climb) finish() (covariance []float64, err error) {
	n := len(c.at)
	covariance = make([]float64, n*n)
	for rounds, before := 0, math.Inf(1); len(c.free) > 0; rounds++ {
		if !c.differentiate(8) {
			return nil, errStalled
		}
		c.findMoving()
		if len(c.moving) == 0 {
			return covariance, nil
		}
		if math.IsInf(c.solve(0), 1) {
			return nil, c.undetermined()
		}
		length, promised := c.propose()
		inflation := c.inflation()
		if inflation > 30 && !c.whitened {
			if covariance := c.finishWhitened(); covariance != nil {
				return covariance, nil
			}
		}
		if !(inflation < 1e9) { // as the second derivatives have 9 to 11 digits
			return nil, c.undetermined()
		}
		if length < 2e-14 { // which is the rounding of the gradient
			break
		}
		value, size := c.logLik(c.moved)
		gain := value.Sub(c.value).Hi
		if (!(gain > -1e-12*c.size) || length > before/2) && promised*c.size < 1e-13*c.unit+1e-20*c.size {
			break // the steps are rounding
		} else if !(gain > -1e-12*c.size) {
			return nil, errStalled
		} else if rounds == 12 {
			return nil, errRunaway
		}
		if c.at, c.moved, c.value, c.size, before = c.moved, c.at, value, size, length; length*inflation < 3e-8 {
			break // the information was taken near enough for 7 digits of its inverse
		}
	}
	for k, j := range c.moving {
		column := c.step[:len(c.moving)]
		clear(column)
		column[k] = 1
		c.factors.Solve(column)
		for l, i := range c.moving {
			covariance[j*n+i] = column[l] / c.size
		}
		if !c.levelsOff && !c.falls(j, covariance[j*n:j*n+n]) {
			return nil, fmt.Errorf("%w: the likelihood does not fall as %q moves on, so that has no estimate", lsq.ErrSingular, c.names[j])
		}
	}
	return covariance, nil
}

// inflation returns the most by which the other parameters multiply the variance of one.
func (c *climb) inflation() (most float64) {
	variances := c.step[:len(c.moving)]
	c.factors.Diagonal(variances)
	for k, j := range c.moving {
		most = max(most, variances[k]*c.information[j*len(c.at)+j])
	}
	return most
}

// falls reports whether the log-likelihood falls for a tenth of a standard error each way in parameter j, with the others following.
// That tells a maximum from a slope that levels off.
func (c *climb) falls(j int, covariance []float64) bool {
	const share = 0.1
	drop := max(c.unit*share*share/2, 1e4*dd.U*c.size)
	for _, sign := range [...]float64{+1, -1} {
		for i, v := range covariance {
			c.moved[i] = c.at[i] + sign*math.Sqrt(2*drop/covariance[j])*v*c.axes[i].span
		}
		if c.within(c.moved) {
			if value, _ := c.logLik(c.moved); value.Sub(c.value).Hi > -drop/100 {
				return false
			}
		}
	}
	return true
}

// undetermined names the parameters in the flattest direction, which a slightly damped inverse is largest in.
func (c *climb) undetermined() error {
	which := c.moving
	for lambda := 1e-9; lambda < 1e-4; lambda *= 10 {
		if !math.IsInf(c.solve(lambda), 1) {
			variances := make([]float64, len(c.moving))
			c.factors.Diagonal(variances)
			largest := slices.Max(variances)
			which = slices.DeleteFunc(slices.Clone(c.moving), func(j int) bool { return variances[slices.Index(c.moving, j)] < largest/1000 })
			return fmt.Errorf("%w: the data does not determine %s, or cannot tell those apart", lsq.ErrSingular, report.List(c.names, which))
		}
	}
	return fmt.Errorf("%w: the search ends at a point that is no maximum in %s", lsq.ErrNoConvergence, report.List(c.names, which))
}

// finishWhitened finishes along directions in which the information is about the identity. Where parameters are
// strongly correlated, differences along each in turn say too little of the direction in which they offset each other.
func (c *climb) finishWhitened() []float64 {
	n, m := len(c.at), len(c.moving)
	from, directions := slices.Clone(c.at), make([][]float64, m)
	for k := range directions {
		directions[k] = make([]float64, n)
		for l, v := range c.factors.Root(k) {
			directions[k][c.moving[l]] = v
		}
	}
	place := func(t []float64) []float64 {
		at := make([]float64, n)
		for k, direction := range directions {
			kernel.AddScaled(at, t[k], direction)
		}
		for j := range at {
			at[j] = from[j] + at[j]*c.axes[j].span
		}
		return at
	}
	s := c.surface
	s.lower, s.upper, s.whitened = slices.Repeat([]float64{math.Inf(-1)}, m), slices.Repeat([]float64{math.Inf(1)}, m), true
	s.logLik = c.through(place)
	inner := newClimb(s, make([]float64, m), func(int) float64 { return 1 })
	innerCovariance, err := inner.finish()
	if err != nil {
		return nil
	}
	c.at, c.value = place(inner.at), inner.value
	covariance := make([]float64, n*n)
	for k, direction := range directions {
		mixed := make([]float64, n)
		for l, other := range directions {
			kernel.AddScaled(mixed, innerCovariance[k*m+l], other)
		}
		for j, v := range direction {
			kernel.AddScaled(covariance[j*n:j*n+n], v, mixed)
		}
	}
	return covariance
}

// through returns the log-likelihood in other coordinates, which place turns into the surface's own. It is NaN beyond the bounds.
func (s *surface) through(place func(t []float64) []float64) func(t []float64) (dd.Num, float64) {
	return func(t []float64) (dd.Num, float64) {
		if at := place(t); s.within(at) {
			return s.logLik(at)
		}
		return dd.Of(math.NaN()), 0
	}
}

func (s *surface) within(at []float64) bool {
	for j, v := range at {
		if !(v >= s.lower[j] && v <= s.upper[j]) {
			return false
		}
	}
	return true
}
