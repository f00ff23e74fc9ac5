package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/root"
)

// profile returns the profile-likelihood intervals of [Maximize], for the result r.
// At an edge the likelihood ratio is not χ² on one degree of freedom, so a parameter that is there has none.
func (m maximum) profile(level float64, r *Result, watch check.Watch) (infer.Profile, error) {
	s := m.search
	p := profiler{objective: s.objective, best: s, watch: watch}
	critical := r.small.RatioCritical(level)
	intervals := infer.ProfileAt(level, critical, len(s.at), func(j int, sign, z float64) float64 {
		atBound := s.at[j] == s.objective.lower[j] || s.at[j] == s.objective.upper[j]
		if !atBound && !slices.Contains(s.moving, j) {
			return math.NaN()
		}
		scale := cmp.Or(r.stdErr[j], 1e-3*s.span(j))
		if math.IsNaN(scale) {
			scale = s.width(j, s.objective.meanWeight/2) / 2
		}
		return p.end(s.at, j, sign*z*scale, z)
	})
	return intervals, watch.Err()
}

// profile returns the profile-likelihood intervals of [Fit], for the distribution d at the maximum m.
func (f *fitter) profile(d *Distribution, m maximum, level float64) (infer.Profile, error) {
	p := profiler{objective: f.inPhi(), best: m.search, watch: f.watch}
	if f.model.limit != "" { // from the limit itself no slope shows
		p.objective.upper[0] = min(p.objective.upper[0], f.coordinates.phi(0, infinite))
	}
	atLimit := math.IsInf(d.coef[0], 1)
	critical := d.small.RatioCritical(level)
	intervals := infer.ProfileAt(level, critical, len(d.coef), func(j int, sign, z float64) float64 {
		from := f.model.toPhi(d.theta)
		stdErr := d.stdErr[j] / d.frame.units[j] // in φ
		if f.model.positive[j] {
			stdErr = d.stdErr[j] / d.coef[j]
		}
		switch {
		case atLimit && j == 0 && sign > 0:
			return d.coef[0]
		case atLimit && j == 0:
			from[0] = phiNearLimit
			stdErr = 4 // for want of one, a stride that soon leaves the limit
		case atLimit:
			from[0] = phiClearOfLimit
		}
		return f.coordinates.parameter(j, p.end(from, j, sign*z*cmp.Or(stdErr, 1e-3), z))
	})
	return intervals, f.watch.Err()
}

// A profiler finds the ends of profile-likelihood intervals.
type profiler struct {
	objective objective
	best      *search // which has ended at the maximum
	watch     check.Watch
}

// end returns the value of parameter j at which the log-likelihood, with the other parameters fitted again, is z²/2
// below its maximum. It goes out from a point by a stride, which is a guess at the distance, with its sign.
func (p *profiler) end(from []float64, j int, stride, z float64) float64 {
	const (
		maxSteps = 200

		// A family's other parameters may run off as this one moves, as the mean of a truncated normal does with its sd.
		// If one gets this far within the interval, the law is as good as at a limit, and the end is open.
		runsOff = maxTheta / 100
	)
	way := root.Search{
		From:   from[j],
		Stride: stride,
		Bound:  p.objective.upper[j],
		Far:    min(100*p.objective.maxSpan, 1e15*p.best.span(j)),
	}
	if stride < 0 {
		way.Bound = p.objective.lower[j]
	}
	start := slices.Clone(from)
	var latest *search
	open := false
	keep := func() {
		copy(start, latest.at)
		open = open || p.overshoot(start, from) > runsOff
	}
	deviance := func(at float64) float64 {
		if p.watch.Err() != nil {
			return math.NaN()
		}
		if open { // so that the search goes to its bound, with no more fits
			return 0
		}
		o := p.objective.fixing(j, at)
		o.spansGrow = true
		latest = p.feasibleSearch(o, start)
		if !dd.Finite(latest.value.Hi) {
			return math.NaN()
		}
		// A search that stops short is used as it is: its likelihood is as high as was found.
		latest.iterate(maxSteps)
		if p.overshoot(latest.at, from) > maxTheta/2 { // the fit is out of reach, so stride less far
			return math.NaN()
		}
		if p.objective.nonSmooth {
			latest.restartSimplex()
		}
		return 2 * p.best.value.Sub(latest.value).Hi
	}
	return infer.ProfileEnd(way, z, keep, deviance)
}

// overshoot returns how far any coordinate of a point lies beyond ten times its size at the estimate, in units of the
// greatest span. It is 0 for [Maximize], whose spans have no limit.
func (p *profiler) overshoot(at, estimate []float64) (most float64) {
	for j, v := range at {
		most = max(most, math.Abs(v)-10*math.Abs(estimate[j]))
	}
	return most / p.objective.maxSpan
}

// feasibleSearch begins a search at start. If the log-likelihood is not finite there, as when the fixed
// parameter has taken the end of the support past a value, it tries a span each way in each free parameter.
func (p *profiler) feasibleSearch(o objective, start []float64) *search {
	s := newSearch(o, start, p.best.span)
	for _, i := range s.free {
		for _, sign := range [...]float64{+1, -1} {
			if dd.Finite(s.value.Hi) {
				return s
			}
			other := slices.Clone(start)
			other[i] += sign * p.best.span(i)
			s = newSearch(o, other, p.best.span)
		}
	}
	return s
}
