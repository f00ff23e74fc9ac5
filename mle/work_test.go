package mle_test

// These tests bound the work of a call by how often it looks at its context, as it does at each evaluation and draw.

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// withinLooks returns the options that cancel a call after that many looks at its context, followed by some more.
func withinLooks(looks int, more ...lsq.Option) []lsq.Option {
	ctx := &fixture.Countdown{Context: context.Background(), Left: looks}
	return append([]lsq.Option{lsq.Context(ctx), lsq.Workers(1)}, more...)
}

// As its mean falls and its sd grows, a normal that is truncated below becomes an exponential.
// So those ends are open just if the exponential fits well enough.
func TestATruncatedProfileIsOpenIfItsLimitFits(t *testing.T) {
	for seed := range expect.Cases(300) {
		rng := expect.Rand(seed)
		x := expect.Fill(100, func(int) float64 { return min(math.Abs(rng.NormFloat64()), 1) })
		running := expect.Fill(len(x), func(i int) bool { return x[i] == 1 })
		seen := []lsq.Option{mle.Censored(running), mle.Truncated(0, math.Inf(1))}
		if _, err := mle.Fit(mle.Normal, x, seen...); err != nil {
			continue
		}
		d := expect.Must(mle.Fit(mle.Normal, x, withinLooks(500_000, append(seen, mle.Profile(0.95))...)...))
		rise := 2 * (d.LogLik() - expect.Must(mle.Fit(mle.Exponential, x, seen...)).LogLik())
		_, hi := d.ProfileIntervals()
		if open := math.IsInf(hi[1], 1); open && rise > 4.2 || !open && rise < 3.84 { // the threshold is about 4
			t.Errorf("seed %d: the sd ends at %v, and −2·ln L rises by %v to the limit", seed, hi[1], rise)
		}
	}
}

func TestAFarFixedMeanLeavesAProfileClosed(t *testing.T) {
	const mean = 1e5
	x := expect.Normal(expect.Rand(1), 200, 0, 1)
	lo, hi := expect.Must(mle.Fit(mle.Normal, x, mle.FixedAt(0, mean), mle.Profile(0.95))).ProfileIntervals()
	if !(lo[1] > 0.85*mean && hi[1] < 1.15*mean) { // the standard error of ln sd is 1/√400
		t.Errorf("the sd is from %v to %v", lo[1], hi[1])
	}
}

func TestGoodnessOfFitDoesNotDrawEveryCountedValue(t *testing.T) {
	const looks = 500_000
	x := []float64{0, 1, 2, 3}
	even := lsq.Counts([]int{1e4, 1e4, 1e4, 1e4})
	for _, family := range []mle.Family{mle.Normal, mle.Poisson} {
		test := expect.Must(expect.Must(mle.Fit(family, x, even)).GoodnessOfFit(x, withinLooks(looks, even)...))
		expect.Near(t, "the p-value of a poor fit", test.P, 0.001, 0)
	}

	poisson := lsq.Counts([]int{90484, 9048, 452, 15}) // 1e5·exp(−0.1)·0.1ᵏ/k!
	d := expect.Must(mle.Fit(mle.Poisson, x, poisson))
	if test := expect.Must(d.GoodnessOfFit(x, withinLooks(looks, poisson)...)); test.P < 0.9 {
		t.Errorf("the expected frequencies give %v", test)
	}
	for _, few := range []int{0, 5, 50, 500} {
		if _, err := d.GoodnessOfFit(x, withinLooks(few, poisson)...); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %d looks, the test gives %v", few, err)
		}
	}
}

func TestTheDistanceIsTheGreatestAtAnyValue(t *testing.T) {
	for seed := range expect.Cases(60) {
		rng := expect.Rand(seed)
		x := expect.Fill(5+rng.IntN(200), func(int) float64 { return math.Ceil(100 * rng.ExpFloat64()) })
		d := expect.Must(mle.Fit(mle.Exponential, x))
		n, want := float64(len(x)), 0.0
		for i, v := range slices.Sorted(slices.Values(x)) {
			cdf := -math.Expm1(-d.Coef()[0] * v)
			want = max(want, cdf-float64(i)/n, float64(i+1)/n-cdf)
		}
		expect.Near(t, "the distance", expect.Must(d.GoodnessOfFit(x)).Statistic, want, 1e-12)
	}
}

func TestMaximizeEvaluatesTiesOnce(t *testing.T) {
	const n = 30_000
	normal := func(x float64, b []float64) float64 { return -math.Log(b[1]) - (x-b[0])*(x-b[0])/(2*b[1]*b[1]) }
	x := expect.Fill(n, func(i int) float64 { return float64(1 + i%3) })
	fit := expect.Must(mle.Maximize(normal, x, []float64{3, 1}, withinLooks(3*n)...))
	expect.Near(t, "the mean", fit.Coef()[0], 2, 1e-12)
	expect.Near(t, "the sd", fit.Coef()[1], math.Sqrt(2.0/3), 1e-12)
	expect.Near(t, "the standard error of the mean", fit.StdErr()[0], math.Sqrt(2.0/3/n), 1e-7)

	_, err := mle.Maximize(normal, slices.Repeat([]float64{1}, n), []float64{3, 1}, withinLooks(10*n)...)
	if !errors.Is(err, lsq.ErrNoConvergence) {
		t.Errorf("constant data gives %v", err)
	}
}
