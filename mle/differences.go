package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/trust"
)

// A stencil is a difference formula, in units of its step.
type stencil struct{ multiples, first, second []float64 }

// stencils are those of the orders 2, 4, 6 and 8: first on both sides, and then on one.
var stencils = func() (all [2][4]stencil) {
	for side, multiples := range [][]float64{trust.Central, trust.OneSided} {
		for k := range all[side] {
			s := stencil{multiples[:2*k+2], make([]float64, 2*k+2), make([]float64, 2*k+2)}
			trust.Weights(s.first, s.second, s.multiples)
			all[side][k] = s
		}
	}
	return all
}()

// An axis is what has been learnt about differences in one parameter.
type axis struct {
	span     float64 // the change in it that changes the log-likelihood by about its own size
	step     float64 // a power of two, so that the points are exact; negative to go down from a bound
	oneSided bool
	rises    [8]float64 // of the log-likelihood, at the points of the last formula
}

func (a *axis) stencil(order int) *stencil {
	if a.oneSided {
		return &stencils[1][order/2-1]
	}
	return &stencils[0][order/2-1]
}

// derivatives returns the first two, in units of the step.
func (a *axis) derivatives(order int) (first, second float64) {
	s := a.stencil(order)
	return kernel.Inner(s.first, a.rises[:]), kernel.Inner(s.second, a.rises[:])
}

// rise returns the change in the log-likelihood for a change in parameters i and j.
func (c *climb) rise(i int, di float64, j int, dj float64) float64 {
	copy(c.moved, c.at)
	c.moved[i] += di
	c.moved[j] += dj
	value, _ := c.logLik(c.moved)
	return value.Sub(c.value).Hi
}

// sample takes the points of a formula in parameter j, about h apart and within the bounds. It reports whether all are finite.
func (c *climb) sample(j, order int, h float64) bool {
	a, below, above := &c.axes[j], c.at[j]-c.lower[j], c.upper[j]-c.at[j]
	h = min(h, max(below, above)/float64(order))
	a.step = dd.Ldexp(1, dd.Exponent(max(h, 4*dd.U*math.Abs(c.at[j]), 1e-300)))
	if a.oneSided = min(below, above) < a.step*float64(order)/2; a.oneSided && above < below {
		a.step = -a.step
	}
	for k, m := range a.stencil(order).multiples {
		if a.rises[k] = c.rise(j, m*a.step, j, 0); !dd.Finite(a.rises[k]) {
			return false
		}
	}
	return true
}

// measure searches for the step that suits central differences in parameter j, and finds its span.
func (c *climb) measure(j int) bool {
	const share = 2e-4 // of the span, whose square is far above the rounding and far below 1
	a, least, most := &c.axes[j], 0.0, c.widest
	for range 60 {
		h := share * a.span
		if !c.sample(j, 2, h) {
			most, a.span = a.span/4, a.span/16
			continue
		}
		first, second := a.derivatives(2)
		span := min(most, math.Abs(a.step)*min(math.Sqrt(c.size/math.Abs(second)), 30*c.size/math.Abs(first)), 1000*a.span)
		if span > a.span {
			least = a.span
		} else if span <= least { // too far, after too near
			most, span = a.span, math.Sqrt(least)*math.Sqrt(a.span)
		}
		near := span < 8*a.span && a.span < 8*span
		if a.span = span; near {
			return true
		}
	}
	return dd.Finite(a.rises[0] + a.rises[1])
}

// sharpen samples parameter j for the formula of order 8, with a step at which its error is lost in the rounding.
// Successive orders differ by about a fixed factor, which tells the error of the last.
func (c *climb) sharpen(j int) bool {
	a, noise := &c.axes[j], 4*dd.U*c.size
	best, least := *a, math.Inf(1)
	for h, tries := a.span/64, 0; tries < 12; h, tries = h/4, tries+1 {
		if !c.sample(j, 8, h) {
			continue
		}
		d4, _ := a.derivatives(4)
		d6, _ := a.derivatives(6)
		d8, _ := a.derivatives(8)
		miss := math.Abs(d8 - d6)
		if ratio := 2 * miss / math.Abs(d6-d4); ratio < 1 {
			miss *= ratio
		}
		if total := (miss + noise) / math.Abs(a.step); total < least {
			best, least = *a, total
		} else if total > 30*least {
			break
		}
		if miss <= 4*noise {
			break
		}
	}
	*a = best
	return dd.Finite(least)
}

// differentiate sets the gradient and the information in the free parameters, in units of their spans, by formulas of order 2 or 8.
func (c *climb) differentiate(order int) bool {
	n := len(c.at)
	for _, j := range c.free {
		if order == 2 && !c.measure(j) || order > 2 && !c.sharpen(j) {
			return false
		}
		first, second := c.axes[j].derivatives(order)
		c.gradient[j], c.information[j*n+j] = first, -second
	}
	// The second derivative along a diagonal holds the mixed one. Shorter steps make up for a lower order.
	order, share := min(order, 6), 0.5
	for k, j := range c.free {
		for _, i := range c.free[:k] {
			diagonal := axis{oneSided: c.axes[i].oneSided || c.axes[j].oneSided}
			for l, m := range diagonal.stencil(order).multiples {
				diagonal.rises[l] = c.rise(i, m*share*c.axes[i].step, j, m*share*c.axes[j].step)
			}
			_, second := diagonal.derivatives(order)
			c.information[j*n+i] = (-second/(share*share) - c.information[i*n+i] - c.information[j*n+j]) / 2
		}
	}
	for k, j := range slices.Backward(c.free) {
		per := c.axes[j].span / c.axes[j].step
		c.gradient[j] *= per / c.size
		for _, i := range c.free[:k+1] {
			v := c.information[j*n+i] / c.size * per * (c.axes[i].span / c.axes[i].step)
			if c.information[j*n+i], c.information[i*n+j] = v, v; !dd.Finite(v) {
				return false
			}
		}
	}
	return true
}
