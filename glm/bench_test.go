package glm_test

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

func BenchmarkLogistic(b *testing.B) {
	rng, d := expect.Rand(1), lsq.NewDesign().Intercept()
	var x []float64
	for range 9 {
		x = expect.Normal(rng, 1e6, 0, 1)
		d.Column("", x)
	}
	y := expect.Fill(len(x), func(i int) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(-x[i]))) })
	for b.Loop() {
		expect.Must(glm.FitLogistic(d, y))
	}
}
