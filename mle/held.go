package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/iterate"
)

// A parameter that a bound holds back may truly lie off that bound. To take it as fixed would give too small a
// standard error to every parameter that is correlated with it. So such a fit has the errors of the free fit.

// pressed reports whether the caller's bounds hold back any parameter of a result.
func (r *Result) pressed(b bounds) bool {
	return slices.ContainsFunc(r.held, func(j int) bool { return b.touches(j, r.coef[j]) })
}

// dropErrors makes the standard errors of a result NaN, but for those of the fixed parameters.
func (r *Result) dropErrors(b bounds) {
	r.undetermined = true
	for j := range r.stdErr {
		if b.lower[j] < b.upper[j] {
			r.stdErr[j] = math.NaN()
		}
	}
}

// takeFreeErrors gives a distribution the covariance of its sample's fit without the bounds.
func (d *Distribution) takeFreeErrors(s *sample) {
	var fixed bounds
	fixed.lower, fixed.upper = unbounded(len(d.coef))
	for j, lower := range d.bounds.lower {
		if lower == d.bounds.upper[j] {
			fixed.lower[j], fixed.upper[j] = lower, lower
		}
	}
	free, err := fitSample(d.family, s, fixed, iterate.Control{}, 0)
	if err != nil {
		d.dropErrors(d.bounds)
		return
	}
	d.stdErr = free.stdErr
	d.covariance = free.covariance
	d.bends = free.bends
	d.thetaCovariance = free.thetaCovariance // both fits have the same frame
}

// takeFreeErrors gives a result of [Maximize] the errors that it would have if its bounds were lifted. The caller's
// function may not bear values beyond them, so the free fit is that of the likelihood's parabola at the estimate.
// A parameter at the edge of what the data allows stays fixed, as its error is of a smaller order than the others'.
func (r *Result) takeFreeErrors(best *search) {
	o := best.objective
	b := bounds{o.lower, o.upper}
	var atEdge []int
	for _, j := range r.held {
		if !b.touches(j, r.coef[j]) {
			o = o.fixing(j, r.coef[j])
			atEdge = append(atEdge, j)
		}
	}
	covariance, ok := newSearch(o, best.at, best.span).inverseInformation()
	if !ok {
		r.dropErrors(b)
		return
	}
	r.covariance = covariance
	for j := range r.stdErr {
		r.stdErr[j] = math.Sqrt(covariance[j*len(r.stdErr)+j])
	}
	r.withoutErrors(atEdge)
}

// inverseInformation returns the inverse of the information in all the free parameters, by rows, at a point that need
// not be a maximum. It reports whether the log-likelihood curves down there in every direction.
func (s *search) inverseInformation() (covariance []float64, ok bool) {
	const mostVariance = 1e6 // in units of the spans: beyond this, the curvature may be the error of the differences
	if !dd.Finite(s.value.Hi) || !s.differentiate(lowOrder) || !s.differentiate(highOrder) {
		return nil, false
	}
	s.moving = append(s.moving[:0], s.free...)
	if math.IsInf(s.solve(0), 1) {
		return nil, false
	}
	s.objective.levelsOff = true // so that the point is not tested for a maximum
	m, _ := s.invertInformation()
	n := len(s.at)
	for k, v := range m.covariance {
		if !(math.Abs(v)*s.size < mostVariance) {
			return nil, false
		}
		m.covariance[k] = v * (s.span(k/n) * s.span(k%n))
	}
	return m.covariance, true
}
