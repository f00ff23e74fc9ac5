package main

import (
	"fmt"

	"github.com/lsq/lsq"
)

func noisy(eta []float64) []float64 {
	return fill(len(eta), func(i int) float64 { return eta[i] + rng.NormFloat64() })
}

// wide times fits of many columns, with their standard errors, and a square system.
func wide() {
	heading("Problem", "lsq", "LAPACK", "Its time", "LAPACK ÷ lsq", "`AᵀA` + Cholesky")
	var ours, theirs, plain []float64
	for _, shape := range [][2]int{{100_000, 100}, {20_000, 500}, {8000, 2000}} {
		d, columns, eta := correlated(shape[0], shape[1])
		y := noisy(eta)
		python.load(append(columns, y)...)
		times := race(timed(func() {
			fit := must(lsq.Fit(d, y))
			ours, _ = fit.Coef(), fit.StdErr()
		}), python.job("dgels", &theirs), python.job("cholesky", &plain))
		agree(ours, theirs, 1e-7)
		row(fmt.Sprintf("`Fit`, %d×%d", shape[0], shape[1]), duration(times[0]), "`dgels`", duration(times[1]), ratio(times[1], times[0]), duration(times[2]))
	}
	columns, b := normalColumns(1000, 1000), normal(1000)
	m, a := dense(columns), make([][]float64, len(b))
	for i := range a {
		a[i] = m.RawRowView(i)
	}
	python.load(append(columns, b)...)
	times := race(timed(func() { ours = must(lsq.SolveGauss(a, b)) }), python.job("dgesvx", &theirs))
	agree(ours, theirs, 1e-6)
	row("`SolveGauss`, 1000×1000", duration(times[0]), "`dgesvx`", duration(times[1]), ratio(times[1], times[0]), "")
}

// inference times the calls that give a value for each row.
func inference() {
	heading("Design", "`MeanIntervals`", "÷ plain", "`Diagnose`", "÷ plain", "numpy's leverages alone")
	for _, shape := range [][2]int{{1_000_000, 10}, {100_000, 100}} {
		d, columns, eta := correlated(shape[0], shape[1])
		y := noisy(eta)
		python.load(append(columns, y)...)
		fit := must(lsq.Fit(d, y))
		var ours, theirs []float64
		times := race(timed(func() { must(lsq.Fit(d, y)).StdErr() }), timed(func() {
			_, _, err := fit.MeanIntervals(d, 0.95)
			check(err)
		}), timed(func() { ours = must(fit.Diagnose(d, y)).Leverage }), python.job("leverages", &theirs))
		agree(ours, theirs, 1e-9)
		row(fmt.Sprintf("%d×%d", shape[0], shape[1]), duration(times[1]), ratio(times[1], times[0]), duration(times[2]), ratio(times[2], times[0]), duration(times[3]))
	}
}
