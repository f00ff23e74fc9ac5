package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// The beta's log density has two terms like the gamma's: one in x, and one in its complement 1 − x.
var betaModel = model{
	name:     "beta",
	names:    []string{"a", "b"},
	positive: []bool{true, true},
	support:  unitInterval,
	level:    -1,
	mix:      -1,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical.subsample())
		sum := max((mean/sd)*((1-mean)/sd)-1, 0.1) // a + b
		return frame{centre: mean, units: [3]float64{sum * mean, sum * (1 - mean)}}
	},
	at: func(f *frame, theta []float64) law { return betaAt(f, theta) },
	exact: func(s *sample, f *frame) (logLikelihood, float64) {
		w := s.exactWeight
		values := s.gammaStatisticsAbout(f.centre)
		complements := s.gammaStatisticsOf(func(out, x []float64) {
			for i, v := range x {
				out[i] = logComplementRatio(v, f.centre)
			}
		})
		varying := func(theta []float64) dd.Num {
			l := betaAt(f, theta)
			belowPeak := -l.a*values.remainderAbout(l.shift) - l.b*complements.remainderAbout(l.complementShift)
			return dd.Sum(l.peak(), belowPeak).Times(w)
		}
		return varying, -w * (values.meanLog() + complements.meanLog() + kernel.Log(f.centre) + math.Log1p(-f.centre))
	},
}

// A betaLaw is a beta distribution.
type betaLaw struct {
	a, b            float64
	centre          float64
	shift           float64 // ln(mean/centre)
	complementShift float64 // ln((1 − mean)/(1 − centre))
}

// betaAt returns the beta distribution at θ, where θ₁ is the change in the log odds of the mean.
func betaAt(f *frame, theta []float64) betaLaw {
	complementShift := -math.Log1p(f.centre * math.Expm1(theta[1]))
	return betaLaw{
		a:               f.units[0] * kernel.Exp(theta[0]),
		b:               f.units[1] * kernel.Exp(theta[0]-theta[1]),
		centre:          f.centre,
		shift:           theta[1] + complementShift,
		complementShift: complementShift,
	}
}

// peak returns the greatest log density of the log odds of X.
func (l betaLaw) peak() float64 { return gammaPeak(l.a) + gammaPeak(l.b) - gammaPeak(l.a+l.b) }

func (l betaLaw) logDensity(x float64) float64 {
	t := kernel.LogRatio(x, l.centre) - l.shift
	u := logComplementRatio(x, l.centre) - l.complementShift
	return l.peak() - l.a*expRemainder(t) - l.b*expRemainder(u) - kernel.Log(x) - math.Log1p(-x)
}

func (l betaLaw) logTails(x float64) (below, above float64) {
	return dist.BetaLogTails(l.a, l.b, x, dd.Sum(1, -x))
}

func (l betaLaw) quantile(float64) float64 { return math.NaN() }
func (l betaLaw) mean() float64            { return l.a / (l.a + l.b) }

func (l betaLaw) draw(r *rand.Rand) float64 {
	return max(math.SmallestNonzeroFloat64, min(drawBeta(r, l.a, l.b), 1-dd.U))
}
