package glm

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// FitNegativeBinomial fits counts y, whose mean μ is exp(Mc), and whose variance is μ + μ²/[Result.Size].
// It estimates the size too, as MASS's glm.nb does. If the counts vary no more than Poisson's do, the size is +Inf,
// and the fit is the Poisson one.
func FitNegativeBinomial(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	settings, err := readFitOptions(opts, takesExposure, "glm.FitNegativeBinomial")
	if err != nil {
		return nil, err
	}
	return fitBy(maximiseWithSize, poisson, d, y, settings)
}

// A negativeBinomial is the size θ of counts whose variance is μ + μ²/θ. Each size makes a family of its own.
type negativeBinomial float64

// family returns the family of that size, which for +Inf is Poisson's.
// It keeps Poisson's link, domain and code, so a fit is saved as a Poisson one with a size.
func (size negativeBinomial) family() *family {
	if math.IsInf(float64(size), 1) {
		return poisson
	}
	f := *poisson
	f.name = "negative binomial"
	f.slopes = size.slopes
	f.deviances = size.deviances
	f.saturated = size.saturated
	f.canonical = false
	f.firth = nil
	f.advice = nil
	return &f
}

// withSize returns the family of a saved fit that has the code of f, and a size that is NaN if none was estimated.
// It reports whether any fit could have had both.
func withSize(f *family, size float64) (*family, bool) {
	if f == poisson && size > 0 {
		return negativeBinomial(size).family(), true
	}
	return f, math.IsNaN(size)
}

// mostMean is where a mean is cut off, so that a row that is far out in the columns does not overflow. Long before
// that, the row's log-likelihood is linear in η, and its slopes are constant.
const mostMean = 1e280

// mostCappedCount keeps a capped mean so far above its count that [countDeviances] takes the logarithm from η.
const mostCappedCount = 1e60

// cappedMeans returns exp(η) for each row, but at most mostMean unless the count itself is vast.
func cappedMeans(v *batch) []float64 {
	means := v.buffer()
	kernel.Exps(means, v.eta)
	for i, mu := range means {
		if mu > mostMean && v.y[i] < mostCappedCount {
			means[i] = mostMean
		}
	}
	return means
}

// slopes sets the score to (y − μ)·q, the curvature to (y + θ)·p·q, and the information to θ·p,
// for p = μ/(μ + θ) and q = θ/(μ + θ).
func (size negativeBinomial) slopes(v *batch) {
	theta := float64(size)
	means := cappedMeans(v)
	v.information = means // each is read before it is overwritten
	for i, mu := range means {
		reciprocal := 1 / (mu + theta)
		p, q := mu*reciprocal, theta*reciprocal
		v.score[i] = (v.y[i] - mu) * q
		v.curvature[i] = (v.y[i] + theta) * p * q
		v.information[i] = theta * p
	}
}

// deviances are those of two Poisson counts, y and θ, whose means μ and θ are scaled to have the same sum.
// Nothing cancels between the two.
func (size negativeBinomial) deviances(v *batch) []float64 {
	theta := float64(size)
	thetas, thetaMeans := v.buffer(), v.buffer()
	yMeans := cappedMeans(v)
	for i, mu := range yMeans {
		scale := (v.y[i] + theta) / (mu + theta)
		thetas[i] = theta
		yMeans[i] = scale * mu
		thetaMeans[i] = scale * theta
	}
	out := countDeviances(v, v.y, yMeans, func(i int) float64 {
		return v.eta[i] + kernel.LogRatio(thetaMeans[i], theta)
	})
	rest := countDeviances(v, thetas, thetaMeans, func(i int) float64 {
		return kernel.Log(theta*(v.y[i]+theta)) - v.eta[i]
	})
	kernel.AddScaled(out, 1, rest)
	return out
}

func (size negativeBinomial) saturated(v *batch, out []float64) {
	theta := float64(size)
	mapCounts(out, v.y, func(y float64) float64 {
		return dist.StirlingRemainder(y+theta) - dist.StirlingRemainder(theta) - math.Log1p(y/theta)/2 - stirlingGap(y)
	})
}

// sizeSlopes returns two positive terms for each row, whose difference is the slope of its log-likelihood in θ. With g
// = ψ − ln and d = (y − μ)/(μ + θ), they are g(y + θ) − g(θ), and d − ln(1 + d). Each keeps its digits as θ grows.
func (size negativeBinomial) sizeSlopes(v *batch) (gains, losses []float64) {
	const seriesRange = 0.02 // for a smaller |d|, nine terms of the series have every digit
	theta := float64(size)
	gains, losses = v.buffer(), v.buffer()
	atTheta := dist.StirlingRemainderSlope(theta)
	mapCounts(gains, v.y, func(y float64) float64 {
		return y/(2*theta*(theta+y)) + (dist.StirlingRemainderSlope(theta+y) - atTheta)
	})

	means, logs := cappedMeans(v), v.buffer()
	for i, mu := range means {
		logs[i] = (v.y[i] + theta) / (mu + theta) // 1 + d
	}
	kernel.Logs(logs, logs)
	for i, mu := range means {
		if mu == mostMean {
			logs[i] = kernel.Log(v.y[i]+theta) - v.eta[i]
		}
		if d := (v.y[i] - mu) / (mu + theta); math.Abs(d) > seriesRange {
			losses[i] = d - logs[i]
		} else {
			losses[i] = d * d * (1.0/2 - d*(1.0/3-d*(1.0/4-d*(1.0/5-d*(1.0/6-d*(1.0/7-d*(1.0/8-d*(1.0/9-d/10))))))))
		}
	}
	return gains, losses
}

// mapCounts sets out to f of each count. It calls f only once for each small count, as most are repeats.
func mapCounts(out, counts []float64, f func(y float64) float64) {
	var known [64]bool
	var values [len(known)]float64
	for i, y := range counts {
		k, small := tableIndex(y, len(known))
		if !small {
			out[i] = f(y)
			continue
		}
		if !known[k] {
			known[k] = true
			values[k] = f(y)
		}
		out[i] = values[k]
	}
}
