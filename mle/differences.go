package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/trust"
)

// The orders of the finite differences. A formula of order k takes k points besides the centre.
const (
	lowOrder  = 2 // on the way to a maximum
	highOrder = 8 // for the last steps, and for the covariance
)

// A stencil is a difference formula: its points in multiples of the step, and their weights in two derivatives.
type stencil struct{ multiples, first, second []float64 }

// The stencils of the orders 2, 4, 6 and 8.
var (
	centralStencils  = newStencils(trust.Central)
	oneSidedStencils = newStencils(trust.OneSided)
)

func newStencils(multiples []float64) (all [highOrder / 2]stencil) {
	for k := range all {
		order := 2*k + 2
		all[k] = stencil{multiples[:order], make([]float64, order), make([]float64, order)}
		trust.Weights(all[k].first, all[k].second, all[k].multiples)
	}
	return all
}

// An axis is what has been learnt about differences in one parameter.
type axis struct {
	span     float64 // the change in the parameter that changes the log-likelihood by about its own size
	step     float64 // a power of two, so that the points are exact; negative to go down from a bound
	oneSided bool
	rises    [highOrder]float64 // of the log-likelihood, at the points of the last stencil
}

func (a *axis) stencil(order int) *stencil {
	if a.oneSided {
		return &oneSidedStencils[order/2-1]
	}
	return &centralStencils[order/2-1]
}

// derivatives returns the first and second derivatives by the stencil of that order, in units of the step.
func (a *axis) derivatives(order int) (first, second float64) {
	s := a.stencil(order)
	return kernel.Inner(s.first, a.rises[:]), kernel.Inner(s.second, a.rises[:])
}

// differentiate sets the gradient and the information in the free parameters, by differences of lowOrder or
// highOrder. It reports whether they are finite.
func (s *search) differentiate(order int) bool {
	chooseStep := s.chooseLowOrderStep
	if order == highOrder {
		chooseStep = s.chooseHighOrderStep
	}
	for _, j := range s.free {
		if !chooseStep(j) {
			return false
		}
		first, second := s.axes[j].derivatives(order)
		s.gradient[j] = first
		s.information[j*len(s.at)+j] = -second
	}
	s.findMixedDerivatives(min(order, 6))
	return s.scaleDerivatives()
}

// findMixedDerivatives fills the information below its diagonal, in units of the steps. The second derivative along
// the diagonal of two axes is the sum of their own and twice the mixed one.
func (s *search) findMixedDerivatives(order int) {
	const share = 0.5 // of each step: shorter steps make up for an order below highOrder
	n := len(s.at)
	for k, j := range s.free {
		for _, i := range s.free[:k] {
			diagonal := axis{oneSided: s.axes[i].oneSided || s.axes[j].oneSided}
			for l, m := range diagonal.stencil(order).multiples {
				diagonal.rises[l] = s.rise(i, m*share*s.axes[i].step, j, m*share*s.axes[j].step)
			}
			_, second := diagonal.derivatives(order)
			s.information[j*n+i] = (-second/(share*share) - s.information[i*n+i] - s.information[j*n+j]) / 2
		}
	}
}

// scaleDerivatives turns derivatives of logLik by steps into those of logLik/size by
// spans, and makes the information symmetric. It reports whether the information is finite.
func (s *search) scaleDerivatives() bool {
	n := len(s.at)
	for k, j := range slices.Backward(s.free) {
		stepsPerSpan := s.axes[j].span / s.axes[j].step
		s.gradient[j] *= stepsPerSpan / s.size
		for _, i := range s.free[:k+1] {
			v := s.information[j*n+i] / s.size * stepsPerSpan * (s.axes[i].span / s.axes[i].step)
			s.information[j*n+i], s.information[i*n+j] = v, v
			if !dd.Finite(v) {
				return false
			}
		}
	}
	return true
}

// rise returns the change in the log-likelihood when parameter i changes by di, and parameter j by dj.
func (s *search) rise(i int, di float64, j int, dj float64) float64 {
	copy(s.trial, s.at)
	s.trial[i] += di
	s.trial[j] += dj
	value, _ := s.objective.logLik(s.trial)
	return value.Sub(s.value).Hi
}

// evaluateStencil takes the points of a stencil in parameter j, about h apart and within the bounds.
// It reports whether the log-likelihood is finite at all of them.
func (s *search) evaluateStencil(j, order int, h float64) bool {
	a := &s.axes[j]
	below, above := s.at[j]-s.objective.lower[j], s.objective.upper[j]-s.at[j]
	h = min(h, max(below, above)/float64(order))
	a.step = dd.Ldexp(1, dd.Exponent(max(h, 4*dd.U*math.Abs(s.at[j]), 1e-300)))
	a.oneSided = min(below, above) < a.step*float64(order)/2
	if a.oneSided && above < below {
		a.step = -a.step
	}
	for k, m := range a.stencil(order).multiples {
		a.rises[k] = s.rise(j, m*a.step, j, 0)
		if !dd.Finite(a.rises[k]) {
			return false
		}
	}
	return true
}

// chooseLowOrderStep measures the span of parameter j, and evaluates the stencil of lowOrder at a step that suits it.
// Each stencil gives a new estimate of the span, until two agree. It reports whether the stencil is finite.
func (s *search) chooseLowOrderStep(j int) bool {
	const (
		share     = 2e-4 // of the span, whose square is far above the rounding error and far below 1
		agreement = 8    // the factor within which two estimates of the span agree
		maxGrowth = 1000 // of the span in one try
		maxTries  = 60
	)
	a := &s.axes[j]
	least, most := 0.0, s.objective.maxSpan // which bracket the span
	if s.objective.spansGrow {
		most *= max(1, math.Abs(s.at[j]))
	}
	for range maxTries {
		if !s.evaluateStencil(j, lowOrder, share*a.span) {
			most = a.span / 4
			a.span /= 16
			continue
		}
		first, second := a.derivatives(lowOrder)
		steps := min(math.Sqrt(s.size/math.Abs(second)), 30*s.size/math.Abs(first)) // by curvature, or else by slope
		span := min(most, math.Abs(a.step)*steps, maxGrowth*a.span)
		if span > a.span {
			least = a.span
		} else if span <= least { // too far, after too near
			most = a.span
			span = math.Sqrt(least) * math.Sqrt(a.span)
		}
		agrees := span < agreement*a.span && a.span < agreement*span
		a.span = span
		if agrees {
			return true
		}
	}
	return dd.Finite(a.rises[0] + a.rises[1])
}

// chooseHighOrderStep evaluates the stencil of highOrder in parameter j, with shorter and shorter
// steps, until its truncation error is lost in the rounding error. It reports whether any stencil was finite.
func (s *search) chooseHighOrderStep(j int) bool {
	a := &s.axes[j]
	best := *a
	try := func(h float64) (step, truncation float64, ok bool) {
		if !s.evaluateStencil(j, highOrder, h) {
			return 0, 0, false
		}
		return a.step, a.truncationError(), true
	}
	leastError := trust.ShortenStep(a.span/64, 4*dd.U*s.size, try, func() { best = *a })
	*a = best
	return dd.Finite(leastError)
}

// truncationError estimates the error of the first derivative of highOrder.
func (a *axis) truncationError() float64 {
	d4, _ := a.derivatives(4)
	d6, _ := a.derivatives(6)
	d8, _ := a.derivatives(8)
	return trust.Truncation(d4, d6, d8)
}
