package infer_test

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/expect"
	. "github.com/lsq/lsq/internal/infer"
)

func TestScores(t *testing.T) {
	// With 2 degrees of freedom the tails are elementary: exp(−χ²/2), and (1 + 2F/n)^(−n/2).
	small, large := NewScore(dd.Of(5), 1, 13, 1, false), NewScore(dd.Of(10), 0, 13, 3, false)
	test := expect.Must(Compare(small, large, true))
	expect.AllNear(t, "F test", []float64{test.Statistic, float64(test.DF), float64(test.ErrorDF), test.P}, []float64{5, 2, 10, 1.0 / 32}, 1e-14)
	logLik := -6.5 * (math.Log(2*math.Pi*10/13) + 1)
	expect.AllNear(t, "criteria", []float64{large.NormalLogLik(0), large.AIC(logLik), large.BIC(logLik)}, []float64{logLik, 8 - 2*logLik, 4*math.Log(13) - 2*logLik}, 1e-15)

	small.KnownScale, large.KnownScale = true, true
	expect.Near(t, "χ² test", expect.Must(Compare(large, small, true)).P, math.Exp(-5), 1e-14)
	expect.Error(t, expect.Err(Compare(large, small, false)), check.ErrShape, "different rows")
	expect.Error(t, expect.Err(Compare(large, large, true)), check.ErrShape, "special case")
	expect.Error(t, expect.Err(Compare(large, NoScore, true)), check.ErrNoFit)
}

func TestIntervals(t *testing.T) {
	// With 1 degree of freedom, half of t lies within ±1.
	lo, hi, err := Intervals([]float64{10, 20}, []float64{3, 5}, func(row int) float64 { return []float64{4, 12}[row] }, 0.5, 1)
	expect.OK(err)
	expect.AllNear(t, "ends", append(lo, hi...), []float64{5, 7, 15, 33}, 1e-14)
}

func TestHuberScale(t *testing.T) {
	// Σψ² = 3, and ψ′ has the mean 3/4 and the variance 1/4, so κ = 1 + 1/9.
	var psi Psi
	for i, value := range []float64{1, -1, 0, 1} {
		psi.Add(0, value, []float64{1, 1, 1, 0}[i], 1)
	}
	expect.Near(t, "scale", psi.Scale(1), 10.0/9*4/3, 1e-15)
}
