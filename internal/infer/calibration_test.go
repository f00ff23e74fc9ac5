package infer_test

// These tests are of Inverse, which reads x from a measured y.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// An invertible is a curve from which x can be read.
type invertible interface {
	Inverse(y, level float64, opts ...lsq.Option) (x, lo, hi float64, err error)
}

// inverse returns the x at which the curve has the value y, and the ends of its 95% interval.
func inverse(curve invertible, y float64, opts ...lsq.Option) []float64 {
	x, lo, hi, err := curve.Inverse(y, 0.95, opts...)
	return expect.Must([]float64{x, lo, hi}, err)
}

func TestCalibrationAgreesWithR(t *testing.T) {
	ref := expect.JSON[fixture.Tables]("testdata/calibration.json")
	v := ref.Data["Formaldehyde"]
	for _, straight := range []invertible{
		fixture.Reloaded(expect.Must(lsq.FitLine(v.X, v.Y))),
		expect.Must(nonlinear.Fit(fixture.Line, v.X, v.Y, []float64{1, 1})),
	} {
		got := map[string][]float64{
			"Line":        inverse(straight, 0.4),
			"Quadratic":   inverse(fixture.Reloaded(expect.Must(lsq.FitPolynomial(v.X, v.Y, 2))), 0.4),
			"Exponential": inverse(expect.Must(lsq.FitExponential(v.X, v.Y)), 0.4),
			"Power":       inverse(expect.Must(lsq.FitPower(v.X, v.Y)), 0.4),
		}
		expect.Reference(t, "standards", got, ref.Cases["calibration"], 1e-10)
	}

	v = ref.Data["DNase"]
	knownTop := fixture.Reloaded(expect.Must(nonlinear.FitDoseResponse(v.X, v.Y, nonlinear.FixedAt(1, 2.5))))
	for _, r := range []*nonlinear.Result{
		fixture.Reloaded(expect.Must(nonlinear.FitDoseResponse(v.X, v.Y, mle.Profile(0.95)))),
		expect.Must(nonlinear.Fit(fixture.DoseResponse, v.X, v.Y, []float64{0, 2, 3, 1}, mle.Profile(0.95))),
	} {
		got := map[string][]float64{
			"Coef":     r.Coef(),
			"StdErr":   r.StdErr(),
			"Profile":  fixture.Joined(r.ProfileIntervals()),
			"Inverse":  inverse(r, 1),
			"KnownTop": append(knownTop.Coef(), slices.Delete(knownTop.StdErr(), 1, 2)...),
		}
		expect.Reference(t, "assay", got, ref.Cases["dose"], 1e-8)
	}
}

func TestWeightedCalibrationAgreesWithR(t *testing.T) {
	ref := expect.JSON[fixture.Tables]("testdata/calibration.json")
	v := ref.Data["Proportional"]
	weights := lsq.Weights(expect.Fill(len(v.X), func(i int) float64 { return 1 / (v.X[i] * v.X[i]) }))
	sigmas := lsq.Sigmas(fixture.Affine(v.X, 3, 0))
	weight, sigma, three := lsq.Weights([]float64{1e-4}), lsq.Sigmas([]float64{300}), lsq.Counts([]int{3})
	for _, straight := range []func(...lsq.Option) invertible{
		func(opts ...lsq.Option) invertible { return expect.Must(lsq.FitLine(v.X, v.Y, opts...)) },
		func(opts ...lsq.Option) invertible {
			return fixture.Reloaded(expect.Must(lsq.FitLine(v.X, v.Y, append(opts, lsq.Workers(1))...)))
		},
		func(opts ...lsq.Option) invertible {
			return expect.Must(nonlinear.Fit(fixture.Line, v.X, v.Y, []float64{1, 1}, opts...))
		},
	} {
		got := map[string][]float64{
			"Weight":      inverse(straight(weights), 1e4, weight),
			"WeightThree": inverse(straight(weights), 1e4, three, weight),
			"Sigma":       inverse(straight(sigmas), 1e4, sigma),
			"SigmaThree":  inverse(straight(sigmas), 1e4, sigma, three),
			"Three":       inverse(straight(), 1e4, three),
			"Quadratic":   inverse(expect.Must(lsq.FitPolynomial(v.X, v.Y, 2, weights)), 1e4, weight, three),
		}
		expect.Reference(t, "weighted", got, ref.Cases["weighted"], 1e-9)
	}
}

func TestAWeightedFitNeedsTheWeightOfTheUnknown(t *testing.T) {
	x, y := []float64{1, 2, 3, 4, 5, 6}, []float64{2.1, 3.9, 6.2, 7.8, 10.3, 11.9}
	w := []float64{6, 5, 4, 3, 2, 1}
	weights := lsq.Weights(w)
	var rows, batch, merged lsq.NormalEquations
	for i := range x {
		expect.OK(rows.AddWeighted([]float64{1, x[i]}, y[i], w[i]))
		expect.OK(merged.Add([]float64{1, x[i]}, y[i]))
	}
	expect.OK(merged.Merge(&rows))
	expect.OK(batch.AddDesign(fixture.LineDesign(x), y, weights))
	for _, curve := range []invertible{
		expect.Must(lsq.FitLine(x, y, weights)),
		expect.Must(lsq.FitLine(x, y, weights, lsq.UnequalSpread())),
		fixture.Reloaded(expect.Must(lsq.FitLine(x, y, weights))),
		fixture.Reloaded(expect.Must(lsq.FitPolynomial(x, y, 2, weights))),
		expect.Must(lsq.FitExponential(x, y, weights)),
		expect.Must(lsq.FitPower(x, y, weights)),
		fixture.Reloaded(expect.Must(nonlinear.FitPower(x, y, weights))),
		&lsq.Line{Result: *expect.Must(rows.Solve())},
		&lsq.Line{Result: *expect.Must(fixture.Reloaded(&batch).Solve())},
		&lsq.Line{Result: *expect.Must(merged.Solve())},
	} {
		want := []float64{inverse(curve, 7, lsq.Weights([]float64{3}))[0], math.NaN(), math.NaN()}
		for _, opts := range [][]lsq.Option{nil, {lsq.Counts([]int{2})}, {lsq.Sigmas([]float64{1})}} {
			at, lo, hi, err := curve.Inverse(7, 0.95, opts...)
			expect.Error(t, err, lsq.ErrDomain, "Weights")
			expect.AllNear(t, "x alone", []float64{at, lo, hi}, want, 0)
		}
	}

	counted := expect.Must(lsq.FitLine(x, y, lsq.Counts([]int{2, 2, 2, 2, 2, 2})))
	repeated := expect.Must(lsq.FitLine(slices.Repeat(x, 2), slices.Repeat(y, 2)))
	expect.AllNear(t, "counts are not weights", inverse(counted, 7), inverse(repeated, 7), 1e-14)

	got := inverse(counted, 7, lsq.Weights([]float64{1e-320}))[1:]
	expect.AllNear(t, "next to no weight", got, []float64{math.Inf(-1), math.Inf(1)}, 0)
	one := []float64{1}
	for want, cases := range map[error][][]lsq.Option{
		lsq.ErrShape:     {{weights}, {lsq.Weights(nil)}, {lsq.Counts(nil)}},
		lsq.ErrNotFinite: {{lsq.Weights([]float64{math.NaN()})}},
		lsq.ErrDomain: {
			{nil}, {lsq.Ridge(1)}, {lsq.Sigmas(one)}, {lsq.Weights(one), lsq.Sigmas(one)},
			{lsq.Weights([]float64{0})}, {lsq.Counts([]int{0})}, {lsq.Counts([]int{2}), lsq.Counts([]int{2})},
		},
	} {
		for _, opts := range cases {
			expect.Error(t, inverseError(counted, 7, opts...), want)
		}
	}
}

// inverseError returns the error of reading x from y.
func inverseError(curve invertible, y float64, opts ...lsq.Option) error {
	_, _, _, err := curve.Inverse(y, 0.95, opts...)
	return err
}

func TestInverseTellsItsFailuresApart(t *testing.T) {
	x := fixture.Grid(9, -4, 1)
	noisy := func(f fixture.Model, b ...float64) []float64 {
		return expect.Fill(9, func(i int) float64 { return f(x[i], b) + math.Sin(float64(i*i))/100 })
	}
	parabola := func(x float64, b []float64) float64 { return (x - b[0]) * (x - b[0]) }
	bowl := expect.Must(lsq.FitPolynomial(x, noisy(parabola, 0), 2))
	side := expect.Must(lsq.FitPolynomial(x, noisy(parabola, 5), 2))
	hill := expect.Must(nonlinear.FitGaussian(x, noisy(fixture.Peak, 1, 0.3, 1.5)))
	flat := expect.Must(lsq.FitLine(x, noisy(fixture.Line, 1, 0)))
	doses := []float64{0, 0, 0.1, 0.3, 1, 3, 10, 30, 100}
	responses := expect.Fill(9, func(i int) float64 {
		return fixture.DoseResponse(doses[i], []float64{10, 90, 2, -1}) + math.Sin(float64(i*i))
	})
	assay := expect.Must(nonlinear.FitDoseResponse(doses, responses))
	x0, _, _, sigmas := expect.Must(lsq.FitLine(x, x, lsq.Sigmas(fixture.Repeat(9, 1)))).Inverse(2, 0.9)
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{inverseError(bowl, -1), lsq.ErrDomain, "never"},
		{inverseError(bowl, 4), lsq.ErrSingular, "several"},
		{inverseError(bowl, 100), lsq.ErrSingular, "several"},
		{inverseError(hill, hill.Coef()[0]*(1-1e-9)), lsq.ErrSingular, "several"},
		{inverseError(hill, 0), lsq.ErrDomain, "never"},
		{inverseError(assay, 200), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitLine(x, fixture.Repeat(9, 1))), 1), lsq.ErrSingular, "flat"},
		{inverseError(expect.Must(lsq.FitLine(x, fixture.Repeat(9, 1))), 2), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitPolynomial(x, x, 0)), 2), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitExponential(fixture.X, fixture.Y)), -1), lsq.ErrDomain, "never"},
		{inverseError(flat, math.NaN()), lsq.ErrNotFinite, "NaN"},
		{sigmas, lsq.ErrDomain, "Sigmas"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}

	got := []float64{inverse(side, 16)[0], inverse(side, 100)[0], inverse(side, 0.25)[0], x0}
	expect.AllNear(t, "one branch, also beyond the data", got, []float64{1, -5, 4.5, 2}, 3e-3)
	expect.AllNear(t, "a slope that may be 0", inverse(flat, 1)[1:], []float64{math.Inf(-1), math.Inf(1)}, 0)

	got = []float64{inverse(assay, assay.Coef()[1]-0.1)[1], inverse(assay, assay.Coef()[0]+0.1)[2]}
	expect.AllNear(t, "the plateaus", got, []float64{0, math.Inf(1)}, 0)

	got = inverse(expect.Must(lsq.FitLine(fixture.Affine(x, 1, 1.7e15), x)), 0.5)
	expect.AllNear(t, "a perfect fit, far from 0", got, fixture.Repeat(3, 1.7e15+0.5), 0)

	got = inverse(expect.Must(lsq.FitLine(x[:2], x[:2])), 7)
	expect.AllNear(t, "two points", got, []float64{7, math.NaN(), math.NaN()}, 0)
}

func TestInverseWorksFarFromTheData(t *testing.T) {
	x := fixture.Grid(6, 0, 1)
	y := []float64{10.3, 5.6, 4.4, 2.1, 2.2, 1.1}
	_, lo, _, err := expect.Must(nonlinear.FitExponentialOffset(x, y)).Inverse(10, 0.95)
	expect.OK(err)
	expect.Near(t, "an end that only overflow would set", lo, math.Inf(-1), 0)

	parabola := expect.Must(lsq.FitPolynomial(x, []float64{1, 4, 9, 16, 25, 36}, 2))
	at, _, _, err := parabola.Inverse(1e30, 0.95)
	expect.OK(err)
	expect.Near(t, "the root of (x + 1)² = 1e30", at, 1e15-1, 1e-14)
}
