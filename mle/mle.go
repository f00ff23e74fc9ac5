// Package mle estimates by maximum likelihood.
//
// [Fit] takes a sample from one of the common distributions. Its values may be censored, known only
// to lie in ranges such as a histogram's buckets, or truncated. [Maximize] takes any other likelihood.
//
// Standard errors come from the observed information. Where a scale or a shape is estimated,
// the intervals and tests allow for a small sample, as Student's t does for a mean.
//
// Besides the options here, both take [lsq.Weights], which multiply the log-likelihoods, [lsq.Counts],
// [lsq.SkipMissing], [lsq.Bounds], [lsq.Workers], [lsq.MaxIterations] and [lsq.Callback].
package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// An objective is a log-likelihood and the box in which it is to be maximised. [Fit] makes one from a family and a
// sample, and [Maximize] from the caller's function. From there on they share their code.
type objective struct {
	// logLik returns the log-likelihood at a point, and the sum of the sizes of its terms, which sets its rounding
	// error. The value is NaN or −Inf where the point is not allowed.
	//
	// Once the call is cancelled, logLik returns NaN at once for every point. Each search then fails without doing
	// any more work, and the entry point returns the error of its watch in place of the search's.
	logLik func(at []float64) (value dd.Num, size float64)

	names        []string
	lower, upper []float64 // equal for a fixed parameter
	maxSpan      float64   // the most that the span of an axis can be
	meanWeight   float64   // of an observation, which is the unit of a change in the log-likelihood

	levelsOff bool // the likelihood may level off towards a limit, which the caller allows for
	spansGrow bool // a span may be maxSpan times its coordinate, as far from 0 rounding would hide the curvature
	whitened  bool // the coordinates are already uncorrelated
	nonSmooth bool // the maximum is at a kink or an edge, so Newton's method alone will not do
}

// undefined is what a log-likelihood returns for a point that is not allowed.
func undefined() (value dd.Num, size float64) { return dd.Of(math.NaN()), 0 }

// contains reports whether a point is within the bounds.
func (o *objective) contains(at []float64) bool {
	for j, v := range at {
		if !(v >= o.lower[j] && v <= o.upper[j]) {
			return false
		}
	}
	return true
}

// clamp returns the value of parameter j that is nearest to v within its bounds.
func (o *objective) clamp(j int, v float64) float64 { return max(o.lower[j], min(v, o.upper[j])) }

// fixing returns a copy of the objective in which parameter j is fixed at a value.
func (o *objective) fixing(j int, value float64) objective {
	fixed := *o
	fixed.lower = slices.Clone(o.lower)
	fixed.upper = slices.Clone(o.upper)
	fixed.lower[j], fixed.upper[j] = value, value
	return fixed
}

// reparametrised returns the objective in n unbounded coordinates, which place turns into its own parameters.
// The log-likelihood is NaN wherever those parameters are out of bounds.
func (o *objective) reparametrised(n int, place func(t []float64) []float64) objective {
	other := *o
	other.lower, other.upper = unbounded(n)
	other.logLik = func(t []float64) (dd.Num, float64) {
		if at := place(t); o.contains(at) {
			return o.logLik(at)
		}
		return undefined()
	}
	return other
}

// unbounded returns infinite bounds for n parameters.
func unbounded(n int) (lower, upper []float64) {
	lower, upper = make([]float64, n), make([]float64, n)
	for j := range n {
		lower[j], upper[j] = math.Inf(-1), math.Inf(1)
	}
	return lower, upper
}
