package main

import (
	"math"
	"time"

	"github.com/lsq/lsq"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// shortRows is the number of points in a textbook's exercise.
const shortRows = 12

// short times curves through a few points, and their values, beside gonum.
func short() {
	heading("12 points", "lsq", "gonum", "lsq ÷ gonum")
	whole := fill(shortRows, func(i int) float64 { return float64(i) })
	years := fill(shortRows, func(i int) float64 { return float64(2000 + i) })
	noisy := fill(shortRows, func(i int) float64 { return 1 + float64(i*i)/8 + rng.NormFloat64() })
	compareParabolas("a parabola", fill(shortRows, func(int) float64 { return 10 * rng.Float64() }), noisy)
	compareParabolas("with years as x", years, noisy)
	compareParabolas("through y = x² exactly", whole, fill(shortRows, func(i int) float64 { return float64(i * i) }))
	compareParabolas("through rounded decimals", whole,
		fill(shortRows, func(i int) float64 { return math.Round(13+7*whole[i]+whole[i]*whole[i]) / 10 }))

	when, y := metric(shortRows)
	line := must(lsq.FitLine(years, noisy))
	parabola := must(lsq.FitPolynomial(years, noisy, 2))
	trend := must(lsq.FitTrend(when, y))
	var loaded lsq.Polynomial
	check(loaded.UnmarshalJSON(must(parabola.MarshalJSON())))
	later := when[0].Add(time.Hour)
	times := race(
		timed(func() { stat.LinearRegression(years, noisy, nil, false) }),
		timed(func() { line.At(2003.7) }),
		timed(func() { parabola.At(2003.7) }),
		timed(func() { loaded.At(2003.7) }),
		timed(func() { trend.At(later) }),
	)
	for k, name := range []string{"`At` on a line", "on a parabola", "on a parabola that was loaded", "on a trend"} {
		row(name, duration(times[k+1]), duration(times[0]), ratio(times[k+1], times[0]))
	}
}

// compareParabolas prints the row for one parabola. gonum's time includes building its matrix.
func compareParabolas(name string, x, y []float64) {
	times := race(
		timed(func() { must(lsq.FitPolynomial(x, y, 2)).Coef() }),
		timed(func() {
			entries := make([]float64, 0, 3*len(x))
			for _, v := range x {
				entries = append(entries, 1, v, v*v)
			}
			solveVec(mat.NewDense(len(x), 3, entries), y)
		}),
	)
	row(name, duration(times[0]), duration(times[1]), ratio(times[0], times[1]))
}
