package check

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestLimitsAreInclusive(t *testing.T) {
	for _, err := range []error{Columns(MaxColumns), Degree(0), Degree(MaxDegree), Count(1 << 53), Level(1e-300), Finite("x", []float64{math.MaxFloat64})} {
		expect.OK(err)
	}
	for _, err := range []error{Columns(MaxColumns + 1), Degree(MaxDegree + 1), Count(1<<53 + 2)} {
		expect.Error(t, err, ErrTooLarge, "limit")
	}
	for _, err := range []error{Degree(-1), Level(0), Level(1), Level(math.NaN())} {
		expect.Error(t, err, ErrDomain, "must be")
	}
	expect.Error(t, Finite("x", []float64{0, math.Inf(-1)}), ErrNotFinite, "x is -Inf in row 1")
}
