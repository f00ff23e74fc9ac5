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
	for j := range far {
		origin := []float64{9, 50, 2000, 1e6, 1.7e9}[j%5]
		far[j] = fill(n, func(i int) float64 { return origin + columns[j][i] })
	}
	weak := slices.Clone(columns)
	weak[1] = fill(n, func(i int) float64 { return columns[0][i] + 2e-10*columns[1][i] })
	m, rows := dense(columns), make([][]float64, n)
	for i := range rows {
		rows[i] = m.RawRowView(i)
	}
	weights := fill(n, func(int) float64 { return 0.5 + rng.Float64() })

	names := []string{"plain columns", "a constant, and columns far from 0", "`Weights`", "`Sigmas`", "`Rows`", "`Matrix`, from a `*mat.Dense`",
		"κ = 1e10, so that refinement runs", "`NormalEquations.Add`, a row at a time"}
	times := race(fit(design(columns)), fit(design(far).Intercept()), fit(design(columns), lsq.Weights(weights)), fit(design(columns), lsq.Sigmas(weights)),
		fit(lsq.NewDesign().Rows(rows)), fit(lsq.NewDesign().Matrix(m)), fit(design(weak)),
		timed(func() {
			var normal lsq.NormalEquations
			for i, row := range rows {
				check(normal.Add(row, y[i]))
			}
			must(normal.Solve()).Coef()
		}))
	heading("1,000,000×10", "Time", "÷ plain")
	for k, t := range times {
		row(names[k], duration(t), ratio(t, times[0]))
	}

	times = race(timed(func() { must(lsq.NormalMLE(y)) }), timed(func() { stat.MeanVariance(y, nil) }))
	heading("1,000,000 values", "`NormalMLE`", "gonum's `MeanVariance`", "gonum ÷ lsq")
	row("mean and variance", duration(times[0]), duration(times[1]), ratio(times[1], times[0]))
}

// scale shows that time is linear in the rows, that memory is not, and that small fits do not contend.
func scale() {
	heading("Rows, of 10 columns", "Time", "A row", "Allocated, from cold")
	columns, y := normalColumns(1e7, 10), normal(1e7)
	for _, n := range []int{1e5, 1e6, 1e7} {
		d := lsq.NewDesign()
		for _, x := range columns {
			d.Column("", x[:n])
		}
		fit := func() { must(lsq.Fit(d, y[:n])).Coef() }
		var before, after runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&before)
		fit()
		runtime.ReadMemStats(&after)
		t := race(timed(fit))[0]
		row(fmt.Sprint(n), duration(t), duration(t/float64(n)), fmt.Sprintf("%d kB", (after.TotalAlloc-before.TotalAlloc)/1000))
	}

	d := design(normalColumns(200, 4))
	together := func(goroutines int) contestant {
		return timed(func() {
			var all sync.WaitGroup
			for range goroutines {
				all.Add(1)
				go func() {
					defer all.Done()
					for range 6400 / goroutines {
						must(lsq.Fit(d, y[:200])).Coef()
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
