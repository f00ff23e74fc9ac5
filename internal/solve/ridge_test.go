package solve_test

// These tests are of the option Ridge.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestRidgeIsExact(t *testing.T) {
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		rows := fixture.Pick(rng, 1, 3, 40)
		width := fixture.Pick(rng, 1, 2, 6)
		constant := rng.IntN(2) == 0
		lambda := fixture.Pick(rng, 1e-14, 1e-3, 2, 1e20)
		w := expect.Fill(rows, func(int) float64 { return 0.1 + rng.Float64() })
		d := lsq.NewDesign()
		y := expect.Normal(rng, rows, 5, 1)
		x := expect.Normal(rng, rows, 3, 1)
		var columns []exact.Vector
		var penalty []float64
		for j := range width {
			if j != 1 { // the second column repeats the first
				x = expect.Normal(rng, rows, fixture.Pick(rng, 0.0, 100), 1)
			}
			d.Power("", x, 1+j%3/2)
			columns = append(columns, exact.Power(x, 0, 1+j%3/2))
			penalty = append(penalty, lambda)
		}
		if constant {
			d.Intercept()
			columns = append(columns, exact.Power(y, 0, 0))
			penalty = append(penalty, 0)
		}
		want := exact.Ridge(columns, exact.Column(y), exact.Column(w), penalty)
		r, err := lsq.Fit(d, y, lsq.Ridge(lambda), lsq.Weights(w))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		fixture.CheckRuleOne(t, fmt.Sprint("seed ", seed), r, want)
		if lambda >= 1e-3 {
			streamed := expect.Must(fixture.Accumulate(d, y, lsq.Weights(w)).Solve(lsq.Ridge(lambda)))
			fixture.CheckRuleOne(t, fmt.Sprint("streamed seed ", seed), streamed, want)
		}
		if rss := exact.Float(want.RSS); math.Abs(r.RSS()-rss) > 1e-15*rss+1e-25 || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("seed %d: RSS %g, want %g, in\n%v", seed, r.RSS(), rss, r)
		}
	}
}

func TestRidgeLeavesOneOut(t *testing.T) {
	l := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.Ridge(6)))
	expect.AllNear(t, "coefficient", l.Coef(), []float64{2, 0.5}, 0)
	expect.Contains(t, l.Result.String(), "ridge penalty 6")

	g := expect.Must(l.Diagnose(fixture.X, fixture.Y))
	got := []float64{g.LeaveOneOut[4], g.Studentized[4], g.HC[0][1]}
	reference := expect.Must(lsq.FitLine(fixture.X[:4], fixture.Y[:4], lsq.Ridge(6)))
	want := []float64{4 - reference.At(4), math.NaN(), math.NaN()}
	expect.AllNear(t, "diagnostics", got, want, 1e-14)

	fit := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.Ridge(6), lsq.Bounds(nil, []float64{1, math.Inf(1)})))
	got = fit.Coef()
	expect.AllNear(t, "with a bound too", got, []float64{1, 28.0 / 36}, 0)
}

func TestRidgeSharesEqualColumns(t *testing.T) {
	rng := expect.Rand(1)
	x := fixture.Grid(50, 1.7e18, 3.6e12)
	z := expect.Normal(rng, 50, 0, 1)
	y := expect.Normal(rng, 50, 0, 1)
	for _, columns := range [][][]float64{
		{x, x},
		{x, z, x},
		{x, z, fixture.Affine(x, 2, 0), fixture.Affine(x, 1, -1.7e18), z},
	} {
		d := lsq.NewDesign().Intercept()
		vectors := []exact.Vector{exact.Power(x, 0, 0)}
		for _, column := range columns {
			d = d.Column("", column)
			vectors = append(vectors, exact.Column(column))
		}
		penalty := append([]float64{0}, slices.Repeat([]float64{1}, len(columns))...)
		want := exact.Ridge(vectors, exact.Column(y), nil, penalty)
		for _, r := range fixture.BothWays(d, y, lsq.Ridge(1)) {
			wantValues := append(want.Coef.Floats(), exact.Float(want.RSS))
			expect.AllNear(t, "coefficient", append(r.Coef(), r.RSS()), wantValues, 3e-16)
		}
	}
}
