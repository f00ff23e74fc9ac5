package accept

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

// diagnosticLists names every list of a Diagnostics.
func diagnosticLists(d *lsq.Diagnostics) map[string][]float64 {
	return map[string][]float64{"fitted": d.Fitted, "residuals": d.Residuals, "leverage": d.Leverage, "standardized": d.Standardized,
		"studentized": d.Studentized, "Cook": d.Cook, "left out": d.LeaveOneOut, "PRESS": {d.PRESS}, "HC0": d.HC[0], "HC3": d.HC[3]}
}

func TestLeaveOneOutOfAWideFitIsARefit(t *testing.T) {
	const n = 241
	x, y := expect.Fill(n, func(i int) float64 { return math.Sin(float64(i * i)) }), expect.Fill(n, func(i int) float64 { return math.Cos(float64(i)) })
	x[0] = 1e10
	g := expect.Fill(n, func(i int) string { return fmt.Sprint(i % 47) })
	design := func(from, to int) *lsq.Design { return lineDesign(x[from:to]).Factor("g", g[from:to]) }
	d := expect.Must(expect.Must(lsq.Fit(design(0, n), y)).Diagnose(design(0, n), y))
	refit := expect.Must(expect.Must(lsq.Fit(design(1, n), y[1:])).Residuals(design(0, 1), y[:1]))
	expect.Near(t, "the residual without row 0", d.LeaveOneOut[0], refit[0], 1e-10)
}

// A stream's sums never take the float64 rung, and nor do those of a fit that drops a column. So they check one that does.
func TestWideDiagnosticsAreThoseOfDoubleDouble(t *testing.T) {
	for seed := range expect.Cases(24) {
		rng := expect.Rand(seed)
		n := pick(rng, 100, 300)
		x, y, d := expect.Normal(rng, n, 0, 1), expect.Normal(rng, n, 0, 1), lsq.NewDesign()
		g := expect.Fill(n, func(i int) string { return fmt.Sprint(i % 49) })
		alone := expect.Fill(n, func(i int) float64 { return float64(i / (n - 1)) })
		switch seed % 4 {
		case 0:
			x[3] = pick(rng, 1e4, 1e8)
		case 1:
			y[3] = pick(rng, 1e4, 1e8)
		case 2:
			g[3] = "alone"
			d.Column("alone", alone)
		}
		switch d.Column("x", x); seed / 4 % 3 {
		case 0:
			d.Intercept().Factor("g", g)
		case 1:
			d.Intercept().Rows(expect.Fill(n, func(int) []float64 { return expect.Normal(rng, 50, 0, 1) }))
		case 2:
			d.Absorb("user", drawLabels(rng, n, 5)).Rows(expect.Fill(n, func(int) []float64 { return expect.Normal(rng, 50, 0, 1) }))
		}
		padded, drop := d.Clone().Column("zeros", same(n, 0)), lsq.DropDependent()
		got := diagnosticLists(expect.Must(expect.Must(lsq.Fit(d, y)).Diagnose(d, y)))
		for name, want := range diagnosticLists(expect.Must(expect.Must(lsq.Fit(padded, y, drop)).Diagnose(padded, y))) {
			expect.AllNear(t, fmt.Sprint("seed ", seed, ": ", name), got[name], want[:len(got[name])], 1e-9)
		}

		unequal, err := lsq.Fit(d, y, lsq.UnequalSpread())
		if want, wantErr := lsq.Fit(padded, y, drop, lsq.UnequalSpread()); wantErr != nil {
			expect.Error(t, err, lsq.ErrSingular, "alone fixes")
		} else {
			expect.AllNear(t, fmt.Sprint("seed ", seed, ": HC3"), expect.Must(unequal, err).StdErr(), want.StdErr()[:len(unequal.Coef())], 1e-9)
		}

		if seed/4%3 == 0 && seed%4 != 1 {
			counts := expect.Fill(n, func(int) float64 { return float64(1 + rng.IntN(9)) })
			got := expect.Must(expect.Must(glm.FitPoisson(d, counts)).Diagnose(d, counts))
			want := expect.Must(expect.Must(glm.FitPoisson(padded, counts, drop)).Diagnose(padded, counts))
			within(t, fmt.Sprint("seed ", seed, ": a GLM's leverage"), got.Leverage, want.Leverage, 1e-11)
			if math.IsNaN(got.Cook[3]) != math.IsNaN(want.Cook[3]) {
				t.Errorf("seed %d: Cook's distance is %v, want %v", seed, got.Cook[3], want.Cook[3])
			}
		}
	}
}
