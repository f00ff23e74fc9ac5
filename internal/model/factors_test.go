package model_test

// These tests show which columns a factor gets.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestAFactorHasAColumnForEachLevelButTheReference(t *testing.T) {
	g := []string{"b", "a", "c", "b", "a", "c"}
	h := []string{"u", "u", "u", "v", "v", "v"}
	y := []float64{12, 10, 15, 13, 11, 16}
	for _, c := range []struct {
		d     *lsq.Design
		names []string
		coef  []float64
	}{
		{
			lsq.NewDesign().Factor("g", g).Factor("h", h).Intercept(),
			[]string{"g=b", "g=c", "h=v", "intercept"},
			[]float64{2, 5, 1, 10},
		},
		{lsq.NewDesign().Factor("g", g).Factor("h", h), []string{"g=a", "g=b", "g=c", "h=v"}, []float64{10, 12, 15, 1}},
		{
			lsq.NewDesign().Column("1", fixture.Affine(y, 0, 1)).Factor("g", g),
			[]string{"1", "g=b", "g=c"},
			[]float64{10.5, 2, 5},
		},
		{
			lsq.NewDesign().Intercept().Factor("g", g).Levels("g", "c", "a", "b"),
			[]string{"intercept", "g=a", "g=b"},
			[]float64{15.5, -5, -3},
		},
		{
			lsq.NewDesign().Intercept().Factor("same", slices.Repeat([]string{"a"}, 6)),
			[]string{"intercept"},
			[]float64{77.0 / 6},
		},
	} {
		r := expect.Must(lsq.Fit(c.d, y))
		fixture.CheckNames(t, r, c.names...)
		expect.AllNear(t, "coefficient", r.Coef(), c.coef, 0)
		expect.AllNear(t, "through At", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(c.d), y)).Coef(), c.coef, 0)
	}

	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	r := expect.Must(lsq.Fit(design(g...), y))
	expect.AllNear(t, "one row", expect.Must(r.Predict(design("c"))), []float64{15.5}, 0)
	expect.Error(t, expect.Err(r.Predict(design("a", "z"))), lsq.ErrDomain, `"z"`, "row 1")

	withoutA := expect.Must(lsq.Fit(design(g...), y, lsq.Weights([]float64{1, 0, 1, 1, 0, 1})))
	fixture.CheckNames(t, withoutA, "intercept", "g=c")
	lacksC := []float64{12, 10, math.NaN(), 13, 11, math.NaN()}
	fixture.CheckNames(t, expect.Must(lsq.Fit(design(g...), lacksC, lsq.SkipMissing())), "intercept", "g=b")
	expect.Contains(t, expect.Must(lsq.Fit(design("a", "a", "b\n\t"), y[:3])).String(), `"g=b\n\t"`)
}

// However a design's columns are centred inside, its fit is that of the matrix that At gives.
func TestAnyDesignIsItsMatrix(t *testing.T) {
	for seed := range expect.Cases(3000) {
		rng := expect.Rand(seed)
		n := 3 + seed%25
		whole := func(top, origin int) []float64 {
			return expect.Fill(n, func(int) float64 { return float64(origin + rng.IntN(top)) })
		}
		labels := func(top int) []string {
			levels := []string{"a", "b", "c", "d"}[:top]
			return expect.Fill(n, func(int) string { return fixture.Pick(rng, levels...) })
		}
		x := whole(fixture.Pick(rng, 1, 2, 9), fixture.Pick(rng, 0, 1, 50))
		z := whole(fixture.Pick(rng, 1, 5), 1)
		y := whole(100, 0)
		g := labels(1 + rng.IntN(4))
		h := labels(2)
		terms := rng.Perm(7)[:2+rng.IntN(6)]
		design := func(from, to int) *lsq.Design {
			d := lsq.NewDesign()
			x := x[from:to]
			has := func(k int) bool { return slices.Contains(terms, k) }
			for _, k := range terms {
				switch k {
				case 0:
					d.Factor("g", g[from:to]).Levels("g", slices.Compact(slices.Sorted(slices.Values(g)))...)
				case 1:
					d.Column("x", x)
				case 2:
					d.Power("x", x, 2)
				case 3:
					d.Func("f", x, func(v float64) float64 { return math.Mod(v, 3) })
				case 4:
					d.Column("z", z[from:to])
				case 5:
					d.Factor("h", h[from:to]).Levels("h", "a", "b")
				case 6:
					d.Intercept()
				}
			}
			for k, name := range []string{"x", "x^2", "f", "z", "h"} {
				if has(0) && has(k+1) && seed>>k&1 == 1 {
					d.Interaction(name, "g")
				}
			}
			return d
		}
		d := design(0, n)
		if _, columns := d.Dims(); columns == 0 {
			continue
		}
		want := expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), y, lsq.DropDependent()))
		stream := fixture.Accumulate(design(0, n/2), y[:n/2])
		expect.OK(stream.AddDesign(design(n/2, n), y[n/2:]))
		for streamed, got := range []*lsq.Result{
			expect.Must(lsq.Fit(d, y, lsq.DropDependent())),
			expect.Must(stream.Solve(lsq.DropDependent())),
		} {
			name := fmt.Sprint("seed ", seed, " ", got.Names())
			gotValues := fixture.Affine(expect.Must(got.Residuals(d, y)), 1, 1000)
			wantValues := fixture.Affine(expect.Must(want.Residuals(lsq.NewDesign().Matrix(d), y)), 1, 1000)
			expect.AllNear(t, name+" residuals", gotValues, wantValues, 1e-15)
			if got.DF() != want.DF() {
				t.Fatalf("%s: DF %d, want %d", name, got.DF(), want.DF())
			}
			if slices.Equal(got.Dropped(), want.Dropped()) { // a design can prefer another constant
				expect.AllNear(t, name, got.Coef(), want.Coef(), 1e-14)
				// Sums alone cannot always prove a perfect fit.
				if streamed == 0 || want.RSS() > 0 || !math.IsNaN(got.Sigma()) {
					expect.AllNear(t, name, got.StdErr(), want.StdErr(), 1e-14)
				}
			}
		}
	}
}
