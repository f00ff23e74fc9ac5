package nonlinear_test

// This benchmark is for profiling. The comparisons with other libraries are in bench/.

import (
	"fmt"
	"testing"

	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func BenchmarkPeak(b *testing.B) {
	for _, n := range []int{30, 1e6} {
		x := fixture.Grid(n, -5, 10/float64(n))
		y := expect.Normal(expect.Rand(1), n, 0, 0.1)
		for i := range y {
			y[i] += fixture.Peak(x[i], []float64{3, 0.4, 1.3})
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				expect.Must(nonlinear.FitGaussian(x, y))
			}
		})
	}
}
