package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/kernel"
)

// drawGamma is Marsaglia and Tsang's method, for a scale of 1.
func drawGamma(r *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return drawGamma(r, shape+1) * kernel.Exp(-r.ExpFloat64()/shape)
	}
	for d := shape - 1.0/3; ; {
		z := r.NormFloat64()
		if t := 3 * math.Log1p(z/math.Sqrt(9*d)); r.ExpFloat64() > d*gap(t)-z*z/2 {
			return d * kernel.Exp(t)
		}
	}
}

func drawBeta(r *rand.Rand, a, b float64) float64 {
	x := drawGamma(r, a) + math.SmallestNonzeroFloat64
	return x / (x + drawGamma(r, b))
}

// drawPoisson counts the arrivals within a time. The kth arrival is gamma, so it takes most of them at once.
func drawPoisson(r *rand.Rand, time float64) (count float64) {
	for time > 16 {
		k := math.Floor(time * 7 / 8)
		arrival := drawGamma(r, k)
		if arrival > time {
			return count + drawBinomial(r, k-1, time/arrival)
		}
		count, time = count+k, time-arrival
	}
	for time -= r.ExpFloat64(); time > 0; time -= r.ExpFloat64() {
		count++
	}
	return count
}

// drawBinomial counts how many of n uniform values are below p. The middle one is beta, and settles half of them.
func drawBinomial(r *rand.Rand, n, p float64) (count float64) {
	for n > 0 {
		k := math.Ceil(n / 2)
		if middle := drawBeta(r, k, n+1-k); middle < p {
			count, n, p = count+k, n-k, (p-middle)/(1-middle)
		} else {
			n, p = k-1, p/middle
		}
	}
	return count
}
