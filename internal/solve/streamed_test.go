package solve_test

// These tests check rule two of docs/accuracy.md, which is for fits that have only the sums, against math/big.

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestStreamsMeetRuleTwo(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(600) {
		rng := expect.Rand(1e6 + seed)
		p := fixture.NewProblem(rng, 12)
		var all lsq.NormalEquations
		for _, shard := range p.Shards(rng) {
			expect.OK(all.Merge(shard))
		}
		if got, err := all.Solve(); err == nil {
			fixture.CheckRuleTwo(t, fmt.Sprint("seed ", seed), got, p)
		} else if p.Kappa <= 1e12 && p.Storable() {
			t.Errorf("seed %d, κ %.1e: %v", seed, p.Kappa, err)
		}
	}
}

func TestStreamsOfExtremeDataClaimOnlyTrueDigits(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(1000) {
		rng := expect.Rand(4e6 + seed)
		p := fixture.NewExtremeProblem(rng)
		var all lsq.NormalEquations
		for _, shard := range p.Shards(rng) {
			expect.OK(all.Merge(shard))
		}
		got, err := fixture.Shipped(&all).Solve()
		if err != nil {
			expect.Error(t, err, lsq.ErrSingular)
			continue
		}
		for j, c := range got.Coef() {
			if miss := p.Want.Miss(j, c); got.Digits() < 1 || miss > math.Pow(10, -got.Digits()) {
				t.Errorf("seed %d: coefficient %d is off by %.1e of T, with %.1f digits claimed",
					seed, j, miss, got.Digits())
			}
		}
		sigma := got.Sigma()
		relativeRSS := exact.Float(exact.Quo(p.Want.RSS, exact.Add(exact.Mul(p.Want.T, p.Want.T), exact.Of(5e-324))))
		if got.DF() > 0 && !math.IsNaN(sigma) && relativeRSS > 1e-300 {
			want := exact.Float(exact.Sqrt(exact.Quo(p.Want.RSS, exact.Of(float64(got.DF())))))
			expect.Near(t, fmt.Sprint("seed ", seed, ": σ"), sigma, want, 0.06)
		}
	}
}

func TestAnUnresolvedRSSClaimsNothing(t *testing.T) {
	x := fixture.Grid(40, 0, 1)
	noise := expect.Normal(expect.Rand(1), 40, 0, 1)
	d := fixture.LineDesign(x).Column("z", expect.Normal(expect.Rand(2), 40, 0, 1))
	y := expect.Fill(40, func(i int) float64 { return 1e14*x[i] + noise[i] })
	r := fixture.Reloaded(expect.Must(fixture.Accumulate(d, y).Solve()))
	got := append(r.PValues(), r.Sigma(), r.FTest().P, r.LogLik())
	expect.AllNear(t, "statistics", got, fixture.Repeat(6, math.NaN()), 0)
	expect.Contains(t, r.String(), "too small for the sums to resolve")
	expect.Near(t, "R²", r.R2(), 1, 0)

	gotValues := expect.Must(fixture.Accumulate(d, fixture.Repeat(40, 0.1)).Solve()).Sigma()
	expect.Near(t, "σ of a y that never varies", gotValues, 0, 0)
}
