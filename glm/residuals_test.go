package glm_test

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

// With a factor alone, each level's rate or chance is its total over its exposure or its trials.
func TestResidualsAreYLessTheMean(t *testing.T) {
	nan := math.NaN()
	levels := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("level", labels) }
	d := levels("a", "a", "b", "b", "b", "", "a")
	y := []float64{1, 5, 2, 1, nan, 3, 0}

	exposure := glm.Exposure([]float64{1, 2, 3, 3, 1, 1, 0})
	rates := expect.Must(glm.FitPoisson(d, y, exposure, lsq.SkipMissing()))
	got := expect.Must(rates.Residuals(d, y, exposure))
	expect.AllNear(t, "own rows", got, []float64{-1, 1, 0.5, -0.5, nan, nan, nan}, 1e-12)
	got = expect.Must(rates.Residuals(levels("b"), []float64{7}, glm.Exposure([]float64{10})))
	expect.AllNear(t, "a new row", got, []float64{2}, 1e-12)

	trials := glm.Trials([]int{4, 8, 2, 10, 1, 5, 0})
	chances := expect.Must(glm.FitLogistic(d, y, trials, lsq.SkipMissing()))
	got = expect.Must(chances.Residuals(d, y, trials))
	expect.AllNear(t, "shares", got, []float64{-0.25, 0.125, 0.75, -0.15, nan, nan, nan}, 1e-12)
	expect.AllNear(t, "Diagnose", got, expect.Must(chances.Diagnose(d, y, trials)).Residuals, 1e-12)

	expect.Error(t, expect.Err(rates.Residuals(d, y)), lsq.ErrDomain, "Exposure")
	expect.Error(t, expect.Err(chances.Residuals(d, y)), lsq.ErrDomain, "row 1")
	expect.Error(t, expect.Err(chances.Residuals(d, y, glm.Trials([]int{1}))), lsq.ErrShape, "Trials")
	expect.Error(t, expect.Err(chances.Residuals(levels("a"), []float64{math.Inf(1)})), lsq.ErrNotFinite)
	expect.Error(t, expect.Err(chances.Residuals(nil, y)), lsq.ErrShape)
	if _, err := new(glm.Result).Residuals(d, y); err == nil {
		t.Error("a zero result has residuals")
	}
}
