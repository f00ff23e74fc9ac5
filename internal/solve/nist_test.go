package solve_test

// These tests use NIST's Statistical Reference Datasets, in the folder that LSQ_NIST names.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func fitNIST(set expect.NISTSet) *lsq.Result {
	d := lsq.NewDesign()
	if set.Intercept {
		d.Intercept()
	}
	for _, x := range set.X {
		for k := 1; k <= set.Degree; k++ {
			d.Power("", x, k)
		}
	}
	return expect.Must(lsq.Fit(d, set.Y))
}

func TestNISTLinearSetsHaveThirteenDigits(t *testing.T) {
	for _, set := range expect.NIST(t, "linear", 11) {
		r := fitNIST(set)
		coef := expect.Digits(r.Coef(), set.Coef, 15)
		se := expect.Digits(r.StdErr(), set.StdErr, 15)
		rest := expect.Digits([]float64{r.Sigma(), r.R2(), r.RSS()}, []float64{set.Sigma, set.R2, set.RSS}, 15)
		t.Logf("| %s | %.1f | %.1f | %.1f |", set.Name, coef, se, rest)
		if !(min(coef, se, rest) >= 13) {
			t.Errorf("%s has fewer than 13 digits", set.Name)
		}
	}
}

func TestNISTUnivariateSetsAreCorrectlyRounded(t *testing.T) {
	for _, set := range expect.NIST(t, "univariate", 9) {
		got := expect.Must(lsq.NormalMLE(set.Y))
		want := exact.Solve(fixture.Powers(set.Y, 0, 0, 0), exact.Column(set.Y), nil)
		expect.Near(t, set.Name+" mean", got.Mean, exact.Float(want.Coef[0]), 0)
		wantValues := exact.Float(exact.Quo(want.RSS, exact.Of(float64(len(set.Y)-1))))
		expect.Near(t, set.Name+" variance", got.UnbiasedVariance, wantValues, 0)
		t.Logf("%s: %.1f digits",
			set.Name,
			expect.Digits([]float64{got.Mean, math.Sqrt(got.UnbiasedVariance)}, []float64{set.Mean, set.SD}, 15))
	}
}
