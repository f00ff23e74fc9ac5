package main

import (
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/lsq/lsq"
)

// windows times a row's Add and Solve at two columns.
func windows() {
	heading("Window", "lsq, a row", "`RollingOLS`, a row", "statsmodels ÷ lsq")
	for _, size := range []int{100, 10_000} {
		n := size + 20_000
		x, y := normal(n), normal(n)
		python.load(fill(n, func(int) float64 { return 1 }), x, y)
		var ours, theirs []float64
		times := race(timed(func() {
			w := must(lsq.NewWindow(size))
			for i := range x {
				if check(w.Add([]float64{1, x[i]}, y[i])); i+1 >= size {
					ours = must(w.Solve()).Coef()
				}
			}
		}), python.job(fmt.Sprint("rolling ", size), &theirs))
		agree(ours, theirs, 1e-8)
		fitted := float64(n - size + 1)
		row(fmt.Sprint(size, " rows"), duration(times[0]/fitted), duration(times[1]/fitted), ratio(times[1], times[0]))
	}
}

// agree stops the run if a peer that took part has solved another problem.
func agree(ours, theirs []float64, tolerance float64) {
	for j, c := range theirs {
		if math.Abs(ours[j]-c) > tolerance*math.Abs(c) {
			check(fmt.Errorf("lsq gives %v, and its peer %v", ours, theirs))
		}
	}
}

// streams sends exact data through an accumulator and a window for a long time.
// It runs first, so that the memory figure is its own.
func streams() {
	heading("Stream", "Time", "A row", "Memory from the system", "Coefficients, for 7 + 3a − 2b")
	var normal lsq.NormalEquations
	window := must(lsq.NewWindow(1000))
	for _, s := range []struct {
		name  string
		rows  int64
		add   func([]float64, float64) error
		solve func(...lsq.Option) (*lsq.Result, error)
	}{{"1e9 rows of 3 columns", 1e9, normal.Add, normal.Solve}, {"1e8 rows through a window of 1,000", 1e8, window.Add, window.Solve}} {
		start, r := time.Now(), []float64{1, 0, 0}
		for i := range s.rows {
			r[1], r[2] = float64(1.7e12+i), float64(i*7919%1009)/8
			check(s.add(r, 7+3*r[1]-2*r[2]))
		}
		coef, seconds := must(s.solve()).Coef(), time.Since(start).Seconds()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		row(s.name, duration(seconds), duration(seconds/float64(s.rows)), fmt.Sprintf("%.0f MB", float64(memory.Sys)/1e6), fmt.Sprint(coef))
	}
}
