package robust_test

import (
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func BenchmarkFits(b *testing.B) {
	rng, d := expect.Rand(1), lsq.NewDesign().Intercept()
	for range 9 {
		d.Column("", expect.Normal(rng, 1e5, 0, 1))
	}
	y := expect.Normal(rng, 1e5, 0, 1)
	for name, fit := range fitters {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(expect.Must(fit(d, y)).Iterations()), "iterations")
			}
		})
	}
}
