package solve_test

// These tests show which columns count as dependent on others, and which do not.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestColumnsCollinearUpToRoundingAreDependent(t *testing.T) {
	for _, c := range [][]float64{
		{.1, .2, .3, .4, .5},
		fixture.Affine(fixture.X, 1e-7, 0.1),
		fixture.Affine(fixture.X, 0.1, 1.7e9),
	} {
		d := lsq.NewDesign().Column("c", c).Column("f", fixture.Affine(c, 1.8, 32)).Intercept()
		expect.Error(t, expect.Err(lsq.Fit(d, fixture.Y)), lsq.ErrSingular, `column "f"`, `"c"`)
		var stream lsq.NormalEquations
		expect.OK(stream.AddDesign(d, fixture.Y))
		expect.Error(t, expect.Err(stream.Solve()), lsq.ErrSingular, `column "f"`)

		want := expect.Must(lsq.FitLine(c, fixture.Y))
		for _, r := range []*lsq.Result{
			expect.Must(lsq.Fit(d, fixture.Y, lsq.DropDependent())),
			expect.Must(stream.Solve(lsq.DropDependent())),
		} {
			expect.AllNear(t, "coefficient", r.Coef(), []float64{want.Slope(), 0, want.Intercept()}, 0)

			wantValues := []float64{want.StdErr()[1], math.NaN(), want.StdErr()[0]}
			expect.AllNear(t, "standard error", r.StdErr(), wantValues, 0)
			expect.Contains(t, r.String(), "dropped")
			if r.DF() != 3 || !slices.Equal(r.Dropped(), []int{1}) {
				t.Errorf("DF %d, dropped %v", r.DF(), r.Dropped())
			}
			expect.Near(t, "prediction", expect.Must(r.Predict(d))[4], want.At(c[4]), 0)
			_, err := r.Predict(lsq.NewDesign().Column("c", c).Column("f", fixture.Affine(c, 1.8, 33)).Intercept())
			expect.Error(t, err, lsq.ErrSingular, "row 0", `"f"`)
		}
	}
}

func TestTheConstantAloneMakesNothingDependent(t *testing.T) {
	barely := fixture.Affine([]float64{0, 1, 0, 1, 1}, 0x1p-52, 1)
	d := lsq.NewDesign().Intercept().Column("a", fixture.X).Column("b", barely)
	r := expect.Must(lsq.Fit(d, []float64{0, 3, 2, 5, 6}))
	expect.AllNear(t, "coefficient", r.Coef(), []float64{-0x1p53, 1, 0x1p53}, 0)
}

func TestAFarOriginDropsNothing(t *testing.T) {
	y := expect.Normal(expect.Rand(1), 30, 0, 1)
	z := expect.Normal(expect.Rand(2), 30, 0, 1)
	for _, x := range [][]float64{fixture.Grid(30, 1.7e9, 1), fixture.Grid(30, 1.7e18, 1024)} {
		other := expect.Fill(30, func(i int) float64 { return x[i*7%30] })
		for name, d := range map[string]*lsq.Design{
			"a missing power":   fixture.LineDesign(x).Power("x", x, 2).Power("x", x, 4),
			"no constant":       lsq.NewDesign().Column("x", x).Power("x", x, 2).Power("x", x, 3),
			"a missing product": fixture.LineDesign(x).Power("x", x, 2).Column("z", z).Interaction("x^2", "z"),
			"two times":         lsq.NewDesign().Column("x", x).Column("other", other),
		} {
			for _, option := range []lsq.Option{lsq.DropDependent(), lsq.Ridge(1)} {
				if r, err := lsq.Fit(d, y, option); err != nil {
					expect.Error(t, err, lsq.ErrSingular, "subtract an origin")
				} else if r.Dropped() != nil {
					t.Errorf("%s at %g:\n%v", name, x[0], r)
				}
			}
		}
		cubes := lsq.NewDesign().Intercept().Power("x", x, 3).Power("again", x, 3)
		twice := expect.Must(lsq.Fit(cubes, y, lsq.DropDependent()))
		expect.Contains(t, twice.String(), "earlier columns: again^3")
	}
}
