package main

import (
	"io"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/plot"
)

// curves times the calls that fit y against one x, on few points and on many.
func curves() {
	names, few := timeCurves(16)
	_, many := timeCurves(1e6)
	heading("Call", "16 points", "1,000,000 points")
	for k, name := range names {
		row(name, duration(few[k]), duration(many[k]))
	}
}

// timeCurves returns the name of each call, and its time on n points.
func timeCurves(n int) (names []string, times []float64) {
	x := fill(n, func(int) float64 { return 1 + 10*rng.Float64() })
	y := fill(n, func(i int) float64 { return 5 + x[i] + 0.5*rng.NormFloat64() })
	line := must(lsq.FitLine(x, y))

	calls := []struct {
		name string
		run  func()
	}{
		{"`FitLine`", func() { must(lsq.FitLine(x, y)).Slope() }},
		{"with `SkipMissing`", func() { must(lsq.FitLine(x, y, lsq.SkipMissing())).Slope() }},
		{"with `Weights`", func() { must(lsq.FitLine(x, y, lsq.Weights(x))).Slope() }},
		{"`FitExponential`", func() { must(lsq.FitExponential(x, y)).Rate() }},
		{"`FitPower`", func() { must(lsq.FitPower(x, y)).Exponent() }},
		{"`FitLine` and its `PValues`", func() { must(lsq.FitLine(x, y)).PValues() }},
		{"one more `MeanInterval`", func() { line.MeanInterval(3, 0.95) }},
		{"`plot.Fit`", func() { check(plot.Fit(io.Discard, x, y, line)) }},
	}
	var contestants []contestant
	for _, call := range calls {
		names = append(names, call.name)
		contestants = append(contestants, timed(call.run))
	}
	return names, race(contestants...)
}
