package infer_test

// These tests are of Diagnose: leverage, studentized residuals and leaving one row out.

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestDiagnosticsOfALoneRowAndAGrossOutlier(t *testing.T) {
	// A level with one row has leverage 1, and nothing to compare that row with.
	d := lsq.NewDesign().Factor("g", []string{"a", "a", "a", "b", "a"})
	y := []float64{1, 2, 1e9, 7, math.NaN()}
	g := expect.Must(expect.Must(lsq.Fit(d, y, lsq.SkipMissing())).Diagnose(d, y, lsq.SkipMissing()))
	got := []float64{g.Leverage[3], g.Residuals[3], g.Studentized[3], g.Cook[3], g.Leverage[4]}
	want := []float64{1, 0, math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "lone row", got, want, 0)
	expect.Near(t, "gross outlier", g.Studentized[2], (1e9-1.5)/math.Sqrt(0.75), 1e-12)
}

// Leaving a row out and fitting again is what the diagnostics stand for.
func TestDiagnosticsOfManyRowsAreThoseOfRefits(t *testing.T) {
	rng := expect.Rand(3)
	columns, y := fixture.Correlated(rng, 40_000, 3, 2)
	w := expect.Fill(len(y), func(int) float64 { return 0.1 + rng.Float64() })
	columns[0][5] = columns[0][5] + 1e5
	y[9] = 1e7
	d := fixture.DesignOf(columns)
	fit := expect.Must(lsq.Fit(d, y, lsq.Weights(w)))
	got := expect.Must(fit.Diagnose(d, y, lsq.Weights(w)))
	expect.AllNear(t, "fitted", got.Fitted, expect.Must(fit.Predict(d)), 1e-15)
	for _, i := range []int{0, 5, 9, 39_999} {
		without := expect.Must(lsq.Fit(d, y, lsq.Weights(fixture.Replaced(w, i, 0))))
		miss := expect.Must(without.Residuals(d, y))[i]
		spare := got.Residuals[i] / miss
		gotValues := []float64{got.LeaveOneOut[i], 1 - got.Leverage[i], got.Studentized[i]}
		want := []float64{miss, spare, miss * math.Sqrt(w[i]*spare) / without.Sigma()}
		expect.AllNear(t, "left out", gotValues, want, 1e-10)
	}
	var jumps float64
	var meat [2]float64
	covariance := fit.Covariance()[2]
	for i, r := range got.Residuals {
		if i > 0 {
			jumps += math.Pow(math.Sqrt(w[i])*r-math.Sqrt(w[i-1])*got.Residuals[i-1], 2)
		}
		pull := w[i] * r * fixture.Sum(4, func(j int) float64 {
			return covariance[j] * d.At(i, j)
		}) / (fit.Sigma() * fit.Sigma())
		meat[0] = meat[0] + pull*pull
		meat[1] = meat[1] + math.Pow(pull/(1-got.Leverage[i]), 2)
	}
	gotValues := []float64{got.DurbinWatson, got.HC[0][2], got.HC[3][2]}
	want := []float64{jumps / fit.RSS(), math.Sqrt(meat[0]), math.Sqrt(meat[1])}
	expect.AllNear(t, "sums", gotValues, want, 1e-7)
}

func TestLeaveOneOutOfAWideFitIsARefit(t *testing.T) {
	const n = 241
	x := expect.Fill(n, func(i int) float64 { return math.Sin(float64(i * i)) })
	y := expect.Fill(n, func(i int) float64 { return math.Cos(float64(i)) })
	x[0] = 1e10
	g := expect.Fill(n, func(i int) string { return fmt.Sprint(i % 47) })
	design := func(from, to int) *lsq.Design { return fixture.LineDesign(x[from:to]).Factor("g", g[from:to]) }
	d := expect.Must(expect.Must(lsq.Fit(design(0, n), y)).Diagnose(design(0, n), y))
	refit := expect.Must(expect.Must(lsq.Fit(design(1, n), y[1:])).Residuals(design(0, 1), y[:1]))
	expect.Near(t, "the residual without row 0", d.LeaveOneOut[0], refit[0], 1e-10)
}

// diagnosticLists names every list of a Diagnostics.
func diagnosticLists(d *lsq.Diagnostics) map[string][]float64 {
	return map[string][]float64{
		"fitted":       d.Fitted,
		"residuals":    d.Residuals,
		"leverage":     d.Leverage,
		"standardized": d.Standardized,
		"studentized":  d.Studentized,
		"Cook":         d.Cook,
		"left out":     d.LeaveOneOut,
		"PRESS":        {d.PRESS},
		"HC0":          d.HC[0],
		"HC3":          d.HC[3],
	}
}

// A stream's sums never take the float64 rung, and nor do those of a fit that drops a column. So they check one that
// does.
func TestWideDiagnosticsAreThoseOfDoubleDouble(t *testing.T) {
	for seed := range expect.Cases(24) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 100, 300)
		x := expect.Normal(rng, n, 0, 1)
		y := expect.Normal(rng, n, 0, 1)
		d := lsq.NewDesign()
		g := expect.Fill(n, func(i int) string { return fmt.Sprint(i % 49) })
		alone := expect.Fill(n, func(i int) float64 { return float64(i / (n - 1)) })
		switch seed % 4 {
		case 0:
			x[3] = fixture.Pick(rng, 1e4, 1e8)
		case 1:
			y[3] = fixture.Pick(rng, 1e4, 1e8)
		case 2:
			g[3] = "alone"
			d.Column("alone", alone)
		}
		d.Column("x", x)
		switch seed / 4 % 3 {
		case 0:
			d.Intercept().Factor("g", g)
		case 1:
			d.Intercept().Rows(expect.Fill(n, func(int) []float64 { return expect.Normal(rng, 50, 0, 1) }))
		case 2:
			d.Absorb("user", fixture.Labels(rng, n, 5))
			d.Rows(expect.Fill(n, func(int) []float64 { return expect.Normal(rng, 50, 0, 1) }))
		}
		padded := d.Clone().Column("zeros", fixture.Repeat(n, 0))
		drop := lsq.DropDependent()
		got := diagnosticLists(expect.Must(expect.Must(lsq.Fit(d, y)).Diagnose(d, y)))
		precise := expect.Must(lsq.Fit(padded, y, drop))
		for name, want := range diagnosticLists(expect.Must(precise.Diagnose(padded, y))) {
			expect.AllNear(t, fmt.Sprint("seed ", seed, ": ", name), got[name], want[:len(got[name])], 1e-9)
		}

		unequal, err := lsq.Fit(d, y, lsq.UnequalSpread())
		if want, wantErr := lsq.Fit(padded, y, drop, lsq.UnequalSpread()); wantErr != nil {
			expect.Error(t, err, lsq.ErrSingular, "alone fixes")
		} else {
			gotValues := expect.Must(unequal, err).StdErr()
			expect.AllNear(t, fmt.Sprint("seed ", seed, ": HC3"), gotValues, want.StdErr()[:len(unequal.Coef())], 1e-9)
		}

		if seed/4%3 == 0 && seed%4 != 1 {
			counts := expect.Fill(n, func(int) float64 { return float64(1 + rng.IntN(9)) })
			got := expect.Must(expect.Must(glm.FitPoisson(d, counts)).Diagnose(d, counts))
			want := expect.Must(expect.Must(glm.FitPoisson(padded, counts, drop)).Diagnose(padded, counts))
			expect.Within(t, fmt.Sprint("seed ", seed, ": a GLM's leverage"), got.Leverage, want.Leverage, 1e-11)
			if math.IsNaN(got.Cook[3]) != math.IsNaN(want.Cook[3]) {
				t.Errorf("seed %d: Cook's distance is %v, want %v", seed, got.Cook[3], want.Cook[3])
			}
		}
	}
}
