package main

import (
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/robust"
)

// A factor is a level for each row, as a number for the peer and as a label of its own for lsq.
type factor struct {
	codes  []float64
	labels []string
}

// newFactor returns the factor of n rows whose row i has level(i).
func newFactor(n int, level func(i int) int) factor {
	f := factor{codes: make([]float64, n), labels: make([]string, n)}
	for i := range n {
		code := level(i)
		f.codes[i] = float64(code)
		f.labels[i] = fmt.Sprint("level ", code)
	}
	return f
}

// randomFactor draws one of some levels for each of n rows.
func randomFactor(n, levels int) factor {
	return newFactor(n, func(int) int { return rng.IntN(levels) })
}

// factors times fits that have factors, with their standard errors.
func factors() {
	const n = 1_000_000
	columns, y := normalColumns(n, 5), normal(n)
	users := factorsBesideFixest(columns, y)
	callsWithAFactor(columns, y, users)
	absorbingAtScale()
}

// factorsBesideFixest times expanded and absorbed factors. It returns the factor of users, with ten rows to a level.
func factorsBesideFixest(columns [][]float64, y []float64) (users factor) {
	fixest := startCondaR("fixest")
	defer fixest.stop()

	// compare prints one row. The peer is always sent two factors, and its job says what to do with them.
	compare := func(name string, d *lsq.Design, a, b factor, job string, opts ...lsq.Option) {
		fixest.load(with(columns, a.codes, b.codes, y)...)
		var ours, theirs []float64
		times := race(
			timed(func() { ours = must(lsq.Fit(d, y, opts...)).StdErr() }),
			fixest.job(job, &theirs),
		)
		if theirs != nil && !(theirs[0]/ours[0] > 0.999 && theirs[0]/ours[0] < 1.001) {
			check(fmt.Errorf("%s: the standard errors are %v and %v", name, ours[0], theirs[0]))
		}
		row(name, duration(times[0]), duration(times[1]), ratio(times[1], times[0]))
	}

	n := len(y)
	heading("1,000,000 rows, 5 numbers, string labels", "lsq", "fixest", "fixest ÷ lsq")
	plain := bestTime(func() { must(lsq.Fit(design(columns).Intercept(), y)).StdErr() })
	row("no factor", duration(plain), "", "")
	for _, levels := range []int{10, 100, 1000} {
		f := randomFactor(n, levels)
		compare(fmt.Sprint("`Factor` of ", levels), design(columns).Intercept().Factor("g", f.labels), f, f, "absorb")
	}

	users = randomFactor(n, n/10)
	shops := randomFactor(n, 1000)
	absorbing := func(f factor) *lsq.Design { return design(columns).Absorb("user", f.labels) }
	compare("`Absorb` of 100,000", absorbing(users), users, users, "absorb")
	compare("the same, with clustered errors", absorbing(users), users, users, "clustered", lsq.Clusters(users.labels))

	tens := newFactor(n, func(i int) int { return i / 10 })
	rotating := newFactor(n, func(i int) int { return i % 999 })
	compare("ten rows each, and a `Factor` of 1,000 at random",
		absorbing(tens).Factor("shop", shops.labels), tens, shops, "crossed")
	compare("the same, with that dealt out in rotation",
		absorbing(tens).Factor("shop", rotating.labels), tens, rotating, "crossed")
	return users
}

// callsWithAFactor times the other calls that take a design, as its factor grows.
func callsWithAFactor(columns [][]float64, y []float64, users factor) {
	n := len(y)
	counts := fill(n, func(int) float64 { return float64(rng.IntN(4)) })
	var designs []*lsq.Design
	for _, levels := range []int{10, 100, 1000} {
		designs = append(designs, design(columns).Intercept().Factor("g", randomFactor(n, levels).labels))
	}
	calls := []struct {
		name string
		run  func(d *lsq.Design, fit *lsq.Result)
	}{
		{"with a slope for each level", func(d *lsq.Design, _ *lsq.Result) {
			must(lsq.Fit(d.Clone().Column("t", counts).Interaction("t", "g"), y)).StdErr()
		}},
		{"`AddDesign`", func(d *lsq.Design, _ *lsq.Result) { check(new(lsq.NormalEquations).AddDesign(d, y)) }},
		{"`Predict`", func(d *lsq.Design, fit *lsq.Result) { must(fit.Predict(d)) }},
		{"`MeanIntervals`", func(d *lsq.Design, fit *lsq.Result) {
			_, _, err := fit.MeanIntervals(d, 0.95)
			check(err)
		}},
		{"`Diagnose`", func(d *lsq.Design, fit *lsq.Result) { must(fit.Diagnose(d, y)) }},
		{"`Clusters` of 100,000", func(d *lsq.Design, _ *lsq.Result) {
			must(lsq.Fit(d, y, lsq.Clusters(users.labels))).StdErr()
		}},
		{"`glm.FitPoisson`", func(d *lsq.Design, _ *lsq.Result) { must(glm.FitPoisson(d, counts)) }},
		{"`robust.FitHuber`", func(d *lsq.Design, _ *lsq.Result) { must(robust.FitHuber(d, y)) }},
	}

	heading("The same numbers, and a `Factor` of", "10 levels", "100", "1,000")
	for _, call := range calls {
		cells := []string{call.name}
		for _, d := range designs {
			fit := must(lsq.Fit(d, y))
			cells = append(cells, duration(bestTime(func() { call.run(d, fit) })))
		}
		row(cells...)
	}
}

// absorbingAtScale times an absorbed factor whose levels grow with the rows.
func absorbingAtScale() {
	heading("`Absorb`, with ten rows to a level", "Time", "A row")
	for _, n := range []int{1e6, 1e7} {
		d := design(normalColumns(n, 5)).Absorb("user", randomFactor(n, n/10).labels)
		y := normal(n)
		t := bestTime(func() { must(lsq.Fit(d, y)).StdErr() })
		row(fmt.Sprint(n, " rows"), duration(t), duration(t/float64(n)))
	}
}
