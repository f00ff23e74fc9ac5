package accept

import (
	"fmt"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

// These are for profiling. The comparisons with other libraries are in bench/.

func BenchmarkFit(b *testing.B) {
	for _, shape := range [][2]int{{32, 3}, {1000, 10}, {1e6, 10}, {1e5, 100}, {2e4, 500}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			rng, d := expect.Rand(1), lsq.NewDesign()
			for range shape[1] {
				d.Column("", expect.Normal(rng, shape[0], 0, 1))
			}
			y := expect.Normal(rng, shape[0], 0, 1)
			for b.Loop() {
				expect.Must(lsq.Fit(d, y)).Coef()
			}
		})
	}
}

func BenchmarkCurve(b *testing.B) {
	for _, shape := range [][2]int{{16, 1}, {1000, 1}, {1e6, 1}, {1e6, 5}} {
		b.Run(fmt.Sprintf("%d,degree%d", shape[0], shape[1]), func(b *testing.B) {
			rng := expect.Rand(1)
			x, y := expect.Normal(rng, shape[0], 0, 1), expect.Normal(rng, shape[0], 0, 1)
			for b.Loop() {
				expect.Must(lsq.FitPolynomial(x, y, shape[1])).Coef()
			}
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	var n lsq.NormalEquations
	values := expect.Normal(expect.Rand(1), 1<<12+11, 0, 1)
	for i := 0; b.Loop(); i++ {
		row := values[i%(1<<12):]
		expect.OK(n.Add(row[:10], row[10]))
	}
}

func BenchmarkWindow(b *testing.B) {
	w, y := expect.Must(lsq.NewWindow(1000)), expect.Normal(expect.Rand(1), 1<<12, 0, 1)
	expect.OK(w.Add(list(1, -1), 0))
	for i := 0; b.Loop(); i++ {
		expect.OK(w.Add(list(1, float64(i)), y[i%len(y)]))
		expect.Must(w.Solve()).Coef()
	}
}
