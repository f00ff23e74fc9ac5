package infer_test

// These tests are of FitExponential and FitPower, which fit a line to logarithms.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestLogScaleFitsWorkWhereTheirScaleOverflows(t *testing.T) {
	_, err := lsq.FitExponential([]float64{0, 1, 2, 3}, []float64{4, 2, 0, 1}, lsq.SkipMissing())
	expect.Error(t, err, lsq.ErrDomain, "y is 0 in row 2")
	expect.Error(t, expect.Err(lsq.FitPower([]float64{0, 1, 2}, []float64{1, 2, 3})), lsq.ErrDomain, "x is 0 in row 0")

	years := []float64{2020, 2021, 2022, 2023}
	up := expect.Must(lsq.FitExponential(years, []float64{100, 200, 400, 800}))
	down := expect.Must(lsq.FitExponential(years, []float64{800, 400, 200, 100}))
	got := []float64{up.Rate(), up.At(2024), up.Scale(), down.At(2024), down.Scale()}
	want := []float64{math.Ln2, 1600, 0, 50, math.Inf(1)}
	expect.AllNear(t, "values", got, want, 1e-14)

	p := expect.Must(lsq.FitPower([]float64{1e100, 2e100, 4e100}, []float64{1, 32, 1024}))
	expect.AllNear(t, "power", []float64{p.At(8e100), p.At(0), p.At(-1)}, []float64{32768, 0, math.NaN()}, 1e-11)
	expect.Contains(t, p.String(), "32·(x/2e+100)^5")
	expect.Error(t, expect.Err(p.Predict(fixture.LineDesign(fixture.X))), lsq.ErrShape, "ln x")
}

func TestLogScaleFitsTakeSubnormalValues(t *testing.T) {
	x := fixture.Grid(75, 0, 10)
	y := expect.Fill(75, func(i int) float64 { return math.Ldexp(1, -14*i-38) })
	expect.Near(t, "rate", expect.Must(lsq.FitExponential(x, y)).Rate(), -1.4*math.Ln2, 1e-15)
	power := expect.Must(lsq.FitPower(y, y))
	expect.AllNear(t, "power", []float64{power.Exponent(), power.At(1e-310)}, []float64{1, 1e-310}, 1e-12)
}

func TestLogScaleIntervalsAreInTheCallersUnits(t *testing.T) {
	x := fixture.Affine(fixture.X, 1, 1)
	logs := func(v []float64) []float64 { return expect.Fill(len(v), func(i int) float64 { return math.Log(v[i]) }) }
	got := logs(fixture.Pair(expect.Must(lsq.FitExponential(x, fixture.Y)).PredictionInterval(7, 0.9)))
	want := fixture.Pair(expect.Must(lsq.FitLine(x, logs(fixture.Y))).PredictionInterval(7, 0.9))
	expect.AllNear(t, "exponential", got, want, 1e-14)

	got = logs(fixture.Pair(expect.Must(lsq.FitPower(x, fixture.Y)).MeanInterval(7, 0.9)))
	want = fixture.Pair(expect.Must(lsq.FitLine(logs(x), logs(fixture.Y))).MeanInterval(math.Log(7), 0.9))
	expect.AllNear(t, "power", got, want, 1e-14)
}
