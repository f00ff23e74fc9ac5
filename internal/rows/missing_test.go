package rows_test

// These tests are of the rows that SkipMissing leaves out.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

func TestSkipMissingLeavesOutOnlyNaN(t *testing.T) {
	ones := fixture.Repeat(5, 1)
	for _, l := range []*lsq.Line{
		expect.Must(lsq.FitLine(fixture.X, fixture.Replaced(fixture.Y, 2, math.NaN()), lsq.SkipMissing())),
		expect.Must(lsq.FitLine(fixture.Replaced(fixture.X, 2, math.NaN()), fixture.Y, lsq.SkipMissing())),
		expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.SkipMissing(),
			lsq.Weights(fixture.Replaced(ones, 2, math.NaN())))),
	} {
		expect.AllNear(t, "without row 2", append(l.Coef(), float64(l.DF())), []float64{1.65, 0.8, 2}, 0)
	}
	_, err := lsq.FitLine(fixture.Replaced(fixture.X, 0, math.NaN()), fixture.Replaced(fixture.Y, 3, math.Inf(1)),
		lsq.SkipMissing())
	expect.Error(t, err, lsq.ErrNotFinite, "row 3")
}

func TestAnEmptyLabelIsMissing(t *testing.T) {
	g := []string{"a", "a", "", "b", "b", "a", "b", "b"}
	y := []float64{1, 0, 1, 1, 0, 1, 0, 1}
	design := func(x []float64) *lsq.Design { return fixture.LineDesign(x).Factor("g", g) }
	x := []float64{1, 2, 3, 4, 5, 6, 7, math.NaN()}
	for name, kind := range fixture.Kinds {
		y := y
		if name != "logistic" {
			y = []float64{1, 3, 9, 4, 8, 2, 5, 9}
		}
		_, err := kind.Fit(design(fixture.Replaced(x, 7, 8)), y, lsq.DropDependent())
		expect.Error(t, err, lsq.ErrNotFinite, "empty label in row 2", "SkipMissing")

		r := expect.Must(kind.Fit(design(x), y, lsq.SkipMissing(), lsq.DropDependent()))
		if r.DF() != 3 || !slices.Equal(r.Names(), []string{"intercept", "x", "g=b"}) {
			t.Errorf("%s:\n%v", name, r)
		}
		loaded := expect.Must(kind.Load(expect.Must(json.Marshal(r))))
		for i, v := range expect.Must(kind.Predict(loaded, design(x))) {
			if math.IsNaN(v) != (i == 2 || i == 7) {
				t.Errorf("%s predicts %v in row %d", name, v, i)
			}
		}
	}

	listed := expect.Must(lsq.Fit(lsq.NewDesign().Factor("g", g).Levels("g", "a", "b", ""), y, lsq.SkipMissing()))
	expect.AllNear(t, "a listed empty label", listed.Coef(), []float64{2.0 / 3, 0.5, 1}, 0)
	expect.Near(t, "At", design(x).At(2, 2), math.NaN(), 0)

	d := expect.Must(expect.Must(lsq.Fit(design(x), y, lsq.SkipMissing())).Diagnose(design(x), y))
	expect.OK(errors.Join(plot.Residuals(io.Discard, d.Fitted, d.Residuals), plot.QQ(io.Discard, d.Studentized)))
}

func TestAMissingRowPredictsNaN(t *testing.T) {
	x := []float64{1, 2, 3, 4, 5, 6, 7, math.NaN()}
	y := []float64{1, 0, 1, 1, 0, 1, 0, 1}
	curve := expect.Must(nonlinear.Fit(fixture.Line, x, y, []float64{0, 0}, lsq.SkipMissing()))
	lo, _, err := nonlinear.MeanIntervals(curve, x[6:], 0.9)
	if err != nil || math.IsNaN(lo[0]) || !math.IsNaN(lo[1]) {
		t.Errorf("the nonlinear intervals begin at %v: %v", lo, err)
	}
	exposure := glm.Exposure(x)
	rates := expect.Must(glm.FitPoisson(lsq.NewDesign().Intercept(), y, exposure, lsq.SkipMissing()))
	got := expect.Must(rates.Predict(lsq.NewDesign().Intercept(), exposure))[6:]
	expect.AllNear(t, "rate", got, []float64{1, math.NaN()}, 1e-14)
}

func TestEverySummaryCountsMissingRows(t *testing.T) {
	const n = 3000
	rng := expect.Rand(1)
	skip := lsq.SkipMissing()
	x := expect.Fill(n, func(int) float64 { return 1 + rng.Float64() })
	y := expect.Fill(n, func(i int) float64 {
		if i%5 == 0 {
			return math.NaN()
		}
		return float64(1 + rng.IntN(9))
	})
	d := fixture.LineDesign(x)
	g := fixture.Labels(rng, n, 9)
	times := expect.Fill(n, func(i int) time.Time { return fixture.Noon.Add(time.Duration(i)) })
	var oneByOne, merged lsq.NormalEquations
	for i := range x {
		expect.OK(oneByOne.AddDesign(fixture.LineDesign(x[i:i+1]).Factor("g", g[i:i+1]), y[i:i+1], skip))
		expect.OK(merged.Merge(fixture.Shipped(fixture.Accumulate(fixture.LineDesign(x[i:i+1]), y[i:i+1], skip))))
	}
	weights := expect.Fill(n, func(i int) float64 { return y[i] })
	logDensity := func(x float64, b []float64) float64 { return -math.Cosh(x - b[0]) }
	for k, r := range []fmt.Stringer{
		fixture.Reloaded(expect.Must(lsq.Fit(d, y, skip))),
		expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x).Absorb("g", g), y, skip, lsq.Clusters(g))),
		expect.Must(lsq.FitLine(x, y, skip)).Result,
		expect.Must(lsq.FitPower(x, x, skip, lsq.Weights(weights))).Result,
		expect.Must(lsq.FitTrend(times, y, skip)).Result,
		expect.Must(oneByOne.Solve()),
		expect.Must(merged.Solve()),
		fixture.Reloaded(expect.Must(glm.FitPoisson(d, y, skip))),
		expect.Must(glm.FitGamma(d, x, skip, glm.Exposure(y))),
		fixture.Reloaded(expect.Must(robust.FitBisquare(d, y, skip))),
		expect.Must(robust.FitLAD(d, y, skip)),
		fixture.Reloaded(expect.Must(nonlinear.FitPower(x, y, skip))),
		fixture.Reloaded(expect.Must(mle.Fit(mle.Gamma, y, skip))),
		expect.Must(mle.Maximize(logDensity, x, []float64{1}, skip, lsq.Weights(weights))),
	} {
		expect.Contains(t, fmt.Sprint(k, r), "left out: 600 rows with missing values")
	}

	counts := lsq.Counts([]int{0, 1, 3, 1, 1})
	counted := expect.Must(lsq.FitLine(fixture.X, []float64{math.NaN(), 3, math.NaN(), 5, 4}, skip, counts))
	expect.Contains(t, counted.Result.String(), "left out: 3 rows")
	if text := expect.Must(lsq.Fit(d, x, skip)).String(); strings.Contains(text, "left out") {
		t.Error(text)
	}
}

func TestAStreamSaysWhenEveryRowWasMissing(t *testing.T) {
	var stream lsq.NormalEquations
	d := lsq.NewDesign().Intercept().Column("x", []float64{1, 2})
	expect.OK(stream.AddDesign(d, []float64{math.NaN(), math.NaN()}, lsq.SkipMissing()))
	expect.Error(t, expect.Err(stream.Solve()), lsq.ErrTooFewRows, "missing value")
}
