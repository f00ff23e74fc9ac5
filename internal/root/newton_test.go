package root

import (
	"errors"
	"math"
	"testing"
)

func TestNewtonKeepsToItsBracket(t *testing.T) {
	// From this far out, Newton's method alone diverges on the arctangent.
	got, err := Bracket{Lo: -100, Hi: 100, Tolerance: 1e-12}.Newton(50, func(x float64) (float64, bool, error) {
		return -math.Atan(x-3) * (1 + (x-3)*(x-3)), x < 3, nil
	})
	if err != nil || math.Abs(got-3) > 1e-11 {
		t.Errorf("the root is %v, with the error %v", got, err)
	}
}

func TestAnErrorEndsASearch(t *testing.T) {
	failure, calls := errors.New("no value"), 0
	search := Search{Miss: -1, Stride: 1, Bound: 10, Far: 10, Tolerance: 1e-9}
	_, ok, err := search.FindOrFail(func(float64) (float64, error) {
		calls++
		return -1, failure
	})
	if ok || err != failure || calls != 1 {
		t.Errorf("ok is %v and the error %v, after %d calls", ok, err, calls)
	}
}
