package solve_test

// These benchmarks are for profiling. The comparisons with other libraries are in bench/.

import (
	"fmt"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func BenchmarkFit(b *testing.B) {
	for _, shape := range [][2]int{{32, 3}, {1000, 10}, {1e6, 10}, {1e5, 100}, {2e4, 500}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			rng := expect.Rand(1)
			d := lsq.NewDesign()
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
			x := expect.Normal(rng, shape[0], 0, 1)
			y := expect.Normal(rng, shape[0], 0, 1)
			for b.Loop() {
				expect.Must(lsq.FitPolynomial(x, y, shape[1])).Coef()
			}
		})
	}
}
