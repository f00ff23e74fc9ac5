package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// The gamma and the beta are written in t = ln(x/mean), where a log density is its
// peak less a shape times expRemainder(t). Nothing then cancels, however large the shape.

var gammaModel = model{
	name:     "gamma",
	names:    []string{"shape", "scale"},
	positive: []bool{true, true},
	support:  positiveLine,
	level:    1,
	mix:      +1,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical.subsample())
		shape := (mean / sd) * (mean / sd)
		return frame{centre: mean, units: [3]float64{shape, mean / shape}}
	},
	at: func(f *frame, theta []float64) law {
		return &gammaLaw{shape: f.units[0] * kernel.Exp(theta[0]), centre: f.centre, shift: theta[1]}
	},
	exact: func(s *sample, f *frame) (logLikelihood, float64) {
		w := s.exactWeight
		stats := s.gammaStatisticsAbout(f.centre)
		varying := func(theta []float64) dd.Num {
			shape := f.units[0] * kernel.Exp(theta[0])
			return dd.Sum(theta[0]/2-dist.StirlingRemainder(shape), -shape*stats.remainderAbout(theta[1])).Times(w)
		}
		return varying, w * (kernel.Log(f.units[0])/2 - halfLn2Pi - stats.meanLog() - kernel.Log(f.centre))
	},
}

// A gammaLaw is a gamma distribution whose mean is centre·exp(shift).
type gammaLaw struct{ shape, centre, shift float64 }

// t returns ln(x/mean).
func (g *gammaLaw) t(x float64) float64 { return kernel.LogRatio(x, g.centre) - g.shift }

func (g *gammaLaw) logDensity(x float64) float64 {
	return gammaPeak(g.shape) - g.shape*expRemainder(g.t(x)) - kernel.Log(x)
}

func (g *gammaLaw) logTails(x float64) (below, above float64) {
	return dist.GammaLogTails(g.shape, g.t(x))
}
func (g *gammaLaw) quantile(float64) float64 { return math.NaN() }
func (g *gammaLaw) mean() float64            { return g.centre * kernel.Exp(g.shift) }

func (g *gammaLaw) draw(r *rand.Rand) float64 {
	return max(drawGamma(r, g.shape)/g.shape*g.mean(), math.SmallestNonzeroFloat64)
}

// gammaStatistics are the sufficient statistics of a gamma sample, in t = ln(x/centre).
type gammaStatistics struct {
	excess    float64 // the mean of eᵗ − 1
	remainder float64 // the mean of expRemainder(t)
}

// remainderAbout returns the mean of expRemainder(t − u).
func (g gammaStatistics) remainderAbout(u float64) float64 {
	return g.remainder + g.excess*math.Expm1(-u) + expRemainder(-u)
}

// meanLog returns the mean of t.
func (g gammaStatistics) meanLog() float64 { return g.excess - g.remainder }

// gammaStatisticsOf returns the statistics of the exact values, for the t that logs gives for each block of them.
func (s *sample) gammaStatisticsOf(logs func(out, x []float64)) gammaStatistics {
	if s.exactWeight == 0 {
		return gammaStatistics{}
	}
	t := s.mapped(s.exact, logs)
	remainder := s.sum(t, func(out, x []float64) {
		for i, v := range x {
			out[i] = expRemainder(v)
		}
	}).Hi / s.exactWeight
	return gammaStatistics{excess: remainder + s.sumOfValues(t)/s.exactWeight, remainder: remainder}
}

// gammaStatisticsAbout returns the statistics of the exact values about a centre that is near their mean.
//
// Without weights, the product of a block of values needs only one logarithm, which makes a large fit ten times as
// fast. The remainder is then a difference, so that will do only if the values are spread out.
func (s *sample) gammaStatisticsAbout(centre float64) gammaStatistics {
	if x := s.exact.x; s.exact.w == nil && len(x) > kernel.Rows {
		sumOfLogs, sum := sumBlocks(len(x), cheapChunk, s.limits, func(from, to int) (float64, float64) {
			return kernel.SumOfLogs(x[from:to]), kernel.Inner(x[from:to], kernel.Ones)
		})
		excess := sum/s.exactWeight/centre - 1
		remainder := excess - sumOfLogs.Div(dd.Of(s.exactWeight)).Sub(dd.Of(centre).Log()).Hi
		if dd.Finite(remainder) && remainder > 1e-3*(1+math.Abs(kernel.Log(centre))) { // it has lost at most 3 digits
			return gammaStatistics{excess: excess, remainder: remainder}
		}
	}
	return s.gammaStatisticsOf(func(out, x []float64) { kernel.LogRatios(out, x, centre) })
}
