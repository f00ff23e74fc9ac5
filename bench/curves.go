package main

import (
	"io"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/plot"
)

// curves times the calls that fit y against one x, on few points and on many.
func curves() {
	names := []string{"`FitLine`", "with `SkipMissing`", "with `Weights`", "`FitExponential`", "`FitPower`", "`FitTrend`",
		"`FitLine` and its `PValues`", "one more `MeanInterval`", "`plot.Fit`"}
	var times [2][]float64
	for k, n := range []int{16, 1e6} {
		x := fill(n, func(int) float64 { return 1 + 10*rng.Float64() })
		y := fill(n, func(i int) float64 { return 5 + x[i] + 0.5*rng.NormFloat64() })
		when := make([]time.Time, n)
		for i := range when {
			when[i] = time.Unix(1.7e9+int64(i), rng.Int64N(1e9))
		}
		line := must(lsq.FitLine(x, y))
		times[k] = race(timed(func() { must(lsq.FitLine(x, y)).Slope() }),
			timed(func() { must(lsq.FitLine(x, y, lsq.SkipMissing())).Slope() }),
			timed(func() { must(lsq.FitLine(x, y, lsq.Weights(x))).Slope() }),
			timed(func() { must(lsq.FitExponential(x, y)).Rate() }),
			timed(func() { must(lsq.FitPower(x, y)).Exponent() }),
			timed(func() { must(lsq.FitTrend(when, y)) }),
			timed(func() { must(lsq.FitLine(x, y)).PValues() }),
			timed(func() { line.MeanInterval(3, 0.95) }),
			timed(func() { check(plot.Fit(io.Discard, x, y, line)) }))
	}
	heading("Call", "16 points", "1,000,000 points")
	for k, name := range names {
		row(name, duration(times[0][k]), duration(times[1][k]))
	}
}
