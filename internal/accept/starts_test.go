package accept

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
)

func TestAStartSeesEveryRow(t *testing.T) {
	bump := func(x float64, b []float64) float64 { return peak(x, b) + b[3] }
	wobble := func(x []float64, f model, size float64, b ...float64) []float64 {
		return expect.Fill(len(x), func(i int) float64 { return f(x[i], b) + size*math.Sin(float64(i)*float64(i)) })
	}
	x := grid(131_000, 0, 1)
	r := expect.Must(nonlinear.FitGaussianOffset(x, wobble(x, bump, 0.1, 50, 30000, 3, 1)))
	expect.AllNear(t, "a narrow peak", r.Coef(), list(50, 30000, 3, 1), 5e-3)

	for _, opts := range [][]lsq.Option{nil, {nonlinear.HuberLoss(1)}} {
		x = expect.Fill(140_000, func(i int) float64 { return float64(1 + i%5) })
		r = expect.Must(nonlinear.FitExponential(x, wobble(x, growth, 0.1, 2, 0.3), opts...))
		expect.AllNear(t, "x that repeats", r.Coef(), list(2, 0.3), 1e-3)

		x = append(same(20_000, 0), expect.Fill(14, func(i int) float64 { return math.Pow(10, float64(i/2-3)) })...)
		r = expect.Must(nonlinear.FitDoseResponse(x, wobble(x, doseResponse, 0.1, 5, 100, 0.7, 1), opts...))
		expect.AllNear(t, "few doses among controls", r.Coef(), list(5, 100, 0.7, 1), 1e-2)
	}
}

// A curve that finds its own start must do as well as one that starts at the truth, however its rows are many, ordered and spread.
func TestSelfStartedCurvesOfManyRows(t *testing.T) {
	type selfStarted = func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)
	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		n := pick(rng, 300, 3000, 30_000, 70_000)
		spread := pick(rng,
			func(i int) float64 { return float64(i) },
			func(int) float64 { return float64(n) * rng.Float64() },
			func(int) float64 { return math.Exp(20 * rng.Float64()) },
			func(i int) float64 { return float64(i/(n-200)) * float64(n-i) }) // most of which are 0
		x := expect.Fill(n, spread)
		sorted := slices.Compact(slices.Sorted(slices.Values(x)))
		k := len(sorted)/5 + rng.IntN(len(sorted)/2)
		centre, width := sorted[k], (sorted[k+10]-sorted[k-10])*pick(rng, 0.15, 0.5)
		var fit selfStarted
		var f model
		var truth []float64
		switch seed % 3 {
		case 0:
			fit, f, truth = nonlinear.FitGaussian, peak, list(20, centre, width)
		case 1:
			fit, truth = nonlinear.FitGaussianOffset, list(pick(rng, -20.0, 20), centre, width, 7)
			f = func(x float64, b []float64) float64 { return peak(x, b) + b[3] }
		case 2:
			fit, f, truth = nonlinear.FitDoseResponse, doseResponse, list(1, 30, centre, pick(rng, -2.0, 1.5))
		}
		noise := expect.Normal(rng, n, 0, 1)
		y := expect.Fill(n, func(i int) float64 { return f(x[i], truth) + noise[i] })
		r, err := fit(x, y)
		if atTruth := sum(n, func(i int) float64 { return noise[i-1] * noise[i-1] }); err != nil || r.RSS() > atTruth {
			t.Errorf("seed %d, %d rows: %v has the RSS %v, and the truth %v has %v; %v", seed, n, r.Coef(), r.RSS(), truth, atTruth, err)
		}
	}
}
