package refit

import (
	"math"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

func TestAProblemKeepsItsColumns(t *testing.T) {
	p := Open(Settings{Solving: solve.Settings{DropDependent: true}})
	y := []float64{1, 3, 2, 5, 4}
	defer p.Close()
	expect.OK(p.Take(rows.NewDesign().Power("x", []float64{0, 1, 2, 3, 4}, 1), y))
	var fit Predictor
	solve := func(w ...float64) error {
		expect.OK(p.Sum(Lists(y, w)))
		return p.Solve(&fit)
	}
	// In one row x is a constant, and the fit must still give the others their own values.
	expect.OK(solve(0, 0, 0, 0, 1))
	residuals := make([]float64, 5)
	expect.OK(p.Residuals(residuals, &fit, y))
	expect.AllNear(t, "residual", residuals, []float64{1, 2, 0, 2, 0}, 0)
	expect.Error(t, solve(1, 0, 0, 0, 0), check.ErrSingular, "every coefficient")
}

func TestSteps(t *testing.T) {
	c, columns, y := OpenColumns(parallel.Limits{}), [][]float64{{3, 0, 0}, {0, 1, 0}}, []float64{25, -10, 7}
	defer c.Close()
	var e model.Equations
	expect.OK(c.Sum(&e, columns, y))
	expect.AllNear(t, "damped", expect.Must(c.Step(&e, []float64{4, 2}, nil, nil)), []float64{3, -2}, 0)
	expect.AllNear(t, "bounded", expect.Must(c.Step(&e, []float64{4, 2}, []float64{0, -1}, []float64{math.Inf(1), 1})), []float64{3, -1}, 0)
	expect.AllNear(t, "sensitivity", c.Sensitivities(nil, expect.Must(c.Fit(columns, y, false))), []float64{1.0 / 3, 1}, 0)
}
