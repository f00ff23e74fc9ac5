package main

import (
	"math"
	"strconv"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/robust"
)

// theilSen times the Theil-Sen line, beside a plain fit of 1,000,000×10 and R's robslopes.
func theilSen() {
	r := startCondaR("robslopes")
	defer r.stop()
	d, _, eta := correlated(1e6, 10)
	plainY := responses(eta, drawNormal)
	unrounded := func(v float64) float64 { return v }
	heading("Theil-Sen", "lsq", "÷ plain", "With `SlopeInterval`", "robslopes", "robslopes ÷ lsq")
	for _, c := range []struct {
		name    string
		n       int
		round   func(float64) float64
		peer    *peer
		repeats int // of the peer's call, whose clock counts milliseconds
	}{
		{"1,000,000 points", 1e6, unrounded, r, 1},
		{"the same, rounded to whole numbers", 1e6, math.Round, nil, 1}, // where robslopes tries all the pairs
		{"30 points", 30, unrounded, r, 5000},
	} {
		x := fill(c.n, func(int) float64 { return c.round(10 * rng.NormFloat64()) })
		y := fill(c.n, func(i int) float64 { return c.round(0.7*x[i] + 10*rng.NormFloat64()) })
		c.peer.load(x, y)
		var ours, theirs []float64
		times := race(
			timed(func() { must(lsq.Fit(d, plainY)).StdErr() }),
			timed(func() { ours = []float64{must(robust.FitTheilSen(x, y)).Slope()} }),
			timed(func() { must(robust.FitTheilSen(x, y)).SlopeInterval(0.95) }),
			c.peer.job("theilsen "+strconv.Itoa(c.repeats), &theirs),
		)
		agree(ours, theirs, 1e-2) // robslopes takes the upper of two middle slopes
		plain, own, other := times[0], times[1], times[3]/float64(c.repeats)
		row(c.name, duration(own), ratio(own, plain), duration(times[2]), duration(other), ratio(other, own))
	}
}
