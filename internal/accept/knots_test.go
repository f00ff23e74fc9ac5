package accept

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func wave(n int) (x, y []float64) {
	x = grid(n, 0, 10/float64(n))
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
		expect.OK(merged.Merge(shipped(accumulate(design(x[from:][:205]).Knots("x", knots...), y[from:][:205]))))
	}
	for i := range x {
		expect.OK(oneByOne.AddDesign(design(x[i:i+1]).Knots("x", knots...), y[i:i+1]))
	}
	for _, r := range []*lsq.Result{expect.Must(merged.Solve()), expect.Must(oneByOne.Solve()), expect.Must(lsq.Fit(design(x).Knots("x", knots...), y))} {
		expect.AllNear(t, "coefficients", r.Coef(), want.Coef(), 1e-14)
		expect.AllNear(t, "predictions", expect.Must(reloaded(r).Predict(design(list(-1, 3, 12)))), expect.Must(want.Predict(design(list(-1, 3, 12)))), 1e-13)
	}

	other := design(x[:1]).Knots("x", affine(knots, 2, 0)...)
	for _, err := range []error{oneByOne.AddDesign(other, y[:1]), merged.Merge(accumulate(other, y[:1])), expect.Err(want.Predict(other))} {
		expect.Error(t, err, lsq.ErrShape, "knots", `"x"`)
	}
	expect.Error(t, design(x).Knots("x", knots[1:8]...).Err(), lsq.ErrShape, "needs 9 knots")
	expect.Error(t, design(x).Knots("z", knots...).Err(), lsq.ErrShape, `"z"`)
	expect.Error(t, design(x).Knots("x", replaced(knots, 3, knots[2])...).Err(), lsq.ErrDomain, "distinct")
	expect.Error(t, design(x).Knots("x", replaced(knots, 3, 99)...).Err(), lsq.ErrDomain, "order")
	expect.Error(t, design(x).Knots("x", replaced(knots, 8, nan)...).Err(), lsq.ErrNotFinite, "knot 8")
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
		add(999, 1000, lsq.Weights(list(0)))
		expect.Must(shipped(&n).Solve()) // with exactly a tenth outside
		add(999, 1000)
		var copied lsq.NormalEquations
		expect.OK(copied.Merge(shipped(&n)))
		for _, stream := range []*lsq.NormalEquations{&n, &copied} {
			expect.Error(t, expect.Err(stream.Solve()), lsq.ErrDomain, "outside the knots", "Knots")
		}
		expect.OK(n.Forget(0.5))
		add(0, 200)
		expect.Must(n.Solve()) // 50.5 of 700.5
	}
}
