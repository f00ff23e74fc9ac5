package solve_test

// These tests show that no origin, unit or weight costs a small fit its digits.

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// lineFits fits a line through each entry point.
func lineFits(x, y []float64) map[string]*lsq.Result {
	var rows, batch lsq.NormalEquations
	for i := range x {
		expect.OK(rows.Add([]float64{1, x[i]}, y[i]))
	}
	expect.OK(batch.AddDesign(fixture.LineDesign(x), y))
	return map[string]*lsq.Result{
		"FitLine":       &expect.Must(lsq.FitLine(x, y)).Result,
		"FitPolynomial": &expect.Must(lsq.FitPolynomial(x, y, 1)).Result,
		"Fit":           expect.Must(lsq.Fit(fixture.LineDesign(x), y)),
		"own ones":      expect.Must(lsq.Fit(lsq.NewDesign().Column("", fixture.Affine(x, 0, 1)).Column("", x), y)),
		"Add":           expect.Must(rows.Solve()),
		"AddDesign":     expect.Must(batch.Solve()),
	}
}

func TestALineOverTimestampsIsExact(t *testing.T) {
	for _, origin := range []float64{0, 100, 1e5, 1.7e9, 1.7e12, 1.7e15} {
		x := fixture.Affine(fixture.X, 1, origin)
		for name, r := range lineFits(x, fixture.Y) {
			got := []float64{r.Coef()[1], r.R2(), r.StdErr()[1]}
			expect.AllNear(t, name, got, []float64{0.8, 0.64, fixture.SlopeStdErr}, 0)
			got = expect.Must(r.Predict(fixture.LineDesign([]float64{origin + 5, origin})))
			expect.AllNear(t, name+" prediction", got, []float64{5.4, 1.4}, 0)
		}
		expect.Near(t, "At", expect.Must(lsq.FitLine(x, fixture.Y)).At(origin+5), 5.4, 0)
	}
	for name, r := range lineFits(fixture.Affine(fixture.X, 256, 1.7e18), fixture.Y) { // neighbouring float64 values
		expect.Near(t, name, r.Coef()[1], 0.8/256, 0)
	}
}

func TestExtremeUnitsLoseNoDigits(t *testing.T) {
	for _, unit := range []float64{1e-20, 1e160, 1e-170} {
		for name, r := range lineFits(fixture.Affine(fixture.X, unit, 0), fixture.Y) {
			got := []float64{r.Coef()[1], r.R2(), r.StdErr()[1]}
			want := []float64{0.8 / unit, 0.64, fixture.SlopeStdErr / unit}
			expect.AllNear(t, name, got, want, 1e-15)
		}
		for name, r := range lineFits(fixture.X, fixture.Affine(fixture.Y, unit, 0)) {
			got := []float64{r.Coef()[1], r.R2(), r.Sigma()}
			want := []float64{0.8 * unit, 0.64, math.Sqrt(1.2) * unit}
			expect.AllNear(t, name, got, want, 1e-15)
		}
		squares := fixture.Affine([]float64{1, 2, 5, 10, 17}, unit, 0)
		p := expect.Must(lsq.FitPolynomial(fixture.Affine(fixture.X, unit, 0), squares, 2))
		expect.AllNear(t, "parabola", []float64{p.Coef()[2], p.At(5 * unit)}, []float64{1 / unit, 26 * unit}, 1e-14)
	}
	_, err := lsq.FitLine(fixture.Affine(fixture.X, 1e-200, 0), fixture.Affine(fixture.Y, 1e200, 0))
	expect.Error(t, err, lsq.ErrNotFinite, "overflows")
}

func TestLightRowsCount(t *testing.T) {
	for _, light := range []float64{1e-20, 1e-70, 1e-250} {
		w := lsq.Weights([]float64{1, 1, light})
		got := expect.Must(lsq.FitLine([]float64{8, 8, 9}, []float64{1, 2, 5}, w)).Coef()
		expect.AllNear(t, "line", got, []float64{-26.5, 3.5}, 0)
		got = expect.Must(lsq.FitLine([]float64{0, 0, 1}, []float64{1, 2, 5}, w)).Coef()
		expect.AllNear(t, "line from 0", got, []float64{1.5, 3.5}, 0)
	}
	stream := fixture.Accumulate(fixture.LineDesign([]float64{8, 8, 9}), []float64{1, 2, 5},
		lsq.Weights([]float64{1, 1, 1e-70}))
	expect.Error(t, expect.Err(stream.Solve()), lsq.ErrSingular, "no digit")
}

// The heavy sample pins the line, and the others give the slope (1·2 + 2·1)/(1 + 4).
func TestAHeavySamplePinsATrend(t *testing.T) {
	for _, step := range []time.Duration{1, time.Second, 1000 * time.Hour} {
		times := []time.Time{fixture.Noon.Add(77), fixture.Noon.Add(77 + step), fixture.Noon.Add(77 + 2*step)}
		weights := lsq.Weights([]float64{1e50, 1, 1})
		trend := fixture.Reloaded(expect.Must(lsq.FitTrend(times, []float64{1, 3, 2}, weights)))
		when, _ := trend.Reaches(5, fixture.Noon)
		got := []float64{trend.Slope(step), trend.At(times[0]), float64(when.Sub(times[0]))}
		expect.AllNear(t, "trend", got, []float64{0.8, 1, 5 * float64(step)}, 3e-16)
	}
}

func TestAHeavyRowLeavesTheStandardErrorsAccurate(t *testing.T) {
	x := fixture.Grid(40, 0, 1)
	y := expect.Fill(40, func(i int) float64 { return math.Sin(float64(i * i)) })
	w := fixture.Replaced(fixture.Repeat(40, 1), 0, 1e20)
	want := exact.Solve(fixture.Powers(x, 0, 0, 6), exact.Column(y), exact.Column(w))
	got := expect.Must(lsq.FitPolynomial(x, y, 6, lsq.Weights(w))).StdErr()
	expect.AllNear(t, "standard error", got, want.StdErr(), 1e-9)
}

func TestConstantDataGivesAFlatLineOrAnError(t *testing.T) {
	for name, r := range lineFits([]float64{0, 1, 3}, []float64{.1, .1, .1}) {
		expect.AllNear(t, name, append(r.Coef(), r.R2(), r.RSS()), []float64{.1, 0, math.NaN(), 0}, 0)
	}
	_, err := lsq.FitLine([]float64{.1, .1, .1}, []float64{1, 2, 4})
	expect.Error(t, err, lsq.ErrSingular, `"x" does not vary`)
	_, err = lsq.FitPolynomial([]float64{.1, .1, .1}, []float64{1, 2, 4}, 2)
	expect.Error(t, err, lsq.ErrSingular, `"x" does not vary`)
	_, err = lsq.Fit(lsq.NewDesign().Column("x", []float64{.1, .1, .1}).Intercept(), []float64{1, 2, 4})
	expect.Error(t, err, lsq.ErrSingular, `"x" does not vary`)
	_, err = lsq.Fit(lsq.NewDesign().Column("x", []float64{0, 0}), []float64{1, 2})
	expect.Error(t, err, lsq.ErrSingular, "all zeros")
	for name, r := range lineFits([]float64{-0.3, 0, 0.3}, []float64{0.7, 0.1, 0.7}) {
		expect.AllNear(t, name+" with no trend", []float64{r.Coef()[1], r.R2()}, []float64{0, 0}, 0)
	}
}

func TestNoSpareRowsLeaveNoStandardErrors(t *testing.T) {
	for name, r := range lineFits([]float64{0, 1}, []float64{1, 3}) {
		got := append(append(r.Coef(), r.StdErr()...), r.Sigma(), r.R2())
		want := []float64{1, 2, math.NaN(), math.NaN(), math.NaN(), 1}
		expect.AllNear(t, name, got, want, 0)
	}

	known := expect.Must(lsq.FitLine([]float64{0, 1}, []float64{1, 3}, lsq.Sigmas([]float64{3, 4})))
	expect.AllNear(t, "with sigmas", known.StdErr(), []float64{3, 5}, 0)
	expect.Error(t, expect.Err(lsq.FitLine([]float64{1}, []float64{1})), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lsq.FitLine(nil, nil)), lsq.ErrTooFewRows)
	_, err := lsq.FitLine(fixture.X, fixture.Y, lsq.Weights([]float64{0, 0, 1, 0, 0}))
	expect.Error(t, err, lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(new(lsq.NormalEquations).Solve()), lsq.ErrTooFewRows)
}

// Short lines have a path of their own, which a design does not take.
func TestShortLinesAreTheirDesigns(t *testing.T) {
	for seed := range expect.Cases(3000) {
		rng := expect.Rand(seed)
		n := 3 + rng.IntN(70)
		orders := fixture.Pick(rng, 0.0, 1, 8, 60)
		x := expect.Normal(rng, n, fixture.Pick(rng, 0, 5, 1.7e9), 1)
		y := expect.Normal(rng, n, fixture.Pick(rng, 9, 1e6), fixture.Pick(rng, 1, 1e-7))
		w := lsq.Weights(expect.Fill(n, func(int) float64 { return math.Pow(10, orders*(rng.Float64()-0.5)) }))
		if want, err := lsq.Fit(fixture.LineDesign(x), y, w); err == nil {
			got := expect.Must(lsq.FitLine(x, y, w))
			gotValues := append(got.Coef(), got.RSS())
			expect.AllNear(t, fmt.Sprint("seed ", seed), gotValues, append(want.Coef(), want.RSS()), 5e-16)
		}
		step := time.Duration(fixture.Pick(rng, 1, 1e6, 1e13))
		times := expect.Fill(n, func(i int) time.Time { return fixture.Noon.Add(step * time.Duration(i*i)) })
		steps := expect.Fill(n, func(i int) float64 { return float64(i * i) })
		want := expect.Must(lsq.Fit(fixture.LineDesign(steps), y))
		trend := expect.Must(lsq.FitTrend(times, y))
		gotValues := []float64{trend.Slope(step), trend.At(fixture.Noon), trend.RSS()}
		wantValues := []float64{want.Coef()[1], want.Coef()[0], want.RSS()}
		expect.AllNear(t, fmt.Sprint("trend, seed ", seed), gotValues, wantValues, 5e-16)
	}
}
