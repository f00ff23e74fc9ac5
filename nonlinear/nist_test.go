package nonlinear_test

// These tests use NIST's nonlinear reference problems, in the folder that LSQ_NIST names.

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/nistmodels"
	"github.com/lsq/lsq/nonlinear"
)

func fitNISTCurve(set expect.NISTSet, start []float64) (*nonlinear.Result, error) {
	x, y := nistmodels.Points(set.Name, set.X, set.Y)
	return nonlinear.Fit(nistmodels.Models[set.Name], x, y, start)
}

func TestNISTProblemsReachTheirCertifiedValues(t *testing.T) {
	total := 0.0
	worst := 11.0
	worstErr := 11.0
	for _, set := range expect.NIST(t, "nonlinear", 27) {
		for k, start := range [][]float64{set.Start1, set.Start2} {
			r, err := fitNISTCurve(set, start)
			coef := expect.Digits(r.Coef(), set.Coef, 11)
			se := expect.Digits(r.StdErr(), set.StdErr, 11)
			t.Logf("%-9s start %d: %4.1f and %4.1f digits in %d iterations", set.Name, k+1, coef, se, r.Iterations())
			if set.Name == "Lanczos1" { // its residuals are the rounding of its data
				se = 11
			}
			if err != nil || !(coef >= 7 && se >= 6) {
				t.Errorf("%s from start %d: %.1f and %.1f digits: %v", set.Name, k+1, coef, se, err)
			}
			total = total + coef
			worst = min(worst, coef)
			worstErr = min(worstErr, se)
		}
	}
	t.Logf("digits: mean %.2f, least %.1f, least in a standard error %.1f", total/54, worst, worstErr)
	if total/54 < 9.5 {
		t.Error("the mean is below 9.5")
	}
}

func TestNISTProblemsConvergeFromMovedStarts(t *testing.T) {
	rng := expect.Rand(1)
	runs := 0
	reached := 0
	missed := map[string]int{}
	for _, set := range expect.NIST(t, "nonlinear", 27) {
		for k := range 2 * expect.Trials(20) {
			start := [][]float64{set.Start1, set.Start2}[k%2]
			moved := expect.Fill(len(start), func(j int) float64 { return start[j] * (0.85 + 0.3*rng.Float64()) })
			r, err := fitNISTCurve(set, moved)
			runs++
			if err == nil && math.Abs(r.RSS()-set.RSS) < 1e-6*set.RSS+1e-22 {
				reached++
			} else if err == nil && r.RSS() < 1.001*set.RSS {
				t.Errorf("%s stops short of its minimum, and reports success:\n%v", set.Name, r)
			} else {
				missed[set.Name+", "+r.Stop().String()]++
			}
		}
	}
	t.Logf("%d of %d runs (%.1f%%) reach the certified minimum; the others: %v",
		reached, runs, 100*float64(reached)/float64(runs), missed)
	if reached*100 < runs*95 && !testing.Short() {
		t.Error("that is below 95%")
	}
}
