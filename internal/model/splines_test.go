package model_test

// These tests are of a spline's knots, in a fit and in a stream.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestKnotsAreQuantilesOfTheCountedRows(t *testing.T) {
	x := []float64{3, 0, 9, 1, 4, 7, 2, 8}
	y := []float64{2, 1, 7, 3, 3, 9, 4, 5}
	counts := []int{1, 9, 0, 4, 1, 2, 3, 1}
	var allX, allY []float64
	for i, count := range counts {
		allX = append(allX, fixture.Repeat(count, x[i])...)
		allY = append(allY, fixture.Repeat(count, y[i])...)
	}
	spline := func(x []float64, df int) *lsq.Design { return lsq.NewDesign().Intercept().Spline("x", x, df) }
	got := expect.Must(lsq.Fit(spline(x, 3), y, lsq.Counts(counts))).Coef()
	want := expect.Must(lsq.Fit(spline(allX, 3), allY)).Coef()
	expect.AllNear(t, "counts", got, want, 1e-14)
}

// In R: x <- c(-8:-1, rep(0, 30), 1:8); deviance(lm(cos(x) ~ splines::ns(x, 7)))
func TestKnotsMayCoincide(t *testing.T) {
	x := slices.Concat(fixture.Grid(8, -8, 1), fixture.Repeat(30, 0), fixture.Grid(8, 1, 1))
	y := expect.Fill(len(x), func(i int) float64 { return math.Cos(x[i]) })
	got := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Spline("x", x, 7), y, lsq.DropDependent())).RSS()
	expect.Near(t, "four knots at one place", got, 4.4364379374259, 1e-10)
}

// wave returns n points of a noisy sine, for x from 0 to 10.
func wave(n int) (x, y []float64) {
	x = fixture.Grid(n, 0, 10/float64(n))
	return x, expect.Fill(n, func(i int) float64 { return math.Sin(x[i]) + math.Sin(float64(i*i))/9 })
}

func TestShardsWithTheSameKnotsMerge(t *testing.T) {
	// The quantiles of these 1,025 x are whole eighths of their range.
	x, y := wave(1025)
	knots := expect.Fill(9, func(k int) float64 { return x[128*k] })
	design := func(x []float64) *lsq.Design { return lsq.NewDesign().Intercept().Spline("x", x, 8) }
	want := expect.Must(lsq.Fit(design(x), y))
	var merged, oneByOne lsq.NormalEquations
	for from := 0; from < len(x); from += 205 {
		shard := fixture.Accumulate(design(x[from:][:205]).Knots("x", knots...), y[from:][:205])
		expect.OK(merged.Merge(fixture.Shipped(shard)))
	}
	for i := range x {
		expect.OK(oneByOne.AddDesign(design(x[i:i+1]).Knots("x", knots...), y[i:i+1]))
	}
	for _, r := range []*lsq.Result{
		expect.Must(merged.Solve()),
		expect.Must(oneByOne.Solve()),
		expect.Must(lsq.Fit(design(x).Knots("x", knots...), y)),
	} {
		expect.AllNear(t, "coefficients", r.Coef(), want.Coef(), 1e-14)
		got := expect.Must(fixture.Reloaded(r).Predict(design([]float64{-1, 3, 12})))
		wantValues := expect.Must(want.Predict(design([]float64{-1, 3, 12})))
		expect.AllNear(t, "predictions", got, wantValues, 1e-13)
	}

	other := design(x[:1]).Knots("x", fixture.Affine(knots, 2, 0)...)
	for _, err := range []error{
		oneByOne.AddDesign(other, y[:1]),
		merged.Merge(fixture.Accumulate(other, y[:1])),
		expect.Err(want.Predict(other)),
	} {
		expect.Error(t, err, lsq.ErrShape, "knots", `"x"`)
	}
	expect.Error(t, design(x).Knots("x", knots[1:8]...).Err(), lsq.ErrShape, "needs 9 knots")
	expect.Error(t, design(x).Knots("z", knots...).Err(), lsq.ErrShape, `"z"`)
	expect.Error(t, design(x).Knots("x", fixture.Replaced(knots, 3, knots[2])...).Err(), lsq.ErrDomain, "distinct")
	expect.Error(t, design(x).Knots("x", fixture.Replaced(knots, 3, 99)...).Err(), lsq.ErrDomain, "order")
	expect.Error(t, design(x).Knots("x", fixture.Replaced(knots, 8, math.NaN())...).Err(), lsq.ErrNotFinite, "knot 8")
}

func TestAStreamRefusesKnotsThatMissItsRows(t *testing.T) {
	x, y := wave(1000)
	for _, size := range []int{1, 100} {
		var n lsq.NormalEquations
		add := func(from, to int, opts ...lsq.Option) {
			expect.OK(n.AddDesign(lsq.NewDesign().Intercept().Spline("x", x[from:to], 4), y[from:to], opts...))
		}
		add(0, 900)
		for from := 900; from < 1000; from += size {
			add(from, from+size)
		}
		add(999, 1000, lsq.Weights([]float64{0}))
		expect.Must(fixture.Shipped(&n).Solve()) // with exactly a tenth outside
		add(999, 1000)
		var copied lsq.NormalEquations
		expect.OK(copied.Merge(fixture.Shipped(&n)))
		for _, stream := range []*lsq.NormalEquations{&n, &copied} {
			expect.Error(t, expect.Err(stream.Solve()), lsq.ErrDomain, "outside the knots", "Knots")
		}
		expect.OK(n.Forget(0.5))
		add(0, 200)
		expect.Must(n.Solve()) // 50.5 of 700.5
	}
}

// A block reads all the columns of a spline at once, and Design.At reads one value.
func TestASplineIsTheSameByBlocksAsByValues(t *testing.T) {
	rng := expect.Rand(5)
	for _, df := range []int{1, 2, 3, 4, 5, 8, 40} {
		x := expect.Fill(700, func(int) float64 { return 12*rng.Float64() - 1 })
		y := expect.Normal(rng, len(x), 0, 1)
		knots := fixture.Grid(df+1, 0, 10/float64(df))
		copy(x, knots)
		d := lsq.NewDesign().Intercept().Spline("x", x, df).Knots("x", knots...)
		byValues := lsq.NewDesign().Intercept()
		for j := range df {
			byValues.Column("", expect.Fill(len(x), func(i int) float64 { return d.At(i, j+1) }))
		}
		expect.AllNear(t, "coefficients", expect.Must(lsq.Fit(d, y)).Coef(), expect.Must(lsq.Fit(byValues, y)).Coef(), 0)
	}
}

func TestASplinePassesOnAnXThatIsNotFinite(t *testing.T) {
	x, y := wave(600)
	fit := func(x, y []float64) (*lsq.Result, error) {
		return lsq.Fit(lsq.NewDesign().Intercept().Spline("x", x, 9), y, lsq.SkipMissing())
	}
	got := expect.Must(fit(fixture.Replaced(x, 0, math.NaN()), y))
	expect.AllNear(t, "a missing x", got.Coef(), expect.Must(fit(x[1:], y[1:])).Coef(), 1e-15)
	expect.Error(t, expect.Err(fit(fixture.Replaced(x, 300, math.Inf(-1)), y)), lsq.ErrNotFinite, "300", "-Inf")
}
