package nonlinear_test

// These tests compare nonlinear fits with linear ones, and with the same fit made in another way.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func TestALineAgreesWithTheLinearFit(t *testing.T) {
	w := []float64{1, 2, 0, 0.5, 4, 1}
	x := append(fixture.Grid(5, 2000, 1), 2005)
	y := append(slices.Clone(fixture.Y), math.NaN())
	for _, opts := range [][]lsq.Option{{}, {lsq.Weights(w)}, {lsq.Sigmas(fixture.Grid(6, 1, 1))}} {
		opts = append(opts, lsq.SkipMissing())
		got := expect.Must(nonlinear.Fit(fixture.Line, x, y, []float64{1e-12, 1}, opts...))
		want := expect.Must(lsq.FitLine(x, y, opts...))
		newRow := lsq.Weights([]float64{2})
		if !math.IsNaN(want.ChiSquare().P) {
			newRow = lsq.Sigmas([]float64{2})
		}
		const tolerance = 1e-9
		expect.AllNear(t, "coefficient", got.Coef(), want.Coef(), tolerance)
		expect.AllNear(t, "standard error", got.StdErr(), want.StdErr(), tolerance)
		expect.AllNear(t, "p", got.PValues(), want.PValues(), tolerance)
		expect.AllNear(t, "covariance", got.Covariance()[0], want.Covariance()[0], tolerance)

		gotValues := fixture.Pair(got.MeanInterval(2007, 0.9))
		expect.AllNear(t, "mean interval", gotValues, fixture.Pair(want.MeanInterval(2007, 0.9)), tolerance)

		gotValues = fixture.Pair(got.PredictionInterval(2007, 0.9, newRow))
		wantValues := fixture.Pair(want.PredictionInterval(2007, 0.9, newRow))
		expect.AllNear(t, "prediction interval", gotValues, wantValues, tolerance)
		expect.Near(t, "RSS", got.RSS(), want.RSS(), tolerance)
		expect.Near(t, "σ", got.Sigma(), want.Sigma(), tolerance)
		expect.Near(t, "R²", got.R2(), want.R2(), tolerance)
		expect.Near(t, "AIC", got.AIC(), want.AIC(), tolerance)
		expect.Near(t, "BIC", got.BIC(), want.BIC(), tolerance)
		expect.Near(t, "p of χ²", got.ChiSquare().P, want.ChiSquare().P, tolerance)
		expect.Near(t, "At", got.At(2010), want.At(2010), tolerance)
		expect.Near(t, "DF", float64(got.DF()), float64(want.DF()), tolerance)
	}
}

func TestCompareIsTheLinearFTest(t *testing.T) {
	flat := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 0}, nonlinear.Fixed(1)))
	got := expect.Must(flat.Compare(expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 0}))))
	want := expect.Must(lsq.FitLine(fixture.X, fixture.Y)).FTest()
	gotValues := []float64{got.Statistic, got.P, flat.PValues()[1]}
	wantValues := []float64{want.Statistic, want.P, math.NaN()}
	expect.AllNear(t, "F, its p, and that of a fixed parameter", gotValues, wantValues, 1e-12)

	otherData := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, []float64{1, 9, 2, 4, 4}, []float64{0, 0}))
	expect.Error(t, expect.Err(flat.Compare(otherData)), lsq.ErrShape, "different")
}

func TestExponentialMeansTwoThings(t *testing.T) {
	x := []float64{0, 1, 2, 3}
	y := []float64{1, 2, 4, 20}
	logs := expect.Must(lsq.FitExponential(x, y))
	plain := expect.Must(nonlinear.FitExponential(x, y))
	got := append(plain.Coef(), logs.Scale(), logs.Rate())
	want := []float64{0.238287, 1.475530, 0.83255, 0.96803}
	expect.AllNear(t, "both", got, want, 1e-5)
	expect.Contains(t, logs.String(), "log scale")
	expect.Contains(t, plain.String(), "original scale")
}

func TestScaleIsAtZeroWhereItCanBe(t *testing.T) {
	x := fixture.Grid(6, 3, 1)
	y := []float64{1734, 2029, 3101, 4184, 5655, 6565}
	power := func(x float64, b []float64) float64 { return b[0] * math.Pow(x, b[1]) }
	for _, pair := range [][2]*nonlinear.Result{
		{
			expect.Must(nonlinear.FitExponential(x, y)),
			expect.Must(nonlinear.Fit(fixture.Growth, x, y, []float64{800, 0.3})),
		},
		{expect.Must(nonlinear.FitPower(x, y)), expect.Must(nonlinear.Fit(power, x, y, []float64{300, 1}))},
	} {
		all := func(r *nonlinear.Result) []float64 {
			return slices.Concat(append(r.Covariance(), r.Coef(), r.StdErr())...)
		}
		expect.AllNear(t, "estimates", all(pair[0]), all(pair[1]), 1e-8)
	}

	r := expect.Must(nonlinear.FitExponential([]float64{2020, 2021, 2022, 2023}, []float64{100, 200, 400, 800}))
	got := append(r.Coef(), r.Origin(), r.At(2024))
	expect.AllNear(t, "over years", got, []float64{800, math.Ln2, 2023, 1600}, 1e-13)
	expect.Contains(t, r.String(), "x - 2023")
}

func TestAWarmStartFromASubsampleChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	x := fixture.Grid(140_000, -5, 7e-5)
	y := expect.Normal(expect.Rand(2), len(x), 0, 0.1)
	for i := range y {
		y[i] += fixture.Peak(x[i], []float64{3, 0.4, 1.3})
	}
	// The residual form cannot be sampled, so it takes every step on all the rows.
	want := expect.Must(nonlinear.FitResiduals(func(b, r []float64) {
		for i := range r {
			r[i] = y[i] - fixture.Peak(x[i], b)
		}
	}, len(x), []float64{2, 0, 1}))
	got := expect.Must(nonlinear.Fit(fixture.Peak, x, y, []float64{2, 0, 1}))
	expect.AllNear(t, "parameters", got.Coef(), want.Coef(), 1e-11)
	expect.AllNear(t, "standard errors", got.StdErr(), want.StdErr(), 1e-8)
}

func TestASmallNonlinearFitReusesItsMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	x := fixture.Grid(30, -5, 1.0/3)
	y := expect.Normal(expect.Rand(1), 30, 0, 0.1)
	start := []float64{2, 0, 1}
	for i := range y {
		y[i] += fixture.Peak(x[i], []float64{3, 0.4, 1.3})
	}
	if n := testing.AllocsPerRun(20, func() { expect.Must(nonlinear.Fit(fixture.Peak, x, y, start)) }); n > 60 {
		t.Errorf("%v allocations", n)
	}
}

func TestNonlinearFitsRefuseBadInput(t *testing.T) {
	start := []float64{1, 1}
	fit := func(opts ...lsq.Option) error {
		return expect.Err(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, start, opts...))
	}
	byLength := func(s string, b []float64) float64 { return b[0] * float64(len(s)) }
	words := expect.Must(nonlinear.Fit(byLength, []string{"a", "bb"}, []float64{2, 4}, []float64{1}))
	got := append(expect.Must(nonlinear.Predict(words, []string{"ccc"})), words.At(1))
	expect.AllNear(t, "another type of x", got, []float64{6, math.NaN()}, 1e-14)
	for k, c := range []struct{ err, want error }{
		{expect.Err(nonlinear.Fit(nil, fixture.X, fixture.Y, start)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y[:2], start)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, nil)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(fixture.Line, nil, nil, start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.Fit(fixture.Line, []float64{1}, []float64{1}, start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.Fit(fixture.Line, []float64{1, math.NaN()}, []float64{1, 2}, start)), lsq.ErrNotFinite},
		{expect.Err(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{1, math.Inf(1)})), lsq.ErrNotFinite},
		{expect.Err(nonlinear.FitResiduals(nil, 2, start)), lsq.ErrShape},
		{expect.Err(nonlinear.FitResiduals(func(b, r []float64) {}, -1, start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.FitPower([]float64{1, -1, 2}, []float64{1, 2, 3})), lsq.ErrDomain},
		{expect.Err(nonlinear.FitGaussian([]float64{1, 1, 1}, []float64{1, 2, 3})), lsq.ErrSingular},
		{expect.Err(nonlinear.FitGaussian(fixture.X, fixture.Y, nonlinear.Fixed(0))), lsq.ErrDomain},
		{expect.Err(nonlinear.Predict(words, fixture.X)), lsq.ErrShape},
		{fit(lsq.Bounds([]float64{2, 0}, nil)), lsq.ErrDomain},
		{fit(lsq.Bounds([]float64{0}, nil)), lsq.ErrShape},
		{fit(nonlinear.Fixed(2)), lsq.ErrShape},
		{fit(nonlinear.Names("a")), lsq.ErrShape},
		{fit(nonlinear.HuberLoss(0)), lsq.ErrDomain},
		{fit(nonlinear.Gradient(func(int, []float64, []float64) {})), lsq.ErrDomain},
		{fit(lsq.Callback(nil)), lsq.ErrDomain},
		{fit(lsq.MaxIterations(0)), lsq.ErrDomain},
		{fit(lsq.DropDependent()), lsq.ErrDomain},
	} {
		t.Run(fmt.Sprint(k), func(t *testing.T) { expect.Error(t, c.err, c.want) })
	}
}
