package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// This file has the pieces of likelihoods that several families share.

// inverseLog is the inverse of the log link: it replaces each η with exp(η).
func inverseLog(eta []float64) { kernel.Exps(eta, eta) }

// countDeviances returns 2·(y·ln(y/μ) − (y − μ)) for each row, which is the deviance of a Poisson count.
// It does not cancel where y is near μ. Where μ has underflowed, it asks logMu for ln μ.
func countDeviances(v *batch, y, mu []float64, logMu func(i int) float64) []float64 {
	const (
		tiny        = 1e-300 // is as good as 0, and has a logarithm
		huge        = 1e200  // a larger ratio may come from a μ that has lost digits to underflow
		seriesRange = 1e-4   // within this of a ratio of 1, four terms of the series have every digit
	)
	out := v.buffer()
	ratios := v.buffer()[:len(out)]
	y, mu = y[:len(out)], mu[:len(out)]
	for i := range out {
		ratios[i] = y[i]/mu[i] + tiny
	}
	kernel.Logs(out, ratios)
	for i, ratio := range ratios {
		y, mu := y[i], mu[i]
		switch {
		case math.Abs(ratio-1) < seriesRange:
			d := (y - mu) / mu
			out[i] = mu * d * d * (1 - d*(1.0/3-d*(1.0/6-d/10)))
		case ratio < huge && mu < math.MaxFloat64:
			lost := math.FMA(-ratio, mu, y) // by rounding the ratio
			out[i] = 2 * ((float64(y*out[i]) - (y - mu)) + lost)
		case y == 0 || mu >= math.MaxFloat64:
			out[i] = 2 * mu
		default:
			out[i] = 2 * (y*(kernel.Log(y)-logMu(i)) - (y - mu))
		}
	}
	return out
}

// stirlingGap returns ln Γ(y + 1) − y·ln y + y, which is minus the log-likelihood of a Poisson count at its own mean.
func stirlingGap(y float64) float64 {
	if k, ok := tableIndex(y, len(wholeGaps)); ok {
		return wholeGaps[k]
	}
	return computeGap(y)
}

// wholeGaps holds stirlingGap of the first whole numbers, which most counts are among.
var wholeGaps = func() (gaps [128]float64) {
	for k := range gaps {
		gaps[k] = computeGap(float64(k))
	}
	return gaps
}()

// computeGap is stirlingGap without the table.
func computeGap(y float64) float64 {
	if y == 0 {
		return 0
	}
	return (dd.Ln2Pi.Hi+kernel.Log(y))/2 + dist.StirlingRemainder(y)
}

// tableIndex returns y as an index, and reports whether it is a whole number from 0 to size − 1.
func tableIndex(y float64, size int) (int, bool) {
	k := int(y)
	return k, k >= 0 && k < size && float64(k) == y
}
