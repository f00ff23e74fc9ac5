package mle

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

var normalModel = model{
	name:     "normal",
	names:    []string{"mean", "sd"},
	positive: []bool{false, true},
	support:  wholeLine,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical)
		return frame{centre: mean, origins: [3]float64{mean}, units: [3]float64{sd, sd}}
	},
	at: func(f *frame, theta []float64) law { return normalAt(f, theta, false) },
	exact: func(s *sample, f *frame) (logLikelihood, float64) {
		return s.normalLikelihood(s.exact, s.censored, f.centre, f.units[0])
	},
	exactHasCensored: true,
}

var logNormalModel = model{
	name:     "log-normal",
	names:    []string{"mean", "sd"},
	positive: []bool{false, true},
	support:  positiveLine,
	guess: func(s *sample, typical batch) frame {
		centre, sd := s.logMoments(typical)
		return frame{centre: centre, origins: [3]float64{kernel.Log(centre)}, units: [3]float64{sd, sd}}
	},
	at: func(f *frame, theta []float64) law { return normalAt(f, theta, true) },
	exact: func(s *sample, f *frame) (logLikelihood, float64) {
		logs := s.logsOf(s.exact, f.centre)
		varying, constant := s.normalLikelihood(logs, s.logsOf(s.censored, f.centre), 0, f.units[0])
		return varying, constant - s.sumOfValues(logs) - s.exactWeight*f.origins[0] // less Σ ln x
	},
	exactHasCensored: true,
}

// normalAt returns the normal distribution at θ, or with logs set the log-normal one.
func normalAt(f *frame, theta []float64, logs bool) law {
	return &locationScale{
		standard: standardNormal,
		logs:     logs,
		centre:   f.centre,
		location: f.units[0] * theta[0],
		scale:    f.units[1] * kernel.Exp(theta[1]),
	}
}

// normalLikelihood returns the log-likelihood of exact and censored values, for a normal distribution
// whose mean is centre + unit·θ₀ and whose sd is unit·exp(θ₁). The exact values are summed only once.
func (s *sample) normalLikelihood(exact, censored batch, centre, unit float64) (logLikelihood, float64) {
	standardise := func(out, x []float64) {
		for i, v := range x {
			out[i] = (v - centre) / unit
		}
	}
	sum := s.sum(exact, standardise).Hi
	sumOfSquares := s.sum(exact, func(out, x []float64) {
		standardise(out, x)
		kernel.Times(out, out, out)
	}).Hi

	var mean, perSD float64 // at the latest θ
	logSurvivals := func(out, x []float64) {
		for i, v := range x {
			out[i] = math.Erfc(((v-centre)/unit-mean)*perSD/math.Sqrt2) / 2
		}
		kernel.Logs(out, out)
		for i, v := range out {
			if v < -500 { // Erfc is about to underflow
				_, out[i] = standardNormal.logTails(((x[i]-centre)/unit - mean) * perSD)
			}
		}
	}
	w := s.exactWeight
	varying := func(theta []float64) dd.Num {
		mean = theta[0]
		perSD = kernel.Exp(-theta[1])
		squares := sumOfSquares + mean*(w*mean-2*sum) // about the mean
		return dd.Sum(-w*theta[1], -squares*perSD*perSD/2).Add(s.sum(censored, logSurvivals))
	}
	return varying, -w * (halfLn2Pi + kernel.Log(unit))
}
