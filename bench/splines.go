package main

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
)

// splines times fits of a spline to x in no order, beside a plain fit of 1,000,000×10 and scipy's make_lsq_spline.
func splines() {
	const n = 1_000_000
	x := fill(n, func(int) float64 { return 10 * rng.Float64() })
	y := fill(n, func(i int) float64 { return math.Sin(x[i]) + 0.1*rng.NormFloat64() })
	plain := design(normalColumns(n, 10))
	python.load(x, y)
	heading("`Spline`, 1,000,000 rows", "`Fit`", "÷ plain", "`Predict`", "`make_lsq_spline`", "÷ plain")
	for _, df := range []int{8, 40} {
		d := lsq.NewDesign().Intercept().Spline("x", x, df)
		fit := must(lsq.Fit(d, y))
		var theirs []float64
		times := race(
			timed(func() { must(lsq.Fit(plain, y)) }),
			timed(func() { must(lsq.Fit(d, y)) }),
			timed(func() { must(fit.Predict(d)) }),
			python.job(fmt.Sprint("spline ", df), &theirs),
		)
		// scipy's spline is free to bend at its ends, so the two agree only roughly.
		agree(must(fit.Predict(lsq.NewDesign().Intercept().Spline("x", []float64{5}, df))), theirs, 0.05)
		row(fmt.Sprint(df, " degrees of freedom"), duration(times[1]), ratio(times[1], times[0]), duration(times[2]),
			duration(times[3]), ratio(times[3], times[0]))
	}
}
