package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/root"
)

// ProfileIntervals returns the intervals that the option Profile of package mle asked for, or NaN without that. Each
// holds the values of a coefficient that a likelihood-ratio test would accept. With few events they cover better than
// [Result.CoefIntervals]. They take in the penalty of [Firth]. They keep a negative binomial's size at its estimate,
// and allow for its error by the critical value of CoefIntervals.
func (r *Result) ProfileIntervals() (lo, hi []float64) {
	return r.orNone().profile.Intervals(len(r.Coef()))
}

// A profiler finds the ends of profile intervals. It holds one coefficient at a value, and fits the others again.
type profiler struct {
	fitter       *fitter
	top          newton.Point // the maximum,
	loss         float64      // and the loss there
	dispersion   float64
	coef, stdErr []float64
}

// profile returns the profile intervals about a maximum, whose Wald intervals are those of the given result.
// The caller's callback and limit on iterations see none of its steps.
func (f *fitter) profile(top newton.Point, wald *Result) (infer.Profile, error) {
	loss, err := f.likelihood.Loss(top)
	if err != nil {
		return infer.Profile{}, err
	}
	f.driver.Control = f.driver.Control.Inner()
	p := profiler{
		fitter:     f,
		top:        top,
		loss:       loss,
		dispersion: 1,
		coef:       wald.Coef(),
		stdErr:     wald.StdErr(),
	}
	if !wald.score().KnownScale {
		p.dispersion = wald.Dispersion()
	}
	level := f.settings.profileLevel
	critical := dist.Critical(level, wald.linear.ErrorDF())
	if wald.small.Applies() {
		// With the size held, the loss rises as the square of Wald's statistic does, and not as its logarithm.
		critical = wald.small.WaldCritical(level)
	}
	return infer.ProfileAt(level, critical, len(p.coef), p.end), f.problem.Cancelled()
}

// end returns the end of the interval of coefficient j on one side, for a critical value.
func (p *profiler) end(j int, sign, critical float64) float64 {
	const far = 1e6 // standard errors, beyond which the interval is taken to have no end
	if !(p.stdErr[j] > 0) {
		return p.coef[j] + p.stdErr[j]
	}
	search := root.Search{
		From:   p.coef[j],
		Stride: sign * critical * p.stdErr[j],
		Bound:  math.Inf(int(sign)),
		Far:    far * p.stdErr[j],
	}

	// Each fit begins at the last one that was inside the interval.
	inside, latest := p.top, p.top
	riseFrom := func(start newton.Point, value float64) (rise float64) {
		latest, rise = p.fitHeld(start, j, value)
		return rise
	}
	keep := func() { inside = latest }
	rise := func(value float64) float64 { return riseFrom(inside, value) }

	// Firth's loss can have other valleys, where the outcomes are more sharply separated.
	var otherStarts []func(value float64) float64
	if p.fitter.settings.firth {
		for _, factor := range []float64{1, 2, 4} {
			start := p.top.Times(factor)
			otherStarts = append(otherStarts, func(value float64) float64 { return riseFrom(start, value) })
		}
	}
	return infer.ProfileEnd(search, critical, keep, rise, otherStarts...)
}

// fitHeld returns the best fit in which coefficient j has a value, and by how much its scaled loss exceeds the least.
// That rise is NaN if the fit fails, and at once if the call has been cancelled.
func (p *profiler) fitHeld(start newton.Point, j int, value float64) (at newton.Point, rise float64) {
	f := p.fitter
	if f.problem.Cancelled() != nil {
		return nil, math.NaN()
	}
	f.problem.Held = &refit.Held{Column: j + 1, Value: value}
	at, err := f.resume(start)
	if err != nil {
		return nil, math.NaN()
	}
	loss, err := f.likelihood.Loss(at)
	if err != nil {
		return nil, math.NaN()
	}
	return at, (loss - p.loss) / p.dispersion
}
