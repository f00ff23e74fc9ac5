package infer_test

// These tests are of the standard errors, tests, intervals and summaries of linear fits.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestLinearInferenceAgreesWithR(t *testing.T) {
	reference := expect.JSON[fixture.LinearReference]("testdata/linear.json")
	v := reference.Data
	for _, c := range reference.Cases {
		var weights []lsq.Option
		if c.Weighted {
			weights = append(weights, lsq.Weights(v.W))
		}
		d := v.Designs()[c.Formula]
		fit := expect.Must(lsq.Fit(d, v.Y, append(weights, lsq.DropDependent())...))
		small := lsq.NewDesign().Intercept()
		if fit.Names()[0] != "intercept" {
			small = lsq.NewDesign().Column("a", v.A)
		}
		for way, r := range map[string]*lsq.Result{
			"fitted":   fit,
			"streamed": expect.Must(fixture.Accumulate(d, v.Y, weights...).Solve(lsq.DropDependent())),
		} {
			got := fixture.Everything(r, d, v.Y, weights, weights)
			if c.Values["Compare"] != nil {
				result := expect.Must(lsq.Fit(small, v.Y, weights...))
				got["Compare"] = fixture.TestValues(expect.Must(result.Compare(r)))
			}
			expect.Reference(t, fmt.Sprintf("%s, weighted %v, %s", c.Formula, c.Weighted, way), got, c.Values, 1e-10)
		}

		result := expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), v.Y, append(weights, lsq.DropDependent())...))
		gotValues := result.Coef()
		expect.AllNear(t, c.Formula+" through At", gotValues, fit.Coef(), 1e-12)
	}
	crossed := expect.Must(lsq.Fit(v.Designs()["y ~ g * h"], v.Y))
	fixture.CheckNames(t, crossed, "intercept", "g=green", "g=red", "h=v", "g=green:h=v", "g=red:h=v")
}

func TestTinyPValuesKeepTheirDigits(t *testing.T) {
	// 101 values with the mean 20·√(1/101) and s = 1 have t = 20.
	y := make([]float64, 101)
	for i := range y {
		y[i] = 20/math.Sqrt(101) + float64(min(i, 1)*(1-i%2*2))
	}
	expect.Near(t, "p", expect.Must(lsq.Fit(lsq.NewDesign().Intercept(), y)).PValues()[0], 9.994267861337e-37, 1e-12)
	expect.Near(t, "p", expect.Must(lsq.FitLine(fixture.X, fixture.Y)).PValues()[1], 0.1040880386618, 1e-12)
	got := expect.Must(lsq.FitLine([]float64{0, 1}, []float64{1, 3})).PValues()
	expect.AllNear(t, "no spare rows", got, []float64{math.NaN(), math.NaN()}, 0)
}

func TestKnownSigmasUseTheNormalAndChiSquare(t *testing.T) {
	// χ² = 3.6/2² on 3 degrees of freedom, and the slope's standard error is 2/√10.
	sigmas := lsq.Sigmas(fixture.Affine(fixture.X, 0, 2))
	l := expect.Must(lsq.FitLine(fixture.X, fixture.Y, sigmas))
	const chi, z = 0.9, 1.959963984540054
	got := fixture.TestValues(l.ChiSquare())
	want := []float64{chi, 3, 0, math.Erfc(math.Sqrt(chi/2)) + math.Sqrt(2*chi/math.Pi)*math.Exp(-chi/2)}
	expect.AllNear(t, "χ²", got, want, 1e-14)

	p := math.Erfc(math.Sqrt(1.6 / 2))
	expect.AllNear(t, "slope", append(fixture.TestValues(l.FTest()), l.PValues()[1]), []float64{1.6, 1, 0, p, p}, 1e-14)

	logLik := -chi/2 - 5*math.Log(2*math.Sqrt(2*math.Pi))
	expect.AllNear(t, "likelihood", []float64{l.LogLik(), l.AIC()}, []float64{logLik, 4 - 2*logLik}, 1e-14)

	half := z * math.Sqrt(4.0/5+9)
	got = fixture.Pair(l.PredictionInterval(2, 0.95, lsq.Sigmas([]float64{3})))
	expect.AllNear(t, "new row", got, []float64{3 - half, 3 + half}, 1e-14)

	got = fixture.Pair(l.PredictionInterval(2, 0.95))
	expect.AllNear(t, "new row without a sigma", got, []float64{math.NaN(), math.NaN()}, 0)

	gotValues := expect.Must(l.Diagnose(fixture.X, fixture.Y, sigmas)).Studentized[2]
	expect.Near(t, "standardized", gotValues, -0.5/math.Sqrt(0.8), 1e-15)
	expect.Contains(t, l.Result.String(), " z ", "χ² 0.9 on 3")
}

func TestInferenceIgnoresOriginAndUnits(t *testing.T) {
	x := []float64{0, 1, 2, 3, 5, 8, 9}
	y := []float64{1, 3, 2, 5, 4, 9, 14}
	ask := func(unit, origin, yUnit float64) []float64 {
		x := fixture.Affine(x, unit, origin)
		y := fixture.Affine(y, yUnit, 0)
		p := expect.Must(lsq.FitPolynomial(x, y, 2))
		g := expect.Must(p.Diagnose(x, y))
		at := 11*unit + origin
		inY := slices.Concat(
			fixture.Pair(p.MeanInterval(at, 0.95)),
			fixture.Pair(p.PredictionInterval(at, 0.95)),
			g.LeaveOneOut,
			fixture.MustJoin(p.MeanIntervals(fixture.LineDesign(x).Power("x", x, 2), 0.5)),
			[]float64{g.HC[3][2] * unit * unit},
		)
		return slices.Concat(
			fixture.Affine(inY, 1/yUnit, 0),
			g.Leverage,
			g.Studentized,
			g.Cook,
			[]float64{p.PValues()[2], p.FTest().P, g.DurbinWatson},
		)
	}
	want := ask(1, 0, 1)
	expect.AllNear(t, "timestamps", ask(1, 1.7e15, 1), want, 1e-15)
	expect.AllNear(t, "units", ask(0x1p300, 0, 0x1p700), want, 1e-15)
}

func TestR2WithoutAConstantIsUncentred(t *testing.T) {
	l := expect.Must(lsq.FitLine([]float64{1, 2, 3}, []float64{10, 11, 12}, lsq.ThroughOrigin()))
	got := []float64{l.Intercept(), l.Slope(), l.R2(), float64(l.DF())}
	want := []float64{0, 34.0 / 7, 68 * 68 / (14 * 365.0), 2}
	expect.AllNear(t, "values", got, want, 0)
	expect.Contains(t, l.Result.String(), "uncentred")
}

func TestASmallCoefficientIsNotPrintedAsZero(t *testing.T) {
	l := expect.Must(lsq.FitLine([]float64{0, 1e5, 2e5}, []float64{1, 2, 3}))
	expect.Contains(t, l.String(), "1e-05")
	expect.Contains(t, l.Result.String(), "1e-05")
}

// One row at a time is always taken in double-double.
func TestManyIntervalsAgreeWithSingleOnes(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := fixture.Correlated(rng, 300, fixture.Pick(rng, 1, 4, 39), fixture.Pick(rng, 0.0, 10, 60, 1e5))
		columns[0][7] += 1e4 // a leverage near 1
		fit := expect.Must(lsq.Fit(fixture.DesignOf(columns), fixture.Affine(y, 1e-9, 0)))
		lo, hi, err := fit.MeanIntervals(fixture.DesignOf(columns), 0.9)
		expect.OK(err)
		for i := 0; i < len(y); i += 7 {
			row := expect.Fill(len(columns), func(j int) []float64 { return columns[j][i : i+1] })
			one := fixture.MustJoin(fit.MeanIntervals(fixture.DesignOf(row), 0.9))
			expect.Near(t, "width", hi[i]-lo[i], one[1]-one[0], 1e-11)
		}
	}
}

func TestInferenceRefusesBadInput(t *testing.T) {
	d := fixture.LineDesign(fixture.X)
	l := expect.Must(lsq.FitLine(fixture.X, fixture.Y))
	last := func(_, _ []float64, err error) error { return err }
	expect.Error(t, last(l.MeanIntervals(d, 95)), lsq.ErrDomain, "level")
	expect.Error(t, last(l.PredictionIntervals(nil, 0.9)), lsq.ErrShape)
	expect.Error(t, last(l.PredictionIntervals(d, 0.9, lsq.Sigmas(fixture.Y))), lsq.ErrDomain, "Sigmas")
	expect.Error(t, last(l.PredictionIntervals(d, 0.9, lsq.Weights([]float64{1}))), lsq.ErrShape)

	got := append(fixture.Joined(l.CoefIntervals(0)), fixture.Pair(l.MeanInterval(1, 1))...)
	want := []float64{math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "a bad level", got, want, 0)
	_, err := l.Diagnose(fixture.X, fixture.Replaced(fixture.Y, 1, 3.1))
	expect.Error(t, err, lsq.ErrShape, "not the ones")
	expect.Error(t, expect.Err(l.Diagnose(fixture.X, fixture.Y, lsq.Weights(fixture.Y))), lsq.ErrShape, "not the ones")
	_, err = l.Diagnose(fixture.X, fixture.Replaced(fixture.Y, 1, math.NaN()))
	expect.Error(t, err, lsq.ErrNotFinite, "row 1")
	expect.Error(t, expect.Err(l.Compare(&l.Result)), lsq.ErrShape, "special case")
	_, err = l.Compare(&expect.Must(lsq.FitPolynomial(fixture.X, fixture.X, 2)).Result)
	expect.Error(t, err, lsq.ErrShape, "different")
	expect.Error(t, expect.Err(l.Compare(nil)), lsq.ErrShape)
	expect.Error(t, fixture.LineDesign(fixture.X).Interaction("x", "z").Err(), lsq.ErrShape, `"z"`)

	flat := expect.Must(lsq.FitLine([]float64{2, 2, 2}, []float64{1, 2, 3}, lsq.DropDependent()))
	got = fixture.Pair(flat.MeanInterval(3, 0.9))
	expect.AllNear(t, "away from the only x", got, []float64{math.NaN(), math.NaN()}, 0)
	expect.Error(t, last(flat.MeanIntervals(fixture.LineDesign([]float64{2, 3}), 0.9)), lsq.ErrSingular, "row 1")
}
