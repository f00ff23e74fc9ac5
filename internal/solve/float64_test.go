package solve_test

// These tests are of the rung in plain float64, which only wide problems take.

import (
	"fmt"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A stream sums in double-double however wide it is, and is itself checked against math/big.
func TestWideFitsAgreeWithStreams(t *testing.T) {
	for seed := range expect.Cases(16) {
		rng := expect.Rand(seed)
		width := 47 + rng.IntN(110)
		rows := width + fixture.Pick(rng, 3, 40, 700, 2100)
		columns, y := fixture.Correlated(rng, rows, width, fixture.Pick(rng, 0.0, 1, 5, 20, 100))
		d := fixture.DesignOf(columns)
		w := expect.Fill(len(y), func(int) float64 { return 0.1 + rng.Float64() })
		opts := fixture.Pick(rng, nil, []lsq.Option{lsq.Weights(w)})
		if seed%4 == 1 {
			d.Power("x1", columns[0], 2).Column("again", columns[1])
		} else if seed%4 == 2 {
			d.Power("x1", columns[0], 2)
		}
		got := expect.Must(lsq.Fit(d, y, append(opts, lsq.DropDependent())...))
		want := expect.Must(fixture.Accumulate(d, y, opts...).Solve(lsq.DropDependent()))
		name := fmt.Sprint("seed ", seed)
		gotValues := append(got.Coef(), got.RSS(), got.R2())
		expect.AllNear(t, name, gotValues, append(want.Coef(), want.RSS(), want.R2()), 1e-15)
		expect.AllNear(t, name+" errors", got.StdErr(), want.StdErr(), 1e-11)
		expect.AllNear(t, name+" saved", fixture.Reloaded(got).StdErr(), got.StdErr(), 0)

		gotValues = []float64{got.Covariance()[1][1]}
		expect.AllNear(t, name+" covariance", gotValues, []float64{want.Covariance()[1][1]}, 1e-11)
	}
}

func TestAWideFitMeetsRuleOne(t *testing.T) {
	for _, shared := range []float64{0, 12, 1e6} { // the last is too ill-conditioned for float64
		columns, y := fixture.Correlated(expect.Rand(1), 150, 49, shared)
		vectors := []exact.Vector{exact.Column(fixture.Repeat(len(y), 1))}
		for _, x := range columns {
			vectors = append(vectors, exact.Column(x))
		}
		want := exact.Solve(vectors, exact.Column(y), nil)
		expect.EachKernel(t, func(t *testing.T) {
			got := expect.Must(lsq.Fit(fixture.DesignOf(columns), y))
			fixture.CheckRuleOne(t, "wide", got, want)
			expect.AllNear(t, "errors", got.StdErr(), want.StdErr(), 1e-11)
		})
	}
}
