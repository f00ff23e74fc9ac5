package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// QuantileInterval returns a confidence interval for [Distribution.Quantile], at a level such as 0.95. It comes from
// the standard errors, on a scale that keeps it among the family's values. The ends are NaN if p or the level is not
// between 0 and 1.
//
// For a negative binomial it also allows for how little a few counts say of the size, even at the Poisson limit.
func (d *Distribution) QuantileInterval(p, level float64) (lo, hi float64) {
	m, _ := d.law()
	if m == nil || !(p > 0 && p < 1) {
		return math.NaN(), math.NaN()
	}
	if d.family == NegativeBinomial && d.bounds.lower[0] < d.bounds.upper[0] {
		return d.negativeBinomialInterval(p, level)
	}
	z := dist.Critical(level, math.Inf(1))
	if math.IsNaN(z) {
		return z, z
	}
	x := d.Quantile(p)
	scale := m.quantileScale(&d.frame, d.theta, p)
	half := z * d.stdErrOf(scale.position)
	if half == 0 {
		return x, x
	}
	return min(x, scale.moved(-half)), max(x, scale.moved(half))
}

// A quantileScale is a scale on which the error of an estimated quantile is taken to be normal.
type quantileScale struct {
	position func(theta []float64) float64 // of the quantile at θ, up to a constant
	moved    func(by float64) float64      // the quantile that lies that far from the estimate
}

// quantileScale returns the scale for the quantile p, about its value at the estimate: x itself
// if the support is the whole line, the log odds if it is from 0 to 1, and otherwise the logarithm.
func (m *model) quantileScale(f *frame, estimate []float64, p float64) quantileScale {
	quantile := func(theta []float64) float64 {
		if m.discrete {
			return smoothQuantile(m.at(f, theta), p)
		}
		return m.quantile(m.at(f, theta), p)
	}
	x := quantile(estimate)
	logRatio := func(theta []float64) float64 { return kernel.LogRatio(quantile(theta), x) }
	switch m.support {
	case wholeLine:
		fromCentre := func(theta []float64) float64 { // as the centre could be far from 0
			l := m.at(f, theta).(*locationScale)
			return l.location + l.scale*l.standard.quantile(p)
		}
		return quantileScale{fromCentre, func(by float64) float64 { return x + by }}
	case positiveLine:
		return quantileScale{logRatio, func(by float64) float64 { return x * kernel.Exp(by) }}
	case wholeNumbers:
		return quantileScale{logRatio, func(by float64) float64 { return countBelow(x * kernel.Exp(by)) }}
	}
	logOddsRatio := func(theta []float64) float64 {
		q := quantile(theta)
		return kernel.LogRatio(q, x) - logComplementRatio(q, x)
	}
	return quantileScale{logOddsRatio, func(by float64) float64 { return x / (x + (1-x)*kernel.Exp(-by)) }}
}

// smoothQuantile returns a positive number that changes smoothly with the parameters, where a count's quantile q
// moves in jumps. It lies above q and at most at q + 1, as the tails of a count hold between whole numbers too.
func smoothQuantile(l law, p float64) float64 {
	return invertTails(p, math.Inf(1), func(x float64) (below, above float64) {
		if x-1 <= -1 {
			return math.Inf(-1), 0
		}
		return l.logTails(x - 1)
	})
}

// countBelow returns the quantile of counts that a smoothQuantile stands for.
func countBelow(smooth float64) float64 { return max(0, math.Ceil(smooth-1)) }

// stdErrOf returns the standard error of a function of θ, by the delta method.
func (d *Distribution) stdErrOf(f func(theta []float64) float64) float64 {
	n := len(d.theta)
	theta := slices.Clone(d.theta)
	formula := centralStencils[1] // of order 4
	slopes := make([]float64, n)
	for j := range n {
		h := min(math.Sqrt(d.thetaCovariance[j*n+j]), 1) / 256
		if !(h > 0) { // the parameter is fixed or held
			continue
		}
		for i, multiple := range formula.multiples {
			theta[j] = d.theta[j] + multiple*h
			slopes[j] += formula.first[i] * f(theta) / h
		}
		theta[j] = d.theta[j]
	}
	largest := cmp.Or(gram.Largest(slopes), 1) // dividing by which keeps the squares in range
	for j := range slopes {
		slopes[j] /= largest
	}
	variance := 0.0
	for j, slope := range slopes {
		variance += slope * kernel.Inner(d.thetaCovariance[j*n:j*n+n], slopes)
	}
	return math.Sqrt(variance) * largest
}
