package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/lsq/lsq"
)

// windows times a rolling fit of two columns, with an Add and a Solve for each row.
func windows() {
	heading("Window", "lsq, a row", "`RollingOLS`, a row", "statsmodels ÷ lsq")
	for _, size := range []int{100, 10_000} {
		n := size + 20_000
		x, y := normal(n), normal(n)
		python.load(ones(n), x, y)
		var ours, theirs []float64
		roll := func() {
			w := must(lsq.NewWindow(size))
			for i := range x {
				check(w.Add([]float64{1, x[i]}, y[i]))
				if i+1 >= size {
					ours = must(w.Solve()).Coef()
				}
			}
		}
		times := race(timed(roll), python.job(fmt.Sprint("rolling ", size), &theirs))
		agree(ours, theirs, 1e-8)
		fitted := float64(n - size + 1)
		row(fmt.Sprint(size, " rows"), duration(times[0]/fitted), duration(times[1]/fitted), ratio(times[1], times[0]))
	}
}

// streams sends exact data through an accumulator and a window for a long time.
// It runs first, so that the memory figure is its own.
func streams() {
	heading("Stream", "Time", "A row", "Memory from the system", "Coefficients, for 7 + 3a − 2b")
	timeStream("1e9 rows of 3 columns", 1e9, new(lsq.NormalEquations))
	timeStream("1e8 rows through a window of 1,000", 1e8, must(lsq.NewWindow(1000)))
}

// A stream takes one row at a time.
type stream interface {
	Add(x []float64, y float64) error
	Solve(...lsq.Option) (*lsq.Result, error)
}

// timeStream prints the row for one stream. The column a is like a time in milliseconds, and b is scattered.
func timeStream(name string, rows int64, s stream) {
	start := time.Now()
	x := []float64{1, 0, 0}
	for i := range rows {
		a := float64(1.7e12 + i)
		b := float64(i*7919%1009) / 8
		x[1], x[2] = a, b
		check(s.Add(x, 7+3*a-2*b))
	}
	coef := must(s.Solve()).Coef()
	seconds := time.Since(start).Seconds()

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	megabytes := fmt.Sprintf("%.0f MB", float64(memory.Sys)/1e6)
	row(name, duration(seconds), duration(seconds/float64(rows)), megabytes, fmt.Sprint(coef))
}
