package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/kernel"
)

// drawGamma draws a gamma value with a scale of 1, by Marsaglia and Tsang's method.
func drawGamma(r *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return drawGamma(r, shape+1) * kernel.Exp(-r.ExpFloat64()/shape)
	}
	d := shape - 1.0/3
	for {
		z := r.NormFloat64()
		t := 3 * math.Log1p(z/math.Sqrt(9*d))
		if r.ExpFloat64() > d*expRemainder(t)-z*z/2 {
			return d * kernel.Exp(t)
		}
	}
}

// drawBeta draws a beta value, as one gamma value's share of the sum of two.
func drawBeta(r *rand.Rand, a, b float64) float64 {
	x := drawGamma(r, a) + math.SmallestNonzeroFloat64
	return x / (x + drawGamma(r, b))
}

// drawPoisson counts the arrivals of a Poisson process of rate 1 within a time.
// The time of the kth arrival is gamma, so it takes most of them at once.
func drawPoisson(r *rand.Rand, time float64) (count float64) {
	for time > 16 {
		k := math.Floor(time * 7 / 8)
		arrival := drawGamma(r, k)
		if arrival > time {
			return count + drawBinomial(r, k-1, time/arrival)
		}
		count += k
		time -= arrival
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
			count += k
			n -= k
			p = (p - middle) / (1 - middle)
		} else {
			n = k - 1
			p /= middle
		}
	}
	return count
}
