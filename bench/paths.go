package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/lsq/lsq"
	"gonum.org/v1/gonum/stat"
)

// paths compares the other ways into a 1,000,000×10 fit with the plain one.
func paths() {
	const n, width = 1_000_000, 10
	columns, y := normalColumns(n, width), normal(n)
	fit := func(d *lsq.Design, opts ...lsq.Option) contestant {
		return timed(func() { must(lsq.Fit(d, y, opts...)).Coef() })
	}

	far := make([][]float64, width)
	origins := []float64{9, 50, 2000, 1e6, 1.7e9}
	for j := range far {
		far[j] = fill(n, func(i int) float64 { return origins[j%len(origins)] + columns[j][i] })
	}
	collinear := slices.Clone(columns)
	collinear[1] = fill(n, func(i int) float64 { return columns[0][i] + 2e-10*columns[1][i] })
	m := dense(columns)
	rows := rowsOf(m)
	weights := fill(n, func(int) float64 { return 0.5 + rng.Float64() })
	rowByRow := func() {
		var equations lsq.NormalEquations
		for i, row := range rows {
			check(equations.Add(row, y[i]))
		}
		must(equations.Solve()).Coef()
	}

	ways := []struct {
		name string
		run  contestant
	}{
		{"plain columns", fit(design(columns))},
		{"a constant, and columns far from 0", fit(design(far).Intercept())},
		{"`Weights`", fit(design(columns), lsq.Weights(weights))},
		{"`Sigmas`", fit(design(columns), lsq.Sigmas(weights))},
		{"`Rows`", fit(lsq.NewDesign().Rows(rows))},
		{"`Matrix`, from a `*mat.Dense`", fit(lsq.NewDesign().Matrix(m))},
		{"κ = 1e10, so that refinement runs", fit(design(collinear))},
		{"`NormalEquations.Add`, a row at a time", timed(rowByRow)},
	}
	var contestants []contestant
	for _, way := range ways {
		contestants = append(contestants, way.run)
	}
	times := race(contestants...)
	heading("1,000,000×10", "Time", "÷ plain")
	for k, t := range times {
		row(ways[k].name, duration(t), ratio(t, times[0]))
	}

	times = race(
		timed(func() { must(lsq.NormalMLE(y)) }),
		timed(func() { stat.MeanVariance(y, nil) }),
	)
	heading("1,000,000 values", "`NormalMLE`", "gonum's `MeanVariance`", "gonum ÷ lsq")
	row("mean and variance", duration(times[0]), duration(times[1]), ratio(times[1], times[0]))
}

// scale shows that time is linear in the rows, that memory does not grow with them, and that small fits do not contend.
func scale() {
	heading("Rows, of 10 columns", "Time", "A row", "Allocated, from cold")
	columns, y := normalColumns(1e7, 10), normal(1e7)
	for _, n := range []int{1e5, 1e6, 1e7} {
		d := lsq.NewDesign()
		for _, x := range columns {
			d.Column("", x[:n])
		}
		fit := func() { must(lsq.Fit(d, y[:n])).Coef() }
		allocated := allocatedFromCold(fit)
		t := bestTime(fit)
		row(fmt.Sprint(n), duration(t), duration(t/float64(n)), fmt.Sprintf("%d kB", allocated/1000))
	}
	concurrentFits(design(normalColumns(200, 4)), y[:200])
}

// allocatedFromCold returns the bytes that one call of f allocates when every pool is empty.
func allocatedFromCold(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// concurrentFits times many small fits on one goroutine, and shared among many.
func concurrentFits(d *lsq.Design, y []float64) {
	const total = 6400
	together := func(goroutines int) contestant {
		return timed(func() {
			var all sync.WaitGroup
			for range goroutines {
				all.Add(1)
				go func() {
					defer all.Done()
					for range total / goroutines {
						must(lsq.Fit(d, y)).Coef()
					}
				}()
			}
			all.Wait()
		})
	}
	times := race(together(1), together(64))
	heading("6,400 fits of 200×4", "One goroutine", "64 goroutines", "Speed-up")
	row("time", duration(times[0]), duration(times[1]), ratio(times[0], times[1]))
}
