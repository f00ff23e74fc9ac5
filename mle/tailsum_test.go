package mle

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/expect"
)

func TestARunHasTheSumOfItsTerms(t *testing.T) {
	for seed := range expect.Cases(500) {
		rng := expect.Rand(seed)
		m := Family(1 + seed%int(NegativeBinomial)).model()
		f := &frame{centre: 0.3, units: [3]float64{1, 1, 1}}
		if m.discrete {
			f.centre = 3000
		}
		f.units[0] = math.Exp(8*rng.Float64() - 3)
		source := m.at(f, []float64{0, 0, 0})
		x := expect.Fill(600, func(int) float64 { return source.draw(rng) })
		if seed%3 == 0 && m.support != unitInterval { // an outlier
			x[0] = 1e4 * slices.Max(x)
		}
		slices.Sort(x)
		x = slices.Compact(x)
		r := run{x: x, w: expect.Fill(len(x), func(int) float64 { return math.Exp(2 * rng.NormFloat64()) })}

		l := m.at(f, expect.Normal(rng, 3, 0, 0.2))
		above := func(x float64) float64 { return m.logProbability(l, x, math.Inf(1)) }
		below := func(x float64) float64 { return m.logProbability(l, math.Inf(-1), x) }
		for _, tail := range []func(float64) float64{above, below} {
			var want dd.Num
			weight := 0.0
			for i, v := range x {
				want = want.Plus(r.w[i] * tail(v))
				weight += r.w[i]
			}
			got := r.sum(tail, check.Watch{})
			if dd.Finite(got.Hi) != dd.Finite(want.Hi) || math.Abs(got.Sub(want).Hi) > 2e-14*(weight-want.Hi) {
				t.Errorf("seed %d, %s: the sum is %v, and that of the terms is %v", seed, m.name, got.Hi, want.Hi)
			}
		}
	}
}

func TestALongRunTakesFewValues(t *testing.T) {
	const n = 50_000
	rng := expect.Rand(1)
	r := run{x: expect.Fill(n, func(int) float64 { return rng.ExpFloat64() }), w: slices.Repeat([]float64{1}, n)}
	slices.Sort(r.x)
	calls := 0
	r.sum(func(x float64) float64 {
		calls++
		return -math.Sqrt(x) // a Weibull's, which is not smooth at 0
	}, check.Watch{})
	if calls > n/50 {
		t.Errorf("the sum takes %d values", calls)
	}
}
