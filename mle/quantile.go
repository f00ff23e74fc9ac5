package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// QuantileInterval returns a confidence interval for [Distribution.Quantile], at a level such as 0.95. It stays among
// the family's values. On a large sample it comes from the standard errors. On a small one it follows the shape of the
// likelihood, and so reaches further into a tail than towards the centre. The ends are NaN if p or the level is not
// between 0 and 1, or if the summary says that the fit has no intervals.
//
// For a negative binomial it also allows for how little a few counts say of the size, even at the Poisson limit.
func (d *Distribution) QuantileInterval(p, level float64) (lo, hi float64) {
	m, _ := d.law()
	if m == nil || !(p > 0 && p < 1) || d.undetermined {
		return math.NaN(), math.NaN()
	}
	if d.family == NegativeBinomial && d.bounds.lower[0] < d.bounds.upper[0] {
		return d.negativeBinomialInterval(p, level)
	}
	z := d.small.WaldCritical(level)
	if math.IsNaN(z) {
		return z, z
	}
	x := d.Quantile(p)
	scale := m.quantileScale(&d.frame, d.theta, &quantileFinder{model: m, p: p, byNewton: d.small.Applies()})
	stdErr := deltaStdErr(scale.position, d.theta, d.thetaCovariance)
	if stdErr == 0 {
		return x, x
	}
	down, up := -z, z // in standard errors
	if d.profilesQuantile(p) && stdErr > 0 {
		if profile, ok := d.newIdealProfile(scale.position, stdErr); ok {
			critical := d.small.RatioCritical(level)
			down, up = profile.end(-1, critical), profile.end(+1, critical)
		}
	}
	return min(x, scale.moved(down*stdErr)), max(x, scale.moved(up*stdErr))
}

// A quantileScale is a scale on which the error of an estimated quantile is taken to be normal.
type quantileScale struct {
	position func(theta []float64) float64 // of the quantile at θ, up to a constant
	moved    func(by float64) float64      // the quantile that lies that far from the estimate
}

// quantileScale returns the scale for a quantile, about its value at the estimate: x itself
// if the support is the whole line, the log odds if it is from 0 to 1, and otherwise the logarithm.
func (m *model) quantileScale(f *frame, estimate []float64, finder *quantileFinder) quantileScale {
	quantile := func(theta []float64) float64 {
		if m.discrete {
			return smoothQuantile(m.at(f, theta), finder.p)
		}
		return finder.in(m.at(f, theta))
	}
	x := quantile(estimate)
	logRatio := func(theta []float64) float64 { return kernel.LogRatio(quantile(theta), x) }
	switch m.support {
	case wholeLine:
		fromCentre := func(theta []float64) float64 { // as the centre could be far from 0
			l := m.at(f, theta).(*locationScale)
			return l.location + l.scale*finder.inStandard(l.standard)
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

// A quantileFinder finds the quantile p in many members of a continuous family, each of which is near the last.
type quantileFinder struct {
	model    *model
	p        float64
	byNewton bool // a quantile with no formula may be a few roundings from the least x that reaches p

	standard standardLaw // the latest one, in a location-scale family
	latest   float64     // the quantile of that law, or else of the latest member
}

// inStandard returns the quantile of a standard law.
func (q *quantileFinder) inStandard(standard standardLaw) float64 {
	if standard == q.standard {
		return q.latest
	}
	q.standard = standard
	if _, symmetric := standard.(standardStudent); symmetric && q.byNewton && q.p != 0.5 {
		if z, ok := q.follow(standard, math.Abs(q.latest), true); ok {
			q.latest = math.Copysign(z, q.p-0.5)
			return q.latest
		}
	}
	q.latest = standard.quantile(q.p)
	return q.latest
}

// in returns the quantile of l.
func (q *quantileFinder) in(l law) float64 {
	if l, ok := l.(*locationScale); ok {
		return l.x(q.inStandard(l.standard))
	}
	if q.byNewton {
		if x, ok := q.follow(l, q.latest, q.p > 0.5); ok {
			q.latest = x
			return x
		}
	}
	q.latest = q.model.quantile(l, q.p)
	return q.latest
}

// follow takes Newton steps from a positive x to where the upper or the lower tail of l is the smaller of p and 1 − p,
// and reports whether they converge. The log of a tail is concave in ln x, or for a beta in the log odds of x.
func (q *quantileFinder) follow(l law, x float64, upper bool) (float64, bool) {
	const maxSteps, lastMiss = 12, 1e-8 // the last step leaves about the square of its miss
	target := kernel.Log(min(q.p, 1-q.p))
	for range maxSteps {
		if !(x > 0 && x < q.model.support.hi) {
			break
		}
		share := x / q.model.support.hi // which is 0 if the support has no end
		below, above := l.logTails(x)
		tail, miss := below, target-below
		if upper {
			tail, miss = above, above-target
		}
		step := miss / (kernel.Exp(l.logDensity(x)-tail) * x * (1 - share))
		x /= share + (1-share)*kernel.Exp(-step)
		if math.Abs(miss) < lastMiss {
			return x, x > 0
		}
	}
	return 0, false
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

// deltaStdErr returns the standard error of a function of an estimate that has that covariance, by the delta method.
func deltaStdErr(f func(theta []float64) float64, estimate, covariance []float64) float64 {
	n := len(estimate)
	theta := slices.Clone(estimate)
	formula := centralStencils[1] // of order 4
	slopes := make([]float64, n)
	for j := range n {
		h := min(math.Sqrt(covariance[j*n+j]), 1) / 256
		if !(h > 0) { // the parameter is fixed or held
			continue
		}
		for i, multiple := range formula.multiples {
			theta[j] = estimate[j] + multiple*h
			slopes[j] += formula.first[i] * f(theta) / h
		}
		theta[j] = estimate[j]
	}
	largest := cmp.Or(gram.Largest(slopes), 1) // dividing by which keeps the squares in range
	for j := range slopes {
		slopes[j] /= largest
	}
	variance := 0.0
	for j, slope := range slopes {
		variance += slope * kernel.Inner(covariance[j*n:j*n+n], slopes)
	}
	return math.Sqrt(variance) * largest
}
