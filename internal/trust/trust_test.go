package trust

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestWeightsAreExactForPolynomials(t *testing.T) {
	for _, offsets := range [][]float64{Central[:4], OneSided[:4], {0.3, -1.1, 2, 0.7}} {
		first, second := make([]float64, 4), make([]float64, 4)
		Weights(first, second, offsets)
		var slope, curvature float64
		for k, x := range offsets {
			rise := x * (3 + x*(5+x*(-2+x)))
			slope += first[k] * rise
			curvature += second[k] * rise
		}
		expect.AllNear(t, "derivatives", []float64{slope, curvature}, []float64{3, 10}, 1e-12)
	}
}

func TestDampingFillsTheRegion(t *testing.T) {
	// The model has a slope of 1 in each of two directions. The second has a curvature of 50.
	for _, curvature := range []float64{-2, 1e-9, 0.1} {
		for _, radius := range []float64{1e-6, 1, 5} {
			r := Region{Radius: radius}
			var last float64 // the length of the latest step
			solve := func(lambda float64) float64 {
				last = math.Hypot(1/(curvature+lambda), 1/(50+lambda))
				if curvature+lambda <= 0 {
					last = math.Inf(1)
				}
				return last
			}
			found := r.Damp(solve(0), 1e-14, 50+2/radius, solve)
			if !found || !r.Admits(last) || last < radius/20 {
				t.Errorf("a radius of %g has a step of %g", radius, last)
			}
		}
	}
}
