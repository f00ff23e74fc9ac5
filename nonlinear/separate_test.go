package nonlinear_test

// These tests are of built-in curves whose best fit lies far along a bent valley, or at its end.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

func TestAPeakOnSaturatingDataIsRefusedInFewSteps(t *testing.T) {
	for _, n := range []int{40, 1000} {
		x := expect.Fill(n, func(i int) float64 { return 0.1 + 10*float64(i)/float64(n) })
		y := expect.Fill(n, func(i int) float64 { return 8 * x[i] / (2 + x[i]) })
		r, err := nonlinear.FitGaussianOffset(x, y)
		expect.Error(t, err, lsq.ErrSingular)
		if r.Iterations() > 200 {
			t.Errorf("%d rows took %d iterations", n, r.Iterations())
		}
	}
}

func TestAPeakIsFoundFromItsFarTail(t *testing.T) {
	x := expect.Fill(60, func(i int) float64 { return float64(i) / 6 })
	y := expect.Fill(60, func(i int) float64 { return 2 + 1e6*math.Exp(-(x[i]+50)*(x[i]+50)/200) })
	r := expect.Must(nonlinear.FitGaussianOffset(x, y))
	expect.AllNear(t, "coefficients", r.Coef(), []float64{1e6, -50, 10, 2}, 1e-7)
}

func TestTiedRowsHaveTheProfileOfAllTheRows(t *testing.T) {
	const n = 600
	rng := expect.Rand(1)
	model := func(x float64, b []float64) float64 { return b[0] + (b[1]-b[0])/(1+math.Pow(b[2]/x, b[3])) }
	truth := []float64{1, 5, 3, 2}
	x := expect.Fill(n, func(i int) float64 { return math.Pow(1.7, float64(i%9-2)) })
	y := expect.Fill(n, func(i int) float64 { return model(x[i], truth) + 0.3*rng.NormFloat64() })
	weights := lsq.Weights(expect.Fill(n, func(int) float64 { return 10 + 20*rng.Float64() }))

	// A model of the caller's is always fitted to every row.
	wantLo, wantHi := expect.Must(nonlinear.Fit(model, x, y, truth, weights, mle.Profile(0.95))).ProfileIntervals()
	lo, hi := expect.Must(nonlinear.FitDoseResponse(x, y, weights, mle.Profile(0.95))).ProfileIntervals()
	expect.AllNear(t, "lower ends", lo, wantLo, 1e-7)
	expect.AllNear(t, "upper ends", hi, wantHi, 1e-7)
}
