package mle_test

// These tests are of the two estimates in closed form, lsq.PoissonMLE and lsq.NormalMLE.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestPoissonMLETakesExtremeCounts(t *testing.T) {
	e := expect.Must(lsq.PoissonMLE([]int{0, 0, 0}))
	got := append(fixture.Pair(e.Interval(0.95)), e.Lambda, e.LogLik, e.StdErr)
	expect.AllNear(t, "zeros", got, []float64{0, -math.Log(0.025) / 3, 0, 0, 0}, 1e-14)
	for _, level := range []float64{0, 1, -1, 95, math.NaN()} {
		expect.AllNear(t, "a bad level", fixture.Pair(e.Interval(level)), []float64{math.NaN(), math.NaN()}, 0)
	}
	// At λ = x, Stirling's series gives ln L = −½·ln 2πx − 1/(12x) + ….
	for _, x := range []int{5000, min(1e15, math.MaxInt), math.MaxInt} {
		e := expect.Must(lsq.PoissonMLE([]int{x, x, x}))
		v := float64(x)
		expect.Near(t, "λ", e.Lambda, v, 0)
		expect.Near(t, "ln L", e.LogLik, 3*(-math.Log(2*math.Pi*v)/2-1/(12*v)+1/(360*v*v*v)), 1e-12)
		lo, hi := e.Interval(0.95)
		expect.Near(t, "width", hi-lo, 2*1.959963984540054*math.Sqrt(v/3), 1/math.Sqrt(v)+1e-5)
	}
	expect.Error(t, expect.Err(lsq.PoissonMLE([]int{1, -2})), lsq.ErrDomain, "row 1")
	expect.Error(t, expect.Err(lsq.PoissonMLE(nil)), lsq.ErrTooFewRows)
}

func TestNormalMLETakesExtremeValues(t *testing.T) {
	e := expect.Must(lsq.NormalMLE([]float64{.1, .1, .1}))
	got := append(fixture.Pair(e.MeanInterval(0.9)), e.Mean, e.Variance, e.LogLik)
	expect.AllNear(t, "equal values", got, []float64{.1, .1, .1, 0, math.Inf(1)}, 0)

	got = append(fixture.Pair(e.MeanInterval(1)), fixture.Pair(e.VarianceInterval(0))...)
	want := []float64{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "a bad level", got, want, 0)

	e = expect.Must(lsq.NormalMLE([]float64{7}))
	got = append(fixture.Pair(e.MeanInterval(0.9)), e.Mean, e.Variance, e.UnbiasedVariance)
	want = []float64{math.NaN(), math.NaN(), 7, 0, math.NaN()}
	expect.AllNear(t, "one value", got, want, 0)
	expect.Near(t, "cancelling values", expect.Must(lsq.NormalMLE([]float64{1e16, 1, -1e16})).Mean, 1.0/3, 0)

	// The variance overflows, but the rest does not. With one degree of freedom, t is 1 at the level ½.
	e = expect.Must(lsq.NormalMLE([]float64{1e200, 3e200}))
	got = append(fixture.Pair(e.MeanInterval(0.5)), e.LogLik)
	want = []float64{1e200, 3e200, -math.Log(2*math.Pi) - 1 - 400*math.Ln10}
	expect.AllNear(t, "huge values", got, want, 1e-14)

	expect.Error(t, expect.Err(lsq.NormalMLE([]float64{1, math.NaN()})), lsq.ErrNotFinite, "x is NaN in row 1")
	expect.Error(t, expect.Err(lsq.NormalMLE(nil)), lsq.ErrTooFewRows)
}

func TestNormalMLERoundsOnce(t *testing.T) {
	for seed := range expect.Cases(1000) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 2, 3, 12, 12, 31, 256, 257)
		centre := fixture.Pick(rng, 0, 0, 1, 1.7e9, 1e15, -0x1p53, 0x1p52)
		scale := fixture.Pick(rng, 1, 1, 0.1, 0x1p-302, 0x1p-350, 0x1p295, 1e-140, 1e130)
		x := expect.Fill(n, func(int) float64 { return scale * (centre + rng.NormFloat64()) })
		if seed%3 == 0 && centre == 0 { // the mean cancels, by up to 40 bits
			x[0] -= fixture.Sum(n, func(i int) float64 { return x[i] }) * (1 - math.Exp2(-40*rng.Float64()))
		}
		count := exact.Of(float64(n))
		values := exact.Column(x)
		mean := exact.Quo(exact.Dot(values, exact.Power(x, 0, 0), nil), count)
		for i := range values {
			values[i] = exact.Sub(values[i], mean)
		}
		squares := exact.Dot(values, values, nil)
		unbiased := exact.Quo(squares, exact.Of(float64(n-1)))
		want := exact.Vector{mean, exact.Quo(squares, count), unbiased, exact.Sqrt(exact.Quo(unbiased, count))}

		e := expect.Must(lsq.NormalMLE(x))
		for k, got := range []float64{e.Mean, e.Variance, e.UnbiasedVariance, e.StdErr} {
			if !exact.WithinUlp(got, want[k]) {
				t.Fatalf("seed %d: value %d is %v, want %v", seed, k, got, exact.Float(want[k]))
			}
		}
		logLik := -float64(n) / 2 * (math.Log(2*math.Pi*exact.Float(want[1])) + 1)
		expect.Near(t, "ln L", e.LogLik, logLik, 1e-12)
	}
}

// The expected values are from Python's decimal module at 50 digits, with m the mean:
//
//	sum(x*m.ln() - m - Decimal(math.factorial(x)).ln() for x in counts)
func TestPoissonMLERoundsOnce(t *testing.T) {
	for _, c := range []struct {
		counts []int
		logLik float64
	}{
		{[]int{1}, -1.0},
		{[]int{2, 0}, -2.6931471805599454},
		{[]int{3, 1, 4, 2, 0, 5, 3, 2}, -14.609544235222891},
		{[]int{110, 93, 128, 101}, -16.119948165825242},
		{[]int{1022, 1023, 1023}, -13.15263919059449},
		{[]int{1000, 1023, 1024, 1025, 1100}, -24.722008898612398},
	} {
		expect.Near(t, "ln L", expect.Must(lsq.PoissonMLE(c.counts)).LogLik, c.logLik, 0)
	}
}
