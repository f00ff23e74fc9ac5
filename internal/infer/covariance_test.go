package infer_test

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/infer"
)

// twoMeans has G = 2I, coefficients of 2 and 6, and σ² = 2.
func twoMeans() *infer.Fit {
	d := lsq.NewDesign().Column("a", []float64{1, 1, 0, 0}).Column("b", []float64{0, 0, 1, 1})
	return (*infer.Handle)(expect.Must(lsq.Fit(d, []float64{1, 3, 5, 7}))).Fit(nil)
}

func TestAnotherScaleLeavesAFitAsItIs(t *testing.T) {
	fit := twoMeans()
	expect.AllNear(t, "before", fit.StdErr(), []float64{1, 1}, 1e-15)
	scaled := fit.Scaled(infer.Scale{Sigma: 3 * math.Sqrt2, DF: 5, Unknown: []int{1}})
	expect.AllNear(t, "scaled", scaled.StdErr(), []float64{3, math.NaN()}, 1e-15)
	expect.AllNear(t, "after", fit.StdErr(), []float64{1, 1}, 1e-15)
}

func TestEachCoefficientHasItsOwnDegreesOfFreedom(t *testing.T) {
	var e infer.Estimates
	err := e.Load([]byte(`{"version": 3, "names": ["a", "b"], "coef": [2, 6], "stderr": [1, 1],
		"covariance": [[1, 0], [0, 1]], "df": 1, "df_each": [1, 2]}`))
	if err != nil {
		t.Fatal(err)
	}
	// Student's t has closed forms on 1 and 2 degrees of freedom.
	expect.AllNear(t, "p", e.PValues(), []float64{1 - 2*math.Atan(2)/math.Pi, 1 - 6/math.Sqrt(38)}, 1e-13)
	_, hi := e.CoefIntervals(0.5)
	expect.AllNear(t, "upper ends", hi, []float64{2 + 1, 6 + math.Sqrt(2.0/3)}, 1e-13)
}

// The maximum of a normal likelihood has σ̂² = RSS/m, which the rule for small samples turns into Student's interval.
func TestTheRuleForSmallSamplesIsExactForAMean(t *testing.T) {
	const m, mean, rss = 3, 2.0, 6.0
	se := math.Sqrt(rss / m / m)
	e := infer.NewEstimates([]string{"mean"}, []float64{mean}, []float64{se}, [][]float64{{se * se}}, math.Inf(1))
	e = infer.SmallSample{M: m, K: 1}.Widen(e).Within([]float64{1.5}, []float64{math.Inf(1)})
	var loaded infer.Estimates
	expect.OK(loaded.Load(expect.Must(e.Save())))
	lo, hi := loaded.CoefIntervals(0.5)
	expect.AllNear(t, "ends", append(lo, hi...), []float64{1.5, mean + math.Sqrt(2.0/3)}, 1e-13)
}
