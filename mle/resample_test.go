package mle

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/parallel"
)

// The counts are Poisson with a rate of 3, and 0 is never seen. Half of those above 2 are censored there.
func TestDrawnFrequenciesFollowTheLaw(t *testing.T) {
	const size = 1e8
	s := newSample(interval{lo: 0, hi: math.Inf(1)}, parallel.Limits{})
	s.addExact(1, 5, 5, true)
	s.addRange(interval{2, math.Inf(1), 4}, 4, true)
	s.addExact(4, 4, 4, true)
	draw := frequencyResampler(&poissonModel, countLaw{size: math.Inf(1), centre: 3}, s, s.ordered())
	drawn := expect.Must(draw(expect.Rand(1), size))
	expect.Near(t, "the size", drawn.totals.count, size, 0)

	share := func(k float64) float64 { return math.Pow(3, k) / math.Gamma(k+1) / math.Expm1(3) }
	for _, r := range drawn.ordered() {
		want := size * share(r.lo)
		switch {
		case r.lo < r.hi:
			want = size * (1 - share(1) - share(2)) / 2
		case r.lo > 2:
			want /= 2
		}
		if math.Abs(r.weight-want) > 5*math.Sqrt(want)+2 {
			t.Errorf("from %v to %v there are %v values, where %v are expected", r.lo, r.hi, r.weight, want)
		}
	}
}
