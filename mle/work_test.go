package mle_test

// These tests bound the work of a call by how often it looks at its context, as it does at each evaluation and draw.

import (
	"context"
	"errors"
	"math"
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
