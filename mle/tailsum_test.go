package mle

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/parallel"
)

// sumOfTerms returns Σ w·f over some ranges, term by term.
func sumOfTerms(ranges []interval, f func(interval) float64) (sum dd.Num) {
	for _, r := range ranges {
		sum = sum.Plus(r.weight * f(r))
	}
	return sum
}

// sumOfRun returns Σ w·f over some ranges, by interpolation where it can.
func sumOfRun(kind rangeKind, ranges []interval, f func(interval) float64) dd.Num {
	r := run{kind: kind, ranges: slices.Clone(ranges)}
	var rest []interval
	interpolated := r.sum(f, &rest, check.Watch{})
	return interpolated.Add(sumOfTerms(rest, f))
}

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
		x := expect.Fill(1200, func(int) float64 { return source.draw(rng) })
		if seed%3 == 0 && m.support != unitInterval { // an outlier
			x[0] = 1e4 * slices.Max(x)
		}
		slices.Sort(x)
		x = slices.Compact(x)
		width := (x[len(x)*3/4] - x[len(x)/4]) * math.Exp(1-8*rng.Float64())
		unevenness := float64(rng.IntN(2))

		l := m.at(f, expect.Normal(rng, 3, 0, 0.2))
		logProbability := func(r interval) float64 { return m.logProbability(l, r.lo, r.hi) }
		for _, kind := range []rangeKind{upperTail, lowerTail, twoEnded} {
			var ranges []interval
			weight := 0.0
			for _, v := range x {
				h := width * (1 - unevenness*rng.Float64())
				if m.discrete {
					h = math.Ceil(h)
				}
				r := kind.moved(wholeLine, v, h)
				r.weight = math.Exp(2 * rng.NormFloat64())
				ranges = append(ranges, r)
				weight += r.weight
			}
			tolerance := 2e-14
			if kind == twoEnded { // whose terms may each lose two digits
				tolerance = 1e-13
			}
			got, want := sumOfRun(kind, ranges, logProbability), sumOfTerms(ranges, logProbability)
			if dd.Finite(got.Hi) != dd.Finite(want.Hi) || math.Abs(got.Sub(want).Hi) > tolerance*(weight-want.Hi) {
				t.Errorf("seed %d, %s, kind %d: the sum is %v, and that of the terms is %v",
					seed, m.name, kind, got.Hi, want.Hi)
			}
		}
	}
}

func TestALongRunTakesFewValues(t *testing.T) {
	const n = 50_000
	rng := expect.Rand(1)
	x := expect.Fill(n, func(int) float64 { return rng.ExpFloat64() })
	slices.Sort(x)
	for _, c := range []struct {
		name      string
		kind      rangeKind
		width     func() float64
		mostCalls int
	}{
		{"tails", upperTail, rng.Float64, n / 50},
		{"equal widths", twoEnded, func() float64 { return 0.3 }, n / 50},
		{"any widths", twoEnded, func() float64 { return 0.1 + rng.Float64() }, n / 5},
	} {
		var ranges []interval
		for _, v := range x {
			ranges = append(ranges, c.kind.moved(interval{v, math.Inf(1), 1}, v, c.width()))
		}
		calls := 0
		sumOfRun(c.kind, ranges, func(r interval) float64 { // a Weibull's, which is not smooth at 0
			calls++
			return -math.Sqrt(r.lo) + logOneMinusExp(math.Sqrt(r.lo)-math.Sqrt(r.hi))
		})
		if calls > c.mostCalls {
			t.Errorf("%s: the sum takes %d values", c.name, calls)
		}
	}
}

func TestASmoothSumHasTheSumOfItsTerms(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		df := math.Exp(6*rng.Float64() - 1)
		s := newSample(wholeLine, parallel.Limits{})
		for range 12_000 {
			s.addExact(standardStudent{df}.draw(rng), math.Exp(rng.NormFloat64()), 1, seed%2 == 0)
		}
		var location float64
		term := func(x float64) float64 { return math.Log1p((x - location) * (x - location) / df) }
		sum := s.smoothSum(func(out, x []float64) {
			for i, v := range x {
				out[i] = term(v)
			}
		})
		for _, location = range []float64{0, 3, -0.1} {
			var want dd.Num
			for i, x := range s.exact.x {
				want = want.Plus(s.exact.weight(i) * term(x))
			}
			expect.Near(t, "the sum", sum(-(df+1)/2).Hi, -(df+1)/2*want.Hi, 2e-14)
		}
	}
}
