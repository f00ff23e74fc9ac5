package model_test

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// angleOf returns 2π·multiple·x/period, less whole turns, which it takes out in exact arithmetic.
func angleOf(x, period float64, multiple int) float64 {
	turns := new(big.Rat).SetFloat64(x)
	turns.Mul(turns, big.NewRat(int64(multiple), 1)).Quo(turns, new(big.Rat).SetFloat64(period))
	rest, _ := turns.SetFrac(new(big.Int).Mod(turns.Num(), turns.Denom()), turns.Denom()).Float64()
	return 2 * math.Pi * (rest - math.Round(rest))
}

func TestHarmonicsHaveExactPhases(t *testing.T) {
	rng := expect.Rand(1)
	for _, c := range []struct{ origin, period float64 }{{0, 0.3}, {1.7e9, 86400}, {1.7e18, 864e11}, {-1e40, 7}} {
		x := expect.Fill(50, func(int) float64 { return c.origin + 3*c.period*rng.NormFloat64() })
		d := lsq.NewDesign().Harmonics("h", x, c.period, 30)
		for i := range x {
			for k := 1; k <= 30; k++ {
				sin, cos := math.Sincos(angleOf(x[i], c.period, k))
				if miss := math.Hypot(d.At(i, 2*k-2)-sin, d.At(i, 2*k-1)-cos); !(miss < 2e-15) {
					t.Fatalf("harmonic %d of %v at %v is off by %v", k, c.period, x[i], miss)
				}
			}
		}
	}
}

func TestHarmonicsThatTheDataCannotTellApartAreDependent(t *testing.T) {
	y := expect.Normal(expect.Rand(2), 600, 0, 1)
	years := expect.Fill(600, func(i int) float64 { return 1970 + float64(i)/12 })
	days := expect.Fill(600, func(i int) float64 { return 20000 + float64(i)/23 })
	for name, d := range map[string]*lsq.Design{
		"year[sin 6]": lsq.NewDesign().Intercept().Harmonics("year", years, 1, 6),
		"week[sin 7]": lsq.NewDesign().Intercept().Harmonics("day", days, 1, 1).Harmonics("week", days, 7, 7),
	} {
		expect.Error(t, expect.Err(lsq.Fit(d, y)), lsq.ErrSingular, name)
	}
}

func TestHarmonicsAreATermLikeAnyOther(t *testing.T) {
	const n = 700
	rng := expect.Rand(3)
	x, y := expect.Normal(rng, n, 1.7e9, 1e5), expect.Normal(rng, n, 0, 1)
	g := expect.Fill(n, func(i int) string { return fmt.Sprint(i % 3) })
	x[5] = math.NaN()
	design := func(from, to int, period float64) *lsq.Design {
		return lsq.NewDesign().Intercept().Factor("g", g[from:to]).Harmonics("day", x[from:to], period, 2).
			Interaction("g", "day")
	}
	whole := design(0, n, 86400)
	want := expect.Must(lsq.Fit(lsq.NewDesign().Matrix(whole), y, lsq.SkipMissing()))
	fit := fixture.Reloaded(expect.Must(lsq.Fit(whole, y, lsq.SkipMissing())))
	expect.Within(t, "fit", fit.Coef(), want.Coef(), 1e-14)
	if test := expect.Must(fit.TestTerm("g:day")); test.DF != 8 {
		t.Errorf("the interaction has %d degrees of freedom", test.DF)
	}

	var batches, singly lsq.NormalEquations
	expect.OK(batches.AddDesign(design(0, 600, 86400), y[:600], lsq.SkipMissing()))
	for i := 600; i < n; i++ {
		expect.OK(singly.AddDesign(design(i, i+1, 86400), y[i:i+1]))
	}
	expect.OK(batches.Merge(fixture.Reloaded(&singly)))
	expect.Within(t, "stream", expect.Must(batches.Solve()).Coef(), want.Coef(), 1e-14)

	var other lsq.NormalEquations
	expect.OK(other.AddDesign(design(9, 99, 3600), y[9:99]))
	expect.Error(t, batches.Merge(&other), lsq.ErrShape, "periods")
	expect.Error(t, batches.AddDesign(design(9, 10, 3600), y[9:10]), lsq.ErrShape, "periods")
	expect.Error(t, expect.Err(fit.Predict(design(9, 10, 3600))), lsq.ErrShape, "periods")
	expect.Error(t, design(0, n, math.NaN()).Err(), lsq.ErrDomain, "period")
	expect.Error(t, lsq.NewDesign().Harmonics("h", x, 1, 0).Err(), lsq.ErrDomain, "0 harmonics")
}
