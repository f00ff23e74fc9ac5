package model_test

// These tests show that the origin of a column, such as a timestamp, costs its powers and products no digits.

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestAPolynomialFarFromZeroIsExact(t *testing.T) {
	x := expect.Fill(11, func(i int) float64 { return float64(2000 + i) })
	p := expect.Must(lsq.FitPolynomial(x, expect.Fill(11, func(i int) float64 { return math.Pow(x[i]-2005, 5) }), 5))
	gotValues := []float64{p.Coef()[5], p.Coef()[4], p.At(2011), p.At(2005), p.RSS()}
	expect.AllNear(t, "values", gotValues, []float64{1, -5 * 2005, 7776, 0, 0}, 0)
	if got := p.String(); got != "y = 1·(x - 2005)^5" {
		t.Error(got)
	}
}

func TestInternalBasisStaysInside(t *testing.T) {
	x := []float64{1, 2, 3, 4}
	r := expect.Must(lsq.Fit(lsq.NewDesign().Power("x", x, 0).Power("x", x, 2), []float64{3, 9, 19, 33}))
	expect.AllNear(t, "coefficient", r.Coef(), []float64{1, 2}, 0)

	// With x dropped for an earlier column, x² must not bring it back.
	d := lsq.NewDesign().Intercept().Column("z", fixture.Affine(x, 2, 1)).Column("x", x).Power("x", x, 2)
	var stream lsq.NormalEquations
	y := []float64{7, 17, 33, 55} // 2 + z/2 + 3x² + ½
	expect.OK(stream.AddDesign(d, y))
	for _, r := range []*lsq.Result{
		expect.Must(lsq.Fit(d, y, lsq.DropDependent())),
		expect.Must(stream.Solve(lsq.DropDependent())),
	} {
		expect.AllNear(t, "coefficient", r.Coef(), []float64{2.5, 0.5, 0, 3}, 0)
	}

	twoYears := []float64{2000, 2000, 2001, 2001}
	p := expect.Must(lsq.FitPolynomial(twoYears, []float64{1, 1, 3, 3}, 3, lsq.DropDependent()))
	expect.AllNear(t, "two distinct x", p.Coef(), []float64{-3999, 2, 0, 0}, 0)
}

func TestAWholeFactorTakesUpOrigins(t *testing.T) {
	g := expect.Fill(100, func(i int) string { return []string{"a", "b"}[i%2] })
	y := expect.Fill(100, func(i int) float64 { return float64(i*i + i%7) })
	ask := func(origin float64, constant bool) (values []float64) {
		x := expect.Fill(100, func(i int) float64 { return origin + float64(i) })
		d := lsq.NewDesign()
		d.Factor("g", g).Column("x", x).Power("x", x, 2)
		if constant {
			d.Intercept()
		}
		for _, r := range fixture.BothWays(d, y) {
			square := slices.Index(r.Names(), "x^2")
			values = slices.Concat(
				values,
				[]float64{r.RSS(), r.Coef()[square], r.StdErr()[square]},
				fixture.MustJoin(r.MeanIntervals(d, 0.9)),
			)
		}
		return values
	}
	for _, origin := range []float64{0, 1.7e9, 1.7e15} {
		expect.AllNear(t, "without Intercept", ask(origin, false), ask(0, true), 1e-15)
	}

	// A dropped level is 0, and the levels before it keep their meaning.
	d := lsq.NewDesign().Column("size", []float64{2, 2, 4, 4}).Factor("g", []string{"a", "a", "b", "b"})
	r := expect.Must(lsq.Fit(d, []float64{1, 3, 7, 9}, lsq.DropDependent()))
	expect.AllNear(t, "with a level dropped", r.Coef(), []float64{2, -2, 0}, 0)
}

// A separate parabola for each level is the fit of that level's rows alone.
func TestInteractionsWithAFactorTakeUpOrigins(t *testing.T) {
	const n = 600
	rng := expect.Rand(1)
	levels := []string{"a", "b", "c"} // of which the last first appears at row 450
	g := expect.Fill(n, func(i int) string { return levels[rng.IntN(2)+i/450*rng.IntN(2)] })
	y := expect.Normal(rng, n, 0, 1)
	for _, origin := range []float64{0, 1.7e9, 1.7e15} {
		x := expect.Fill(n, func(i int) float64 { return origin + float64(i) })
		only := func(level string) *lsq.Polynomial {
			w := make([]float64, n)
			for i := range w {
				if g[i] == level {
					w[i] = 1
				}
			}
			return expect.Must(lsq.FitPolynomial(x, y, 2, lsq.Weights(w)))
		}
		a := only("a")
		c := only("c")
		for _, constant := range []bool{true, false} {
			design := func(x []float64, g []string) *lsq.Design {
				d := lsq.NewDesign().Factor("g", g).Levels("g", "a", "b", "c").Column("x", x).
					Power("x", x, 2).Interaction("g", "x^2").Interaction("x", "g")
				if constant {
					d.Intercept()
				}
				return d
			}
			var stream lsq.NormalEquations
			for from := 0; from < n; from += 50 {
				shard := fixture.Accumulate(design(x[from:from+50], g[from:from+50]), y[from:from+50])
				expect.OK(stream.Merge(fixture.Shipped(shard)))
			}
			for _, r := range []*lsq.Result{
				fixture.Reloaded(expect.Must(lsq.Fit(design(x, g), y))),
				expect.Must(stream.Solve()),
			} {
				coef := func(name string) float64 { return r.Coef()[slices.Index(r.Names(), name)] }
				got := []float64{coef("x"), coef("x^2"), coef("x:g=c"), coef("g=c:x^2")}
				want := []float64{a.Coef()[1], a.Coef()[2], c.Coef()[1] - a.Coef()[1], c.Coef()[2] - a.Coef()[2]}
				expect.AllNear(t, "coefficient", got, want, 1e-14)
				if constant {
					expect.Near(t, "level c", coef("g=c"), c.Coef()[0]-a.Coef()[0], 1e-14)
				}
				got = expect.Must(r.Predict(design([]float64{origin + 500, origin}, []string{"c", "a"})))
				expect.AllNear(t, "prediction", got, []float64{c.At(origin + 500), a.At(origin)}, 3e-16)
			}
		}
	}
}

func TestProductsOfTimestampsKeepTheirDigits(t *testing.T) {
	z := expect.Fill(60, func(i int) float64 { return math.Sin(float64(i)) })
	design := func(origin float64) *lsq.Design {
		t := fixture.Grid(60, origin, 60)
		return lsq.NewDesign().Intercept().Column("t", t).Power("t", t, 2).Column("z", z).
			Interaction("t", "z").Interaction("t^2", "z")
	}
	y := expect.Fill(60, func(i int) float64 { return z[i] * float64((i-30)*(i-30)) / 100 })
	r := expect.Must(lsq.Fit(design(1.7e9), y))
	expect.AllNear(t, "R² and t²:z", []float64{r.R2(), r.Coef()[5]}, []float64{1, 1.0 / 360000}, 1e-15)

	counts := expect.Fill(60, func(i int) float64 { return float64(1 + i*i%7) })
	for name, kind := range fixture.Kinds {
		y := counts
		if name == "logistic" {
			y = expect.Fill(60, func(i int) float64 { return math.Floor(counts[i] / 3) })
		}
		near := expect.Must(kind.Fit(design(0), y, lsq.DropDependent()))
		far := expect.Must(kind.Fit(design(1.7e12), y, lsq.DropDependent()))
		got := []float64{far.Coef()[5], far.StdErr()[5]}
		expect.AllNear(t, name, got, []float64{near.Coef()[5], near.StdErr()[5]}, 1e-9)
	}

	// Bare rows still stand for the columns of a product.
	d := fixture.LineDesign([]float64{10, 11, 10, 11}).Column("z", []float64{5, 5, 7, 7}).Interaction("x", "z")
	r = expect.Must(lsq.Fit(d, []float64{51, 56, 71, 78}))
	got := expect.Must(r.Predict(lsq.NewDesign().Rows([][]float64{{1, 2, 3, 6}, {2, 0, 0, 10}})))
	expect.AllNear(t, "bare rows", got, []float64{7, 12}, 0)
}

func TestNestedFactorsOverTimestampsAreExact(t *testing.T) {
	town := strings.Split("aaaabbbbcccc", "")
	region := strings.Split("NNNNSSSSSSSS", "")
	x := expect.Fill(12, func(i int) float64 { return 1.7e9 + 600*float64(i%4) })
	d := lsq.NewDesign().Intercept().Factor("region", region).Factor("town", town).Column("t", x).
		Power("t", x, 2).Interaction("t", "town").Interaction("t^2", "town")
	r := expect.Must(lsq.Fit(d, []float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 4, 9}, lsq.DropDependent()))
	square := 1.7e9 * 1.7e9 / 360000
	want := []float64{0, square, -square, 0, 0, 0, 0, -3.4e9 / 360000, 0, 1.0 / 360000, 0}
	expect.AllNear(t, "coefficient", append(r.Coef(), r.RSS()), want, 3e-16)
	expect.Contains(t, r.String()+"\n", "earlier columns: town=c\n")
}
