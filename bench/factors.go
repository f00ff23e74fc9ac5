package main

import (
	"fmt"
	"os/exec"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/robust"
)

// A factor is a level for each row, as a number for the peer and as a label of its own for lsq.
type factor struct {
	codes  []float64
	labels []string
}

func newFactor(n int, level func(i int) int) factor {
	f := factor{make([]float64, n), make([]string, n)}
	for i := range n {
		l := level(i)
		f.codes[i], f.labels[i] = float64(l), fmt.Sprint("level ", l)
	}
	return f
}

func drawn(n, levels int) factor { return newFactor(n, func(int) int { return rng.IntN(levels) }) }

// factors times fits with their standard errors, beside fixest.
func factors() {
	const n = 1_000_000
	r := start(exec.Command(*fixestPath, "-e", rScript, "fixest"))
	defer r.stop()
	columns, y := normalColumns(n, 5), normal(n)
	heading("1,000,000 rows, 5 numbers, string labels", "lsq", "fixest", "fixest ÷ lsq")
	compare := func(name string, d *lsq.Design, a, b factor, job string, opts ...lsq.Option) {
		var theirs, ours []float64
		r.load(append(columns[:5:5], a.codes, b.codes, y)...)
		times := race(timed(func() { ours = must(lsq.Fit(d, y, opts...)).StdErr() }), r.job(job, &theirs))
		if theirs != nil && !(theirs[0]/ours[0] > 0.999 && theirs[0]/ours[0] < 1.001) {
			check(fmt.Errorf("%s: the standard errors are %v and %v", name, ours[0], theirs[0]))
		}
		row(name, duration(times[0]), duration(times[1]), ratio(times[1], times[0]))
	}
	row("no factor", duration(race(timed(func() { must(lsq.Fit(design(columns).Intercept(), y)).StdErr() }))[0]), "", "")
	for _, levels := range []int{10, 100, 1000} {
		f := drawn(n, levels)
		compare(fmt.Sprint("`Factor` of ", levels), design(columns).Intercept().Factor("g", f.labels), f, f, "absorb")
	}
	users, shops := drawn(n, n/10), drawn(n, 1000)
	compare("`Absorb` of 100,000", design(columns).Absorb("user", users.labels), users, users, "absorb")
	compare("the same, with clustered errors", design(columns).Absorb("user", users.labels), users, users, "clustered", lsq.Clusters(users.labels))
	tens, turns := newFactor(n, func(i int) int { return i / 10 }), newFactor(n, func(i int) int { return i % 999 })
	compare("ten rows each, and a `Factor` of 1,000 at random", design(columns).Absorb("user", tens.labels).Factor("shop", shops.labels), tens, shops, "crossed")
	compare("the same, with that dealt out in rotation", design(columns).Absorb("user", tens.labels).Factor("shop", turns.labels), tens, turns, "crossed")

	heading("The same numbers, and a `Factor` of", "10 levels", "100", "1,000")
	counts := fill(n, func(int) float64 { return float64(rng.IntN(4)) })
	var designs []*lsq.Design
	for _, levels := range []int{10, 100, 1000} {
		designs = append(designs, design(columns).Intercept().Factor("g", drawn(n, levels).labels))
	}
	for _, call := range []struct {
		name string
		run  func(d *lsq.Design, fit *lsq.Result)
	}{
		{"with a slope for each level", func(d *lsq.Design, _ *lsq.Result) {
			must(lsq.Fit(d.Clone().Column("t", counts).Interaction("t", "g"), y)).StdErr()
		}},
		{"`AddDesign`", func(d *lsq.Design, _ *lsq.Result) { check(new(lsq.NormalEquations).AddDesign(d, y)) }},
		{"`Predict`", func(d *lsq.Design, fit *lsq.Result) { must(fit.Predict(d)) }},
		{"`MeanIntervals`", func(d *lsq.Design, fit *lsq.Result) { _, _, err := fit.MeanIntervals(d, 0.95); check(err) }},
		{"`Diagnose`", func(d *lsq.Design, fit *lsq.Result) { must(fit.Diagnose(d, y)) }},
		{"`Clusters` of 100,000", func(d *lsq.Design, _ *lsq.Result) { must(lsq.Fit(d, y, lsq.Clusters(users.labels))).StdErr() }},
		{"`glm.FitPoisson`", func(d *lsq.Design, _ *lsq.Result) { must(glm.FitPoisson(d, counts)) }},
		{"`robust.FitHuber`", func(d *lsq.Design, _ *lsq.Result) { must(robust.FitHuber(d, y)) }},
	} {
		cells := []string{call.name}
		for _, d := range designs {
			fit := must(lsq.Fit(d, y))
			cells = append(cells, duration(race(timed(func() { call.run(d, fit) }))[0]))
		}
		row(cells...)
	}

	heading("`Absorb`, with ten rows to a level", "Time", "A row")
	for _, n := range []int{1e6, 1e7} {
		d, y := design(normalColumns(n, 5)).Absorb("user", drawn(n, n/10).labels), normal(n)
		t := race(timed(func() { must(lsq.Fit(d, y)).StdErr() }))[0]
		row(fmt.Sprint(n, " rows"), duration(t), duration(t/float64(n)))
	}
}
