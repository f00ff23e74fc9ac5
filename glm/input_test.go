package glm_test

// These tests are of the rows that a fit leaves out, and the input that it refuses.

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestRowsThatAreLeftOutChangeNothing(t *testing.T) {
	want := expect.Must(glm.FitPoisson(named("x", 0, 1, 1, 2, 3), []float64{1, 3, 3, 2, 7},
		glm.Exposure([]float64{1, 2, 2, 1, 2})))
	d := named("x", 0, math.NaN(), 1, 2, 3, 4, 5, 6)
	y := []float64{1, 4, 3, 2, 7, math.NaN(), -1, 2}
	counts := lsq.Counts([]int{1, 1, 2, 1, 1, 1, 0, 1})
	exposure := glm.Exposure([]float64{1, 1, 2, 1, 2, 1, 0, math.NaN()})
	got := expect.Must(glm.FitPoisson(d, y, lsq.SkipMissing(), counts, exposure))
	all := func(r *glm.Result) []float64 {
		return slices.Concat(r.Coef(), r.StdErr(), []float64{r.Deviance(), r.NullDeviance(), r.BIC(), r.Dispersion()})
	}
	expect.AllNear(t, "statistics", all(got), all(want), 1e-11)
}

func TestNoExposureAddsNothing(t *testing.T) {
	want := expect.Must(glm.FitPoisson(fixture.LineDesign(fixture.X), fixture.Y,
		glm.Exposure([]float64{1, 2, 3, 4, 5})))
	d := fixture.LineDesign(fixture.Grid(6, fixture.X[0], 1))
	y := append(slices.Clone(fixture.Y), 0)
	got := expect.Must(glm.FitPoisson(d, y, glm.Exposure([]float64{1, 2, 3, 4, 5, 0})))
	gotValues := append(got.Coef(), got.AIC(), float64(got.DF()))
	wantValues := append(want.Coef(), want.AIC(), float64(want.DF()))
	expect.AllNear(t, "the fit", gotValues, wantValues, 1e-14)
}

func TestGLMsRefuseBadInput(t *testing.T) {
	d := named("x", 0, 1, 2)
	y := []float64{1, 0, 1}
	r := expect.Must(glm.FitPoisson(d, y, glm.Exposure([]float64{1, 2, 3})))
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{expect.Err(glm.FitPoisson(d, []float64{1, -1, 2})), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitPoisson(d, []float64{1, 1, 2.5})), lsq.ErrDomain, "row 2"},
		{expect.Err(glm.FitLogistic(d, []float64{1, 2, 0})), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitLogistic(d, []float64{1, 3, 0}, glm.Trials([]int{2, 2, 2}))), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitLogistic(d, y, glm.Trials(nil))), lsq.ErrShape, "Trials"},
		{expect.Err(glm.FitGamma(d, y)), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitPoisson(d, []float64{1, math.NaN(), 2})), lsq.ErrNotFinite, "row 1"},
		{
			expect.Err(glm.FitPoisson(named("x", 0, math.NaN(), 2), y, lsq.Weights([]float64{0, 1, 1}))),
			lsq.ErrNotFinite,
			"row 1",
		},
		{expect.Err(glm.FitPoisson(d, y, glm.Exposure([]float64{0, 1, 1}))), lsq.ErrDomain, "row 0"},
		{expect.Err(glm.FitPoisson(d, y[:2])), lsq.ErrShape, "2 values"},
		{expect.Err(glm.FitPoisson(nil, y)), lsq.ErrShape, "nil"},
		{expect.Err(glm.FitPoisson(named("x", 1, 1, 1), y)), lsq.ErrSingular, "does not vary"},
		{expect.Err(glm.FitPoisson(d, y, lsq.Sigmas(y))), lsq.ErrDomain, "does not apply"},
		{expect.Err(glm.FitPoisson(d, y, lsq.MaxIterations(1))), lsq.ErrNoConvergence, "limit of 1"},
		{
			expect.Err(glm.FitPoisson(d, y, lsq.Callback(func(lsq.Step) error { return context.Canceled }))),
			context.Canceled,
			"callback",
		},
		{expect.Err(r.Predict(d)), lsq.ErrDomain, "Exposure"},
		{expect.Err(r.Compare(r)), lsq.ErrShape, "special case"},
		{expect.Err(r.Compare(expect.Must(glm.FitLogistic(d, y)))), lsq.ErrShape, "different"},
		{expect.Err(r.Compare(expect.Must(glm.FitPoisson(lsq.NewDesign().Intercept(), y)))), lsq.ErrShape, "offsets"},
		{expect.Err(new(glm.Result).Predict(d)), lsq.ErrShape, "empty"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}
