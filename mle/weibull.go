package mle

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

var exponentialModel = model{
	name:     "exponential",
	names:    []string{"rate"},
	positive: []bool{true},
	support:  positiveLine,
	guess: func(s *sample, typical batch) frame {
		mean, _ := moments(typical)
		mean *= s.totals.weight / cmp.Or(s.exactWeight, s.totals.weight) // the total time for each failure
		return frame{centre: mean, units: [3]float64{1 / mean}}
	},
	at: func(f *frame, theta []float64) law {
		return &locationScale{standard: logExponential{}, logs: true, centre: f.centre, location: -theta[0], scale: 1}
	},
	exact: func(s *sample, f *frame) (logLikelihood, float64) {
		scaled := func(out, x []float64) {
			for i, v := range x {
				out[i] = v / f.centre
			}
		}
		time := s.sum(s.exact, scaled).Add(s.sum(s.censored, scaled))
		varying := func(theta []float64) dd.Num {
			return time.Times(-kernel.Exp(theta[0])).Plus(s.exactWeight * theta[0])
		}
		return varying, -s.exactWeight * kernel.Log(f.centre)
	},
	exactHasCensored: true,
}

var weibullModel = model{
	name:     "Weibull",
	names:    []string{"shape", "scale"},
	positive: []bool{true, true},
	support:  positiveLine,
	level:    1,
	guess:    guessWeibull,
	at: func(f *frame, theta []float64) law {
		return &locationScale{
			standard: logExponential{},
			logs:     true,
			centre:   f.centre,
			location: theta[1],
			scale:    kernel.Exp(-theta[0]) / f.units[0],
		}
	},
	exact:            weibullLikelihood,
	exactHasCensored: true,
}

// guessWeibull takes the shape from the standard deviation of ln x, and the scale that is best for that shape.
func guessWeibull(s *sample, typical batch) frame {
	typical = typical.subsample()
	centre, sd := s.logMoments(typical)
	shape := math.Pi / math.Sqrt(6) / sd
	failed := s.totals.weight - s.sum(s.censored, func(out, _ []float64) { copy(out, kernel.Ones) }).Hi
	if failed < s.totals.weight/2 && len(s.exact.x) > 1 { // that spread is the censoring's, and the failures say more
		_, sd := s.logMoments(s.exact.subsample())
		shape = min(shape, 1/sd)
	}

	logs := s.logsOf(typical, centre)
	largest := math.Inf(-1)
	for _, v := range logs.x {
		largest = max(largest, v)
	}
	meanPower := s.sumOfPowers(logs, shape, largest) / max(failed, 1e-9*s.totals.weight)
	scale := centre * kernel.Exp(largest+kernel.Log(meanPower)/shape)
	return frame{centre: scale, units: [3]float64{shape, scale}}
}

// weibullLikelihood needs a pass over the sample only for each new shape, to find Σ w·x^shape.
func weibullLikelihood(s *sample, f *frame) (logLikelihood, float64) {
	exact, censored := s.logsOf(s.exact, f.centre), s.logsOf(s.censored, f.centre)
	largest := kernel.LogRatio(max(s.greatestLower, 1e-300), f.centre)
	w := s.exactWeight
	sumOfLogs := s.sumOfValues(exact)

	// Finite differences come back to the same few shapes. Remembering their sums saves a quarter of a large fit.
	var recent [16]struct{ shape, powers float64 }
	oldest := 0
	powersAt := func(shape float64) float64 {
		for i := range recent {
			if recent[i].shape == shape {
				return recent[i].powers
			}
		}
		powers := s.sumOfPowers(exact, shape, largest) + s.sumOfPowers(censored, shape, largest)
		recent[oldest].shape, recent[oldest].powers = shape, powers
		oldest = (oldest + 1) % len(recent)
		return powers
	}
	varying := func(theta []float64) dd.Num {
		shape := f.units[0] * kernel.Exp(theta[0])
		logHazards := dd.Sum(w*theta[0], shape*(sumOfLogs-w*theta[1]))
		return logHazards.Plus(-powersAt(shape) * kernel.Exp(shape*(largest-theta[1])))
	}
	return varying, w*(kernel.Log(f.units[0])-kernel.Log(f.centre)) - sumOfLogs
}

// sumOfPowers returns Σ w·exp(shape·(y − largest)), over a batch of logarithms y. No term can overflow.
func (s *sample) sumOfPowers(logs batch, shape, largest float64) float64 {
	return s.sum(logs, func(out, y []float64) {
		clear(out)
		kernel.AddScaled(out, -shape*largest, kernel.Ones)
		kernel.AddScaled(out, shape, y)
		kernel.Exps(out, out)
	}).Hi
}

// logExponential is the distribution of ln E, for a standard exponential E. It is the mirror image of Gumbel's.
type logExponential struct{}

func (logExponential) logDensity(z float64) float64    { return standardGumbel.logDensity(-z) }
func (logExponential) quantile(p float64) float64      { return kernel.Log(-math.Log1p(-p)) }
func (logExponential) draw(r *rand.Rand) float64       { return kernel.Log(r.ExpFloat64()) }
func (logExponential) mean() float64                   { return -standardGumbel.mean() }
func (logExponential) meanOfExp(scale float64) float64 { return math.Gamma(1 + scale) }

func (logExponential) logTails(z float64) (below, above float64) {
	above, below = standardGumbel.logTails(-z)
	return below, above
}
