package accept

// This benchmark is for profiling. The comparisons with other libraries are in bench/.

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func BenchmarkRegression(b *testing.B) {
	rng := expect.Rand(1)
	d := lsq.NewDesign().Intercept()
	var x []float64
	for range 9 {
		x = expect.Normal(rng, 1e6, 0, 1)
		d.Column("", x)
	}
	for _, name := range slices.Sorted(maps.Keys(fixture.Kinds)) {
		y := expect.Fill(len(x), func(i int) float64 { return math.Exp(x[i]/2 + rng.NormFloat64()/2) })
		for i := range y {
			switch name {
			case "Poisson":
				y[i] = math.Floor(y[i])
			case "logistic":
				y[i] = min(math.Floor(y[i]), 1)
			}
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				expect.Must(fixture.Kinds[name].Fit(d, y, lsq.DropDependent()))
			}
		})
	}
}
