package tally_test

// These benchmarks are for profiling. The comparisons with other libraries are in bench/.

import (
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func BenchmarkAdd(b *testing.B) {
	var n lsq.NormalEquations
	values := expect.Normal(expect.Rand(1), 1<<12+11, 0, 1)
	for i := 0; b.Loop(); i++ {
		row := values[i%(1<<12):]
		expect.OK(n.Add(row[:10], row[10]))
	}
}

func BenchmarkWindow(b *testing.B) {
	w := expect.Must(lsq.NewWindow(1000))
	y := expect.Normal(expect.Rand(1), 1<<12, 0, 1)
	expect.OK(w.Add([]float64{1, -1}, 0))
	for i := 0; b.Loop(); i++ {
		expect.OK(w.Add([]float64{1, float64(i)}, y[i%len(y)]))
		expect.Must(w.Solve()).Coef()
	}
}

func BenchmarkOneRowDesign(b *testing.B) {
	var n lsq.NormalEquations
	x := expect.Normal(expect.Rand(1), 1024, 0, 1)
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(x) {
		expect.OK(n.AddDesign(fixture.LineDesign(x[i:i+1]), x[i:i+1]))
	}
}
