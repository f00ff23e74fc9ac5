package main

import (
	"fmt"

	"github.com/lsq/lsq"
)

// A shape is the size of a design.
type shape struct{ rows, columns int }

func (s shape) String() string { return fmt.Sprintf("%d×%d", s.rows, s.columns) }

// wide times fits of many columns, with their standard errors, and a square system.
func wide() {
	heading("Problem", "lsq", "LAPACK", "Its time", "LAPACK ÷ lsq", "`AᵀA` + Cholesky")
	for _, s := range []shape{{100_000, 100}, {20_000, 500}, {8000, 2000}} {
		d, columns, eta := correlated(s.rows, s.columns)
		y := responses(eta, drawNormal)
		python.load(with(columns, y)...)
		var ours, theirs, unchecked []float64
		times := race(
			timed(func() { ours = coefAndStdErr(must(lsq.Fit(d, y))) }),
			python.job("dgels", &theirs),
			python.job("cholesky", &unchecked),
		)
		agree(ours, theirs, 1e-7)
		own, dgels, cholesky := times[0], times[1], times[2]
		row("`Fit`, "+s.String(), duration(own), "`dgels`", duration(dgels), ratio(dgels, own), duration(cholesky))
	}

	columns, b := normalColumns(1000, 1000), normal(1000)
	a := rowsOf(dense(columns))
	python.load(with(columns, b)...)
	var ours, theirs []float64
	times := race(
		timed(func() { ours = must(lsq.SolveGauss(a, b)) }),
		python.job("dgesvx", &theirs),
	)
	agree(ours, theirs, 1e-6)
	row("`SolveGauss`, 1000×1000", duration(times[0]), "`dgesvx`", duration(times[1]), ratio(times[1], times[0]), "")
}

// inference times the calls that give a value for each row.
func inference() {
	heading("Design", "`MeanIntervals`", "÷ plain", "`Diagnose`", "÷ plain", "numpy's leverages alone")
	for _, s := range []shape{{1_000_000, 10}, {100_000, 100}} {
		d, columns, eta := correlated(s.rows, s.columns)
		y := responses(eta, drawNormal)
		python.load(with(columns, y)...)
		fit := must(lsq.Fit(d, y))
		var ours, theirs []float64
		times := race(
			timed(func() { must(lsq.Fit(d, y)).StdErr() }),
			timed(func() {
				_, _, err := fit.MeanIntervals(d, 0.95)
				check(err)
			}),
			timed(func() { ours = must(fit.Diagnose(d, y)).Leverage }),
			python.job("leverages", &theirs),
		)
		agree(ours, theirs, 1e-9)
		plain, intervals, diagnose, numpy := times[0], times[1], times[2], times[3]
		row(s.String(),
			duration(intervals), ratio(intervals, plain),
			duration(diagnose), ratio(diagnose, plain),
			duration(numpy))
	}
}
