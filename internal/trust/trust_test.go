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
		var slope, bend float64
		for k, x := range offsets {
			rise := x * (3 + x*(5+x*(-2+x)))
			slope, bend = slope+first[k]*rise, bend+second[k]*rise
		}
		expect.AllNear(t, "derivatives", []float64{slope, bend}, []float64{3, 10}, 1e-12)
	}
}

func TestDampingFillsTheRegion(t *testing.T) {
	for _, curvature := range []float64{-2, 1e-9, 0.1} { // with a slope of 1, and a second direction that is steep
		for _, radius := range []float64{1e-6, 1, 5} {
			r, last := Region{Radius: radius}, 0.0
			solve := func(lambda float64) float64 {
				if last = math.Hypot(1/(curvature+lambda), 1/(50+lambda)); curvature+lambda <= 0 {
					last = math.Inf(1)
				}
				return last
			}
			if !r.Damp(solve(0), 1e-14, 50+2/radius, solve) || !r.Admits(last) || last < radius/20 {
				t.Errorf("a radius of %g has a step of %g", radius, last)
			}
		}
	}
}
