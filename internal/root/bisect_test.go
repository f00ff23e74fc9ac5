package root

import (
	"math"
	"testing"
)

func TestLeastFindsTheFirstFloatAtWhichAConditionHolds(t *testing.T) {
	for _, want := range []float64{0, math.SmallestNonzeroFloat64, 0.1, 3, math.MaxFloat64} {
		if got := Least(func(x float64) bool { return x >= want }, math.Inf(1)); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if got := Least(func(float64) bool { return false }, 1); got != 1 {
		t.Errorf("a condition that never holds gives %v, want the end of the range", got)
	}
}
