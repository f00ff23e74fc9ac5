package glm_test

// These tests give Newton's method data on which it could fail, and many rows.

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestAFitConvergesDespiteHighLeverage(t *testing.T) {
	r := expect.Must(glm.FitPoisson(named("x", 0, 1, 1, 0, 100, 0, 0), []float64{100, 1e5, 1e6, 1000, 1, 100, 1e4}))
	expect.AllNear(t, "as R finds from the null model", r.Coef(), []float64{12.13314, -0.0322386}, 2e-6)
}

// Counts that span many orders of magnitude leave some rows with means that underflow.
func TestAFitConvergesDespiteHeavyTails(t *testing.T) {
	for seed := range expect.Cases(500) {
		rng := expect.Rand(seed)
		n := 5 + seed%40
		spread := func(sd float64) []float64 {
			return expect.Fill(n, func(int) float64 { return math.Ceil(math.Exp(sd * rng.NormFloat64())) })
		}
		d := named("x", append(spread(2)[1:], 0)...).Column("z", expect.Normal(rng, n, 0, 1))
		y := spread(8)
		for _, fit := range []fitter{glm.FitPoisson, glm.FitGamma} {
			if r, err := fit(d, y); err != nil || !(r.Deviance() <= r.NullDeviance()) {
				t.Errorf("seed %d: %v\n%v", seed, err, r)
			}
		}
	}
}

func TestMeansAreAccurateOverWideRangesOfY(t *testing.T) {
	// With a factor alone, each level's mean is the estimate.
	d := lsq.NewDesign().Factor("g", strings.Fields("a a a b b c"))
	for _, c := range []struct {
		fit fitter
		y   []float64
	}{
		{glm.FitPoisson, []float64{0, 0, 1, 1e15, 3, 7}},
		{glm.FitGamma, []float64{1e-12, 1, 1e9, 1e-200, 3e-200, 1e200}},
	} {
		got := expect.Must(expect.Must(c.fit(d, c.y)).Predict(d))
		gotValues := []float64{got[0], got[3], got[5]}
		want := []float64{(c.y[0] + c.y[1] + c.y[2]) / 3, (c.y[3] + c.y[4]) / 2, c.y[5]}
		expect.AllNear(t, "means", gotValues, want, 2e-13)
	}
}

// Counts make a few rows, which take the exact steps, into many, which do not.
func TestManyRowsAgreeWithTheirCounts(t *testing.T) {
	for seed := range expect.Cases(9) {
		rng := expect.Rand(seed)
		columns, eta := fixture.Correlated(rng, 200, 3, fixture.Pick(rng, 0.0, 3))
		fit := []fitter{glm.FitLogistic, glm.FitPoisson, glm.FitGamma}[seed%3]
		y := expect.Fill(len(eta), func(i int) float64 {
			outcome := math.Floor(rng.Float64() + 1/(1+math.Exp(-eta[i])))
			count := fixture.Poisson(rng, math.Exp(eta[i]))
			amount := math.Exp(eta[i])
			return []float64{outcome, count, amount}[seed%3]
		})
		times := []int{5, 300, 400}[seed/3%3]
		columns = append(columns, expect.Fill(len(y), func(i int) float64 { return float64(i / 180) }))
		repeat := func(v []float64) []float64 { // in the last case sorted, so that a thinned sample lacks some rows
			if times == 400 {
				return expect.Fill(len(v)*times, func(i int) float64 { return v[i/times] })
			}
			return slices.Repeat(v, times)
		}
		want := expect.Must(fit(fixture.DesignOf(columns), y, lsq.Counts(slices.Repeat([]int{times}, len(y)))))
		d := fixture.DesignOf(expect.Fill(len(columns), func(j int) []float64 { return repeat(columns[j]) }))
		got := expect.Must(fit(d, repeat(y)))
		values := func(r *glm.Result) []float64 {
			return slices.Concat(
				r.Coef(),
				r.StdErr(),
				[]float64{r.Deviance(), r.NullDeviance(), r.Dispersion(), r.AIC()},
			)
		}
		expect.AllNear(t, fmt.Sprint("seed ", seed), values(got), values(want), 1e-11)
		expect.AllNear(t, "one goroutine", values(expect.Must(fit(d, repeat(y), lsq.Workers(1)))), values(got), 0)
	}
}
