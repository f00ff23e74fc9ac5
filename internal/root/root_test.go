package root

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestSearch(t *testing.T) {
	for _, c := range []struct {
		miss                func(float64) float64
		stride, bound, want float64
		ok                  bool
	}{
		{func(x float64) float64 { return x*x*x - 1 }, 1e-3, 9, 1, true},
		{func(x float64) float64 { return x*x - 1 }, -50, math.Inf(-1), -1, true},
		{func(x float64) float64 { return x - 1 }, 0.1, 0.5, 0.5, true},
		{func(x float64) float64 { return math.Tanh(x)/2 - 1 }, 1, math.Inf(1), math.Inf(1), true},
		{func(x float64) float64 { return -math.Sqrt(4-x)/4 - 0.5 }, 1, 9, 4, false},
	} {
		at, ok := Search{From: 0, Miss: -1, Stride: c.stride, Bound: c.bound, Far: 1e9, Tolerance: 1e-12}.Find(c.miss)
		if expect.Near(t, "the end", at, c.want, 1e-11); ok != c.ok {
			t.Errorf("the search for %v reports %v", c.want, ok)
		}
	}
}

func TestBisectAndLowest(t *testing.T) {
	for _, want := range []float64{-3.7, 0, 1e-300, 1.7e9 + 0.1} {
		expect.Near(t, "the root", Bisect(func(x float64) float64 { return want - x }, 1e300, -1e10), want, 0)
	}
	expect.Near(t, "the valley", Lowest(math.Cos, 0, 4), math.Pi, 1e-7)
}
