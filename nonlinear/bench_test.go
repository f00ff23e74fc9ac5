package nonlinear_test

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
)

func BenchmarkPeak(b *testing.B) {
	peak := func(x float64, b []float64) float64 {
		z := (x - b[1]) / b[2]
		return b[0] * math.Exp(-z*z/2)
	}
	x, y := grid(1e6, -5, 1e-5), expect.Normal(expect.Rand(1), 1e6, 0, 0.1)
	for i := range y {
		y[i] += peak(x[i], list(3, 0.4, 1.3))
	}
	for b.Loop() {
		r := expect.Must(nonlinear.Fit(peak, x, y, list(2, 0, 1), lsq.Workers(2)))
		b.ReportMetric(float64(r.Iterations()), "iterations")
	}
}
