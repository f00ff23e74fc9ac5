package model_test

// These tests show how the columns of a new design are matched with those of a fit.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

func TestDefaultNamesAreNames(t *testing.T) {
	rows := [][]float64{{1, 0}, {0, 1}, {1, 1}}
	y := []float64{2, 30, 32}
	swapped := func() *lsq.Design {
		return lsq.NewDesign().Column("x2", []float64{0, 1, 1}).Column("x1", []float64{1, 0, 1})
	}
	expect.AllNear(t, "bare", expect.Must(expect.Must(lsq.Fit(lsq.NewDesign().Rows(rows), y)).Predict(swapped())), y, 0)

	got := expect.Must(expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Rows(rows), y)).Predict(swapped().Intercept()))
	expect.AllNear(t, "with a constant", got, y, 0)

	n := fixture.Accumulate(lsq.NewDesign().Rows(rows), y)
	expect.OK(n.AddDesign(swapped(), y))
	expect.AllNear(t, "streamed", expect.Must(n.Solve()).Coef(), []float64{2, 30}, 0)
	expect.Error(t, n.Merge(fixture.Accumulate(swapped(), y)), lsq.ErrShape, `"x2"`)
}

func TestAFitKnowsItsFunc(t *testing.T) {
	x := []float64{1, 2, 3, 4, 5}
	y := []float64{1, 3, 2, 5, 4}
	with := func(x []float64, f func(float64) float64) *lsq.Design {
		return lsq.NewDesign().Intercept().Func("size", x, f)
	}
	linear := expect.Must(lsq.Fit(with(x, math.Log), y))
	counts := expect.Must(glm.FitPoisson(with(x, math.Log), y))
	median := expect.Must(robust.FitLAD(with(x, math.Log), y))
	oneByOne := new(lsq.NormalEquations)
	for i := range x { // the first of which cannot tell one logarithm from another
		expect.OK(oneByOne.AddDesign(with(x[i:i+1], math.Log), y[i:i+1]))
	}
	for name, use := range map[string]func(*lsq.Design) error{
		"Predict":      func(d *lsq.Design) error { return expect.Err(linear.Predict(d)) },
		"a loaded fit": func(d *lsq.Design) error { return expect.Err(fixture.Reloaded(linear).Residuals(d, y[:1])) },
		"glm":          func(d *lsq.Design) error { return expect.Err(fixture.Reloaded(counts).Predict(d)) },
		"robust":       func(d *lsq.Design) error { return expect.Err(fixture.Reloaded(median).Predict(d)) },
		"a stream's":   func(d *lsq.Design) error { return expect.Err(expect.Must(oneByOne.Solve()).Predict(d)) },
		"a batch":      func(d *lsq.Design) error { return fixture.Shipped(oneByOne).AddDesign(d, y[:1]) },
	} {
		t.Run(name, func(t *testing.T) {
			expect.Error(t, use(with([]float64{7}, math.Log10)), lsq.ErrShape, `"size"`, "same function")
			expect.OK(use(with([]float64{7}, func(x float64) float64 { return math.Log2(x) * math.Ln2 })))
		})
	}
	expect.Error(t, oneByOne.Merge(fixture.Accumulate(with(x[1:], math.Log10), y[1:])), lsq.ErrShape, "same function")

	// One design may be fitted again after its function has changed.
	power := 1.0
	d := with(x, func(x float64) float64 { return math.Pow(x, power) })
	for _, power = range []float64{0.5, 2} {
		expect.Must(expect.Must(lsq.Fit(d, y)).Predict(d))
	}
}

func TestAConstantColumnMayMoveAtPrediction(t *testing.T) {
	x := fixture.Affine(fixture.X, 1, 1000)
	design := func(k, x []float64) *lsq.Design {
		return lsq.NewDesign().Column("k", k).Column("x", x).Power("x", x, 2)
	}
	r := expect.Must(lsq.Fit(design(fixture.Affine(x, 0, 5), x), expect.Fill(5, func(i int) float64 {
		return 10 + x[i] + x[i]*x[i]
	})))
	expect.AllNear(t, "coefficient", r.Coef(), []float64{2, 1, 1}, 0)

	got := expect.Must(r.Predict(design([]float64{5, 7}, []float64{2, 2})))
	expect.AllNear(t, "prediction", got, []float64{16, 20}, 0)

	ones := expect.Must(lsq.Fit(design(fixture.Affine(x, 0, 5), x), fixture.Y))
	lo, hi := ones.CoefIntervals(0.9)
	got = fixture.MustJoin(ones.MeanIntervals(design([]float64{1}, []float64{0}), 0.9))
	expect.AllNear(t, "the row that picks out k", got, []float64{lo[0], hi[0]}, 1e-15)
	_, err := r.Predict(lsq.NewDesign().Column("k", x).Column("x", x).Power("x", fixture.X, 2))
	expect.Error(t, err, lsq.ErrShape, "same x")
}

// The first, middle and last x are all roots, where the two spellings differ by their rounding alone.
func TestASeasonalFuncMayBeSpeltAnotherWay(t *testing.T) {
	for _, months := range []int{13, 25, 49, 121} {
		x := expect.Fill(months, func(i int) float64 { return float64(i) })
		with := func(f func(float64) float64) *lsq.Design { return lsq.NewDesign().Intercept().Func("season", x, f) }
		fit := expect.Must(lsq.Fit(with(func(x float64) float64 { return math.Sin(2 * math.Pi * x / 12) }), x))
		expect.Must(fit.Predict(with(func(x float64) float64 { return math.Sin(math.Mod(x, 12) * math.Pi / 6) })))
	}
}
