package accept

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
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

func BenchmarkRegression(b *testing.B) {
	rng, d := expect.Rand(1), lsq.NewDesign().Intercept()
	var x []float64
	for range 9 {
		x = expect.Normal(rng, 1e6, 0, 1)
		d.Column("", x)
	}
	for _, name := range slices.Sorted(maps.Keys(designFits)) {
		y := expect.Fill(len(x), func(i int) float64 { return math.Exp(x[i]/2 + rng.NormFloat64()/2) })
		for i := range y {
			y[i] = map[bool]float64{false: y[i], true: math.Floor(y[i])}[name == "Poisson" || name == "logistic"]
			if name == "logistic" {
				y[i] = min(y[i], 1)
			}
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				expect.Must(designFits[name].fit(d, y, lsq.DropDependent()))
			}
		})
	}
}

func BenchmarkPeak(b *testing.B) {
	for _, n := range []int{30, 1e6} {
		x, y := grid(n, -5, 10/float64(n)), expect.Normal(expect.Rand(1), n, 0, 0.1)
		for i := range y {
			y[i] += peak(x[i], list(3, 0.4, 1.3))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				expect.Must(nonlinear.FitGaussian(x, y))
			}
		})
	}
}

func BenchmarkOneRowDesign(b *testing.B) {
	var n lsq.NormalEquations
	x := expect.Normal(expect.Rand(1), 1024, 0, 1)
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(x) {
		expect.OK(n.AddDesign(lineDesign(x[i:i+1]), x[i:i+1]))
	}
}
