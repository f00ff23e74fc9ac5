package mle

import (
	"math"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/root"
)

// negativeBinomialInterval is [Distribution.QuantileInterval] for a negative binomial whose size was estimated.
//
// The delta method fails there on small samples. The quantile is far from linear in the size, and at the Poisson limit
// the size has no standard error at all. A profile likelihood would need the counts, which a fit does not keep. So
// each parameter gets an interval of its own, and the changes that those make in the log of the quantile are combined
// as standard errors would be. That is the method of variance estimates recovery (MOVER). On large samples away from
// the limit, it agrees with the delta method.
func (d *Distribution) negativeBinomialInterval(p, level float64) (lo, hi float64) {
	n := d.rows.count
	z, t := dist.Critical(level, math.Inf(1)), dist.Critical(level, n-1)
	if math.IsNaN(t) {
		return t, t
	}
	fitted := negativeBinomialAt(&d.frame, d.theta)
	q := countQuantile{p: p, fitted: fitted, smooth: smoothQuantile(fitted, p), bounds: d.bounds}
	sizeVariance, covariance, meanVariance := d.thetaCovariance[0], d.thetaCovariance[1], d.thetaCovariance[3]
	bessel := n / (n - 1) // the correction of an estimated variance

	// The mean's threshold is the one that is exact for the mean of n normal values whose variance is unknown.
	meanFall, meanRise := q.meanEffect(scaleInterval(meanVariance*bessel, n*math.Log1p(t*t/(n-1))))

	// The size is taken through the dispersion, 1 + mean/size, which is the variance over
	// the mean. At the Poisson limit, its log has the variance that it would for normal values.
	dispersionVariance := 2 / d.rows.weight
	freeFitAtLimit := sizeVariance == 0 && !d.legacy
	if !math.IsInf(fitted.size, 1) && !freeFitAtLimit {
		slope := fitted.mean() / (fitted.mean() + fitted.size)
		dispersionVariance = sizeVariance * slope * slope
	}
	sizeFall, sizeRise, increasing := q.dispersionEffect(scaleInterval(dispersionVariance*bessel, z*z))

	correlation := 0.0 // of the two effects, which censoring and truncation bring about
	if covariance != 0 {
		correlation = covariance / math.Sqrt(sizeVariance) / math.Sqrt(meanVariance)
		if increasing { // with the dispersion, and so decreasing with the size
			correlation = -correlation
		}
	}
	combined := func(a, b float64) float64 { return math.Sqrt(max(0, a*a+b*b+2*correlation*a*b)) }
	lo = countBelow(q.smooth * kernel.Exp(-combined(meanFall, sizeFall)))
	hi = countBelow(q.smooth * kernel.Exp(combined(meanRise, sizeRise)))
	estimate := d.Quantile(p)
	return min(estimate, lo), max(estimate, hi)
}

// A countQuantile is a quantile of a fitted negative binomial, whose parameters are to be varied within their bounds.
type countQuantile struct {
	p      float64
	fitted countLaw
	smooth float64 // its smoothQuantile
	bounds bounds
}

// change returns the change in the log of the quantile, for another size and a change in the log of the mean.
func (q *countQuantile) change(size, logMean float64) float64 {
	other := countLaw{size: size, centre: q.fitted.centre, shift: q.fitted.shift + logMean}
	return kernel.LogRatio(smoothQuantile(other, q.p), q.smooth)
}

// meanEffect returns the least and the greatest change in the log of the quantile,
// as the log of the mean changes by anything from down to up.
func (q *countQuantile) meanEffect(down, up float64) (fall, rise float64) {
	mean := q.fitted.mean()
	down = max(down, math.Log(max(q.bounds.lower[1], 0)/mean))
	up = min(up, math.Log(q.bounds.upper[1]/mean))
	return q.change(q.fitted.size, down), q.change(q.fitted.size, up)
}

// dispersionEffect returns the least and the greatest change in the log of the quantile, as the log of the
// dispersion changes by anything from down to up. It also reports whether the quantile is the higher at up.
func (q *countQuantile) dispersionEffect(down, up float64) (fall, rise float64, increasing bool) {
	mean := q.fitted.mean()
	change := func(by float64) float64 {
		size := mean / max(0, math.Expm1(math.Log1p(mean/q.fitted.size)+by))
		return q.change(max(q.bounds.lower[0], min(size, q.bounds.upper[0])), 0)
	}
	atDown, atUp := change(down), change(up)
	fall, rise = min(0, atDown, atUp), max(0, atDown, atUp)

	// As the dispersion grows, a high quantile rises and then falls, once nearly all the counts are 0.
	inset := (up - down) / 100
	if change(up-inset) > atUp && change(down+inset) > atDown {
		peak := root.Lowest(func(by float64) float64 { return -change(by) }, down, up)
		rise = max(rise, change(peak))
	}
	return fall, rise, atUp > atDown
}

// scaleInterval returns the likelihood-ratio interval for a positive quantity, as the logs of its ends over the
// estimate. It takes the estimate to have a gamma distribution, as a variance has, with that variance of its log.
// The deviance at the log ratio t is then 2·expRemainder(−t)/variance, and the ends are where it meets the threshold.
func scaleInterval(variance, threshold float64) (down, up float64) {
	target := threshold * variance / 2
	if !(target > 0) {
		return 0, 0
	}
	miss := func(t float64) float64 { return expRemainder(-t) - target }
	far := min(target+2, 100) // beyond both roots, unless the interval is too wide to mean anything
	return root.Bisect(miss, 0, -far), root.Bisect(miss, 0, far)
}
