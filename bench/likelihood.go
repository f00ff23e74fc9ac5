package main

import (
	"math"

	"github.com/lsq/lsq/mle"
)

// likelihoods times mle.Fit, with its standard errors.
func likelihoods() {
	const n = 1_000_000
	r := startR()
	defer r.stop()
	heading("Distribution", "lsq", "Peer", "Its time", "Peer ÷ lsq")
	censoredWeibull(r, n)

	x := fill(n, func(int) float64 { return drawGamma(0) })
	python.load(x)
	var ours, theirs []float64
	times := race(
		timed(func() { ours = must(mle.Fit(mle.Gamma, x)).Coef() }),
		python.job("gamma", &theirs),
	)
	agree(ours, theirs, 1e-6)
	row("gamma, 1,000,000 values", duration(times[0]), "scipy", duration(times[1]), ratio(times[1], times[0]))

	everyFamily(x[:30])
}

// censoredWeibull times a fit to n lifetimes, each of which is watched only up to a random limit, beside R's.
func censoredWeibull(r *peer, n int) {
	x := make([]float64, n)
	running := make([]bool, n)   // for lsq
	failed := make([]float64, n) // for R
	for i := range x {
		life := math.Pow(rng.ExpFloat64(), 0.6)
		limit := 2 * rng.Float64()
		x[i] = min(life, limit)
		running[i] = life > limit
		if !running[i] {
			failed[i] = 1
		}
	}
	r.load(failed, x)
	var ours, theirs []float64
	times := race(
		timed(func() { ours = must(mle.Fit(mle.Weibull, x, mle.Censored(running))).Coef() }),
		r.job("weibull", &theirs),
	)
	agree(ours, theirs, 1e-6)
	row("Weibull, 1,000,000 values, censored",
		duration(times[0]), "`survreg`", duration(times[1]), ratio(times[1], times[0]))
}

// everyFamily times each family on a small sample, which it makes from 30 positive values.
func everyFamily(values []float64) {
	fractions := fill(len(values), func(i int) float64 { return values[i] * values[i] / 100 })
	counts := fill(len(values), func(i int) float64 { return math.Floor(100 * fractions[i]) })
	names := []string{"Family"}
	cells := []string{"30 values"}
	for family := mle.Normal; family <= mle.NegativeBinomial; family++ {
		x := fractions
		if family >= mle.Poisson {
			x = counts
		}
		names = append(names, family.String())
		cells = append(cells, duration(bestTime(func() { must(mle.Fit(family, x)) })))
	}
	heading(names...)
	row(cells...)
}
