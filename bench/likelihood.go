package main

import (
	"math"

	"github.com/lsq/lsq/mle"
)

// likelihoods times mle.Fit, with its standard errors.
func likelihoods() {
	r := startR()
	defer r.stop()
	heading("Distribution", "lsq", "Peer", "Its time", "Peer ÷ lsq")
	var ours, theirs []float64
	x, failed, running := make([]float64, 1e6), make([]float64, 1e6), make([]bool, 1e6)
	for i := range x {
		life, limit := math.Pow(rng.ExpFloat64(), 0.6), 2*rng.Float64()
		if x[i], running[i] = min(life, limit), life > limit; !running[i] {
			failed[i] = 1
		}
	}
	r.load(failed, x)
	times := race(timed(func() { ours = must(mle.Fit(mle.Weibull, x, mle.Censored(running))).Coef() }), r.job("weibull", &theirs))
	agree(ours, theirs, 1e-6)
	row("Weibull, 1,000,000 values, censored", duration(times[0]), "`survreg`", duration(times[1]), ratio(times[1], times[0]))
	x = fill(len(x), func(int) float64 { return rng.ExpFloat64() + rng.ExpFloat64() })
	python.load(x)
	times = race(timed(func() { ours = must(mle.Fit(mle.Gamma, x)).Coef() }), python.job("gamma", &theirs))
	agree(ours, theirs, 1e-6)
	row("gamma, 1,000,000 values", duration(times[0]), "scipy", duration(times[1]), ratio(times[1], times[0]))

	var names, cells []string
	for family := mle.Normal; family <= mle.NegativeBinomial; family++ {
		x := fill(30, func(i int) float64 { return x[i] * x[i] / 100 })
		if family >= mle.Poisson {
			x = fill(30, func(i int) float64 { return math.Floor(100 * x[i]) })
		}
		names, cells = append(names, family.String()), append(cells, duration(race(timed(func() { must(mle.Fit(family, x)) }))[0]))
	}
	heading(append([]string{"Family"}, names...)...)
	row(append([]string{"30 values"}, cells...)...)
}
